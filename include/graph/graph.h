// Graph: an immutable directed multigraph, possibly bipartite.
#ifndef GRAPHRT_GRAPH_GRAPH_H_
#define GRAPHRT_GRAPH_GRAPH_H_

#include <graphrt/runtime/value.h>

#include <cstdint>
#include <optional>
#include <utility>

namespace graphrt {

inline constexpr int64_t kMaxNodes = INT32_MAX;

class GraphObject;

// Edge i is the i-th pair given, and every edge array, in or out, is in that order. Parallel edges
// and self-loops are ordinary edges. A Graph owns a checked copy of its ids; copying one copies a
// reference, and any number of threads may use it at once.
//
// Ids are one-dimensional arrays of any integer dtype. One out of range is an index error, and a
// node count outside [0, kMaxNodes] a value error.
class GRT_API Graph {
 public:
  // Without a count, the nodes run up to the greatest id.
  Graph(const NDArray& src, const NDArray& dst, std::optional<int64_t> num_nodes = std::nullopt);
  Graph(const NDArray& src, const NDArray& dst, int64_t num_src, int64_t num_dst);

  // One row per destination, in any order within a row. Edge i is indices[i].
  static Graph FromCsr(const NDArray& indptr, const NDArray& indices, int64_t num_src);

  // The same with one column per source.
  static Graph FromCsc(const NDArray& indptr, const NDArray& indices, int64_t num_dst);

  int64_t num_src() const;
  int64_t num_dst() const;
  int64_t num_edges() const;
  Device device() const;

  // Whether sources and destinations are two sets of nodes: if their numbers differ, or if the
  // graph, or one that it was derived from, was stated to be bipartite.
  bool bipartite() const;

  // The same edges, stated to be bipartite. It shares this graph's storage.
  Graph AsBipartite() const;

  // Throws a value error for a bipartite graph.
  int64_t num_nodes() const;

  // New int64 arrays.
  std::pair<NDArray, NDArray> Edges() const;
  NDArray InDegrees() const;
  NDArray OutDegrees() const;

  // Every edge turned round, under its old id. It shares this graph's storage.
  Graph Reverse() const;

  // This graph if it is on `target`, or else a copy there.
  Graph To(Device target) const;

  const GraphObject& object() const;

 private:
  friend class GraphObject;
  friend struct ValueTraits<Graph>;
  explicit Graph(Ref<Object> object) : object_(std::move(object)) {}

  Ref<Object> object_;
};

template <>
struct GRT_API ValueTraits<Graph> {
  static Value Pack(const Graph& graph) { return graph.object_; }
  static Graph Unpack(const Value& value);
};

}  // namespace graphrt

#endif  // GRAPHRT_GRAPH_GRAPH_H_
