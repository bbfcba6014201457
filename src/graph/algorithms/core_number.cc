// Core numbers by peeling a level at a time, after PKC (Kabir and Madduri, 2017). At level k, the
// nodes with k neighbours left go, and then those that their going brings down to k.
//
// A count goes on falling after its node has gone, which spares a branch for each edge. Finding a
// level's first nodes costs one look at each that remains, and a node remains for no more levels
// than it has neighbours, so the whole is linear.
#include <numeric>
#include <vector>

#include "graph/algorithms/frontier.h"
#include "graph/algorithms/undirected.h"

namespace graphrt {

NDArray CoreNumber(const Graph& graph) {
  const int64_t nodes = algorithms::CheckGraph(Checker("core_number"), graph);
  const algorithms::Undirected simple(graph);
  const NDArray degrees = simple.Degrees();
  int32_t* left = Data<int32_t>(degrees);
  NDArray result = NDArray::Empty({nodes}, kInt64);
  int64_t* cores = Data<int64_t>(result);
  std::vector<int32_t> remaining(nodes);
  std::iota(remaining.begin(), remaining.end(), 0);
  algorithms::Frontier frontier(nodes);
  for (int32_t level = 0; frontier.entered() < nodes; ++level) {
    CheckInterrupt();
    size_t kept = 0;
    for (const int32_t node : remaining) {
      if (left[node] == level) frontier.Push(node);
      remaining[kept] = node;
      kept += left[node] > level ? 1 : 0;
    }
    remaining.resize(kept);
    while (!frontier.empty()) {
      const int workers = algorithms::WorkersForAtomics(std::ssize(frontier.level()) * level);
      frontier.Expand(simple.out(), workers,
                      [=, &simple](int32_t node, const auto& push, auto shared) {
                        cores[node] = level;
                        simple.ForNeighbors(node, [&](int32_t other, int) {
                          if (algorithms::Decrement(left[other], shared) == level + 1) push(other);
                        });
                      });
    }
  }
  return result;
}

GRT_REGISTER("graph.core_number(g)", CoreNumber);

}  // namespace graphrt
