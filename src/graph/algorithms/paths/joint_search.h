// Shortest paths from 16 sources in one search (Yanagisawa, 2010). Each node has a distance for
// each source, and a scan of its edges serves them all.
//
// A node waits under the least of its distances that fell since its last scan. That one is final
// when its turn comes, as in Dijkstra's algorithm, so no node is scanned more than 16 times. With
// sources that lie close together, most of their paths agree, and two or three scans are usual.
#ifndef GRAPHRT_SRC_GRAPH_ALGORITHMS_PATHS_JOINT_SEARCH_H_
#define GRAPHRT_SRC_GRAPH_ALGORITHMS_PATHS_JOINT_SEARCH_H_

#include <array>
#include <vector>

#include "graph/algorithms/paths/dijkstra.h"

namespace graphrt::algorithms {

class JointSearch {
 public:
  static constexpr int64_t kSources = 16;

  explicit JointSearch(const Lengths& lengths);

  // At most kSources, all different.
  void Start(std::span<const int32_t> sources);
  // Works until the search is done or the budget, in edges, is spent.
  void Resume(int64_t& budget);
  bool done() const { return waiting_.empty(); }

  // From any of the sources.
  std::span<const int32_t> reached() const { return reached_; }
  // `source` is a place in the list given to Start. Infinite if there is no path.
  double distance(int64_t source, int32_t node) const {
    return distances_[node][source / 2][source % 2];
  }

 private:
  // The widest vector that every processor has.
  using Pair = double __attribute__((vector_size(2 * sizeof(double))));
  using Distances = std::array<Pair, kSources / 2>;

  void Forget(int32_t node);
  void Scan(int32_t node);

  const Lengths& lengths_;
  Buffer<Distances> distances_;
  std::vector<uint8_t> is_reached_;
  std::vector<int32_t> reached_;
  NodeHeap waiting_;
};

// All the nodes, in an order in which neighbours in the list tend to be close in the graph.
std::vector<int32_t> AlongLightEdges(const Lengths& lengths);

}  // namespace graphrt::algorithms

#endif  // GRAPHRT_SRC_GRAPH_ALGORITHMS_PATHS_JOINT_SEARCH_H_
