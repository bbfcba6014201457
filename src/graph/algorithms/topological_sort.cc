// Kahn's algorithm (1962), a level at a time: a node goes once all its incoming edges have.
#include <string>
#include <vector>

#include "graph/algorithms/frontier.h"

namespace graphrt {
namespace algorithms {
namespace {

// Each node that is left has a predecessor that is, so walking back must come round.
std::string DescribeCycle(const NeighborLists& in, int64_t* waiting) {
  constexpr size_t kMostShown = 8;
  const auto back = [&](int32_t node) {
    return *std::ranges::find_if(in[node], [&](int32_t from) { return waiting[from] != 0; });
  };
  auto start = static_cast<int32_t>(
      std::find_if(waiting, waiting + in.nodes, [](int64_t n) { return n > 0; }) - waiting);
  while (std::exchange(waiting[start], -1) > 0) start = back(start);
  std::vector<int32_t> cycle = {start};
  while (back(cycle.back()) != start) cycle.push_back(back(cycle.back()));
  std::ranges::reverse(cycle);
  std::rotate(cycle.begin(), std::ranges::min_element(cycle), cycle.end());
  std::string text;
  for (size_t i = 0; i < std::min(cycle.size(), kMostShown); ++i) text += Cat(cycle[i], " -> ");
  return Cat(text, cycle.size() > kMostShown ? "... -> " : "", cycle.front());
}

}  // namespace
}  // namespace algorithms

NDArray TopologicalSort(const Graph& graph) {
  const Checker check("topological_sort");
  const int64_t nodes = algorithms::CheckGraph(check, graph);
  const algorithms::NeighborLists out = algorithms::Outgoing(graph);
  const NDArray degrees = graph.InDegrees();
  const NDArray levels = EmptyLike(degrees);
  int64_t* waiting = Data<int64_t>(degrees);
  algorithms::Frontier frontier(nodes);
  for (int32_t node = 0; node < nodes; ++node) {
    if (waiting[node] == 0) frontier.Push(node);
  }
  for (int64_t level = 0; !frontier.empty(); ++level) {
    const int workers =
        algorithms::WorkersForAtomics(std::ssize(frontier.level()) * (out.edges() / nodes + 1));
    frontier.Expand(
        out, workers,
        [=, level_of = Data<int64_t>(levels)](int32_t node, const auto& push, auto shared) {
          level_of[node] = level;
          for (const int32_t next : out[node]) {
            if (algorithms::Decrement(waiting[next], shared) == 1) push(next);
          }
        });
  }
  if (frontier.entered() == nodes) return Argsort(levels);
  check.Fail(ErrorKind::kValue, "the graph has a cycle: ",
             algorithms::DescribeCycle(algorithms::Incoming(graph), waiting));
}

GRT_REGISTER("graph.topological_sort(g)", TopologicalSort);

}  // namespace graphrt
