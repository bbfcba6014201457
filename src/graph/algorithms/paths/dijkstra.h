// Dijkstra's algorithm (1959) on one thread, for those that search from many sources.
#ifndef GRAPHRT_SRC_GRAPH_ALGORITHMS_PATHS_DIJKSTRA_H_
#define GRAPHRT_SRC_GRAPH_ALGORITHMS_PATHS_DIJKSTRA_H_

#include <vector>

#include "graph/algorithms/edge_weights.h"
#include "graph/algorithms/paths/node_heap.h"

namespace graphrt::algorithms {

// Rows, and a copy of their edges' lengths in the same order. The first of some parallel edges has
// the least of their lengths, and the others are closed.
struct Lengths {
  Lengths(const Csr& csr, const EdgeWeights& weights);

  void Prefetch(int32_t node) const {
    FetchEarly(rows.cols + rows.offsets[node]);
    FetchEarly(values.data() + rows.offsets[node]);
  }

  NeighborLists rows;
  Buffer<double> values;
};

class Dijkstra {
 public:
  explicit Dijkstra(const Lengths& lengths);

  void Start(int32_t source);
  // Works until the search is done or the budget, in edges, is spent.
  void Resume(int64_t& budget);
  bool done() const { return waiting_.empty(); }

  // Nearest first.
  std::span<const int32_t> settled() const { return settled_; }

  // Calls visit(next) for the edges from `node` that lie on a shortest path.
  template <class Visit>
  void ForTightEdges(int32_t node, const Visit& visit) const {
    const NeighborLists& rows = lengths_.rows;
    for (int64_t at = rows.offsets[node]; at < rows.offsets[node + 1]; ++at) {
      const double through = distances_[node] + lengths_.values[at];
      if (through == distances_[rows.cols[at]] && through < kInfinity) visit(rows.cols[at]);
    }
  }

 private:
  const Lengths& lengths_;
  std::vector<double> distances_;
  std::vector<int32_t> settled_;
  NodeHeap waiting_;
};

}  // namespace graphrt::algorithms

#endif  // GRAPHRT_SRC_GRAPH_ALGORITHMS_PATHS_DIJKSTRA_H_
