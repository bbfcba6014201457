// Local clustering. Each triangle of the oriented graph gives each of its nodes the number of
// directions in which the other two are joined.
#include <vector>

#include "graph/algorithms/undirected.h"

namespace graphrt {
namespace algorithms {
namespace {

// What a node's heads gain is gathered here first, so that each takes one atomic addition.
struct Counter {
  void Count(const Oriented& oriented, const NeighborLists& rows, int64_t node, int64_t* links) {
    const std::span<const int32_t> heads = rows[node];
    const uint8_t* ways = &oriented.ways[rows.offsets[node]];
    gains.assign(heads.size(), 0);
    for (size_t i = 0; i < heads.size(); ++i) places[heads[i]] = static_cast<int32_t>(i);
    int64_t own = 0;
    for (size_t i = 0; i < heads.size(); ++i) {
      rows.Prefetch(rows.cols, rows.offsets[node] + i, rows.edges());
      for (int64_t at = rows.offsets[heads[i]], end = rows.offsets[heads[i] + 1]; at < end; ++at) {
        const int32_t j = places[rows.cols[at]];
        if (j < 0) continue;
        own += oriented.ways[at];
        gains[i] += ways[j];
        gains[j] += ways[i];
      }
    }
    for (size_t i = 0; i < heads.size(); ++i) {
      places[heads[i]] = -1;
      if (gains[i] > 0) std::atomic_ref(links[heads[i]]) += gains[i];
    }
    std::atomic_ref(links[node]) += own;
  }

  std::vector<int32_t> places;  // Of each node among the heads, or -1.
  std::vector<int64_t> gains;
};

}  // namespace
}  // namespace algorithms

NDArray Clustering(const Graph& graph) {
  const int64_t nodes = algorithms::CheckGraph(Checker("clustering"), graph);
  const algorithms::Oriented oriented(algorithms::Undirected(graph), true);
  const algorithms::NeighborLists rows = oriented.rows();
  const algorithms::NodeRanges ranges(rows, algorithms::Oriented::kEdgeCost);
  std::vector<algorithms::Counter> counters(ranges.workers());
  std::vector<int64_t> links(nodes);
  ranges.ForEach([&](int64_t begin, int64_t end, int64_t, int worker) {
    counters[worker].places.resize(nodes, -1);
    for (int64_t node = begin; node < end; ++node) {
      if (rows.Degree(node) > 1) counters[worker].Count(oriented, rows, node, links.data());
    }
  });
  NDArray shares = NDArray::Empty({nodes}, kFloat64);
  ParallelRanges(nodes, 4, [&](int64_t begin, int64_t end) {
    for (int64_t node = begin; node < end; ++node) {
      const double degree = Data<int32_t>(oriented.degrees)[node];
      const auto joined = static_cast<double>(links[Data<int32_t>(oriented.ranks)[node]]);
      Data<double>(shares)[node] = degree > 1 ? joined / (degree * (degree - 1)) : 0;
    }
  });
  return shares;
}

GRT_REGISTER("graph.clustering(g)", Clustering);

}  // namespace graphrt
