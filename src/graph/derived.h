// What the functions that make graphs from graphs share.
#ifndef GRAPHRT_SRC_GRAPH_DERIVED_H_
#define GRAPHRT_SRC_GRAPH_DERIVED_H_

#include <graphrt/array/ids.h>
#include <graphrt/graph/structure.h>

#include "array/core/packed_types.h"
#include "array/sparse/sparse.h"
#include "graph/graph_object.h"

namespace graphrt {

// For entries whose rows are destinations.
inline Derived Derive(const array::Entries& entries, int64_t num_src, int64_t num_dst,
                      bool stated_bipartite) {
  return {GraphObject::Make({{entries.cols, entries.rows}, num_src, num_dst}, stated_bipartite),
          entries.edge_ids};
}

// The same, among the nodes of `graph`.
inline Derived Derive(const array::Entries& entries, const Graph& graph) {
  return Derive(entries, graph.num_src(), graph.num_dst(), IsStatedBipartite(graph));
}

// The edges with these checked int64 ids.
inline Derived KeepEdges(const Graph& graph, const NDArray& ids) {
  const Coo& coo = EdgesOf(graph).coo();
  return Derive({array::Take(coo.dst, ids), array::Take(coo.src, ids), ids}, graph);
}

template <>
struct ValueTraits<Derived> {
  static Value Pack(const Derived& made) { return Value::List({made.graph, made.edge_ids}); }
};

}  // namespace graphrt

#endif  // GRAPHRT_SRC_GRAPH_DERIVED_H_
