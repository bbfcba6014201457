// For each node of the oriented graph, mark its heads, and count the marks among their heads.
#include <vector>

#include "graph/algorithms/undirected.h"

namespace graphrt {

int64_t TriangleCount(const Graph& graph) {
  const int64_t nodes = algorithms::CheckGraph(Checker("triangle_count"), graph);
  const algorithms::Oriented oriented(algorithms::Undirected(graph), false);
  const algorithms::NeighborLists rows = oriented.rows();
  const algorithms::NodeRanges ranges(rows, algorithms::Oriented::kEdgeCost);
  std::vector<std::vector<uint8_t>> marks(ranges.workers());
  std::atomic<int64_t> total = 0;
  ranges.ForEach([&](int64_t begin, int64_t end, int64_t, int worker) {
    marks[worker].resize(nodes);
    uint8_t* marked = marks[worker].data();
    int64_t count = 0;
    for (int64_t node = begin; node < end; ++node) {
      if (rows.Degree(node) < 2) continue;
      for (const int32_t head : rows[node]) marked[head] = 1;
      for (int64_t at = rows.offsets[node]; at < rows.offsets[node + 1]; ++at) {
        rows.Prefetch(rows.cols, at, rows.edges());
#pragma GCC unroll 4
        for (const int32_t third : rows[rows.cols[at]]) count += marked[third];
      }
      for (const int32_t head : rows[node]) marked[head] = 0;
    }
    total += count;
  });
  return total;
}

GRT_REGISTER("graph.triangle_count(g)", TriangleCount);

}  // namespace graphrt
