// A graph seen as simple and undirected.
#ifndef GRAPHRT_SRC_GRAPH_ALGORITHMS_UNDIRECTED_H_
#define GRAPHRT_SRC_GRAPH_ALGORITHMS_UNDIRECTED_H_

#include <vector>

#include "graph/algorithms/support.h"

namespace graphrt::algorithms {

// It copies nothing: each visit merges a node's two rows, unless the graph is like this already.
class Undirected {
 public:
  explicit Undirected(const Graph& graph);

  // Calls visit(neighbour, ways) for each, rising. `ways` counts the directions that have an edge.
  template <class Visit>
  void ForNeighbors(int64_t node, const Visit& visit) const {
    const std::span<const int32_t> out = out_[node];
    if (plain_) {
      for (const int32_t other : out) visit(other, 2);
      return;
    }
    const std::span<const int32_t> in = in_[node];
    for (size_t i = 0, j = 0; i < out.size() || j < in.size();) {
      const int32_t a = i < out.size() ? out[i] : INT32_MAX;
      const int32_t b = j < in.size() ? in[j] : INT32_MAX;
      const int32_t other = std::min(a, b);
      if (other != node) visit(other, a == b ? 2 : 1);
      i += a == other ? 1 : 0;
      j += b == other ? 1 : 0;
      while (i < out.size() && out[i] == other) ++i;
      while (j < in.size() && in[j] == other) ++j;
    }
  }

  // As int32.
  NDArray Degrees() const;

  // Whether `out` lists each neighbour once, with edges both ways.
  bool plain() const { return plain_; }
  const NeighborLists& out() const { return out_; }
  const NodeRanges& ranges() const { return ranges_; }

 private:
  NeighborLists out_;
  NeighborLists in_;
  NodeRanges ranges_;
  bool plain_;
};

// A copy with each edge once, from the end with fewer neighbours to the other, and with the nodes
// renumbered in that order. A row then has at most sqrt(2 * edges) entries, and each triangle is
// found once, from its first node (Schank and Wagner, 2005).
struct Oriented {
  Oriented(const Undirected& graph, bool with_ways);

  // For NodeRanges: an edge leads to a scan of a row.
  static constexpr int64_t kEdgeCost = 16;

  NeighborLists rows() const { return {Data<int64_t>(offsets), heads.data(), degrees.size()}; }

  NDArray degrees;  // Int32, by old id.
  NDArray ranks;    // Int32: each node's new id.
  NDArray offsets;
  Buffer<int32_t> heads;
  Buffer<uint8_t> ways;
};

}  // namespace graphrt::algorithms

#endif  // GRAPHRT_SRC_GRAPH_ALGORITHMS_UNDIRECTED_H_
