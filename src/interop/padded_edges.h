// A graph that lives in arrays of fixed sizes, so that compiled code can make and pass it.
//
// An edge with an end of -1 is padding. The kernels see a graph of the real edges alone, in their
// order; this moves rows and ids of edges between that graph and the padded list.
#ifndef GRAPHRT_SRC_INTEROP_PADDED_EDGES_H_
#define GRAPHRT_SRC_INTEROP_PADDED_EDGES_H_

#include <graphrt/graph/graph.h>
#include <graphrt/runtime/packed_func.h>

#include <cstdint>

namespace graphrt {

class PaddedEdges {
 public:
  struct Layout {
    int64_t num_src;
    int64_t num_dst;
    bool by_src;  // Whether that grouping is among the arrays.
    bool by_dst;
  };

  // Takes from the front of `arrays` the results of xla.compact, and then of xla.group for each
  // grouping that the layout has. Their values are trusted.
  PaddedEdges(const Layout& layout, Args& arrays);

  const Graph& graph() const { return graph_; }

  // From a row for each padded edge to one for each real edge, and back with zeros.
  NDArray RealRows(const NDArray& padded) const;
  NDArray PaddedRows(const NDArray& real) const;

  // The same for an array of edge ids, where -1 stays.
  NDArray RealIds(const NDArray& padded) const;
  NDArray PaddedIds(const NDArray& real) const;

 private:
  Graph Read(const Layout& layout, Args& arrays);

  int64_t padded_count_ = 0;
  NDArray places_;  // Of the real edges in the list. Null if they all come before the padding.
  Graph graph_;
};

}  // namespace graphrt

#endif  // GRAPHRT_SRC_INTEROP_PADDED_EDGES_H_
