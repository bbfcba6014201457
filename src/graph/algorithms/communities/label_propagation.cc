// Synchronous label propagation (Raghavan, Albert and Kumara, 2007), with ties broken as in LDBC
// Graphalytics. Such votes settle into a cycle of two steps at most, and it stops there.
#include <vector>

#include "graph/algorithms/support.h"

namespace graphrt {
namespace algorithms {
namespace {

// `votes` is all zeros before and after.
int32_t Elect(const NeighborLists& out, const NeighborLists& in, int64_t node,
              const int32_t* labels, int64_t* votes) {
  int32_t best = labels[node];
  int64_t most = 0;
  for (const NeighborLists* side : {&out, &in}) {
    for (const int32_t other : (*side)[node]) {
      const int32_t label = labels[other];
      const int64_t count = ++votes[label];
      best = count + (label < best ? 1 : 0) > most ? label : best;
      most = std::max(most, count);
    }
  }
  for (const NeighborLists* side : {&out, &in}) {
    for (const int32_t other : (*side)[node]) votes[labels[other]] = 0;
  }
  return best;
}

}  // namespace
}  // namespace algorithms

NDArray LabelPropagation(const Graph& graph, int64_t iterations) {
  const Checker check("label_propagation");
  const int64_t nodes = algorithms::CheckGraph(check, graph);
  NotNegative(check, "iterations", iterations);
  const algorithms::NeighborLists out = algorithms::Outgoing(graph);
  const algorithms::NeighborLists in = algorithms::Incoming(graph);
  const algorithms::NodeRanges ranges(out, 4, &in);
  std::vector<std::vector<int64_t>> votes(ranges.workers());
  // After even and after odd numbers of steps.
  const std::array labels = {Arange(0, nodes, 1, kInt32), Full({nodes}, int64_t{-1}, kInt32)};
  std::atomic<bool> changed = true;
  for (int64_t step = 0; step < iterations && changed.exchange(false); ++step) {
    CheckInterrupt();
    ranges.ForEach([&](int64_t begin, int64_t end, int64_t, int worker) {
      votes[worker].resize(nodes);
      const int32_t* now = Data<int32_t>(labels[step % 2]);
      int32_t* next = Data<int32_t>(labels[1 - step % 2]);
      int32_t differences = 0;
      for (int64_t node = begin; node < end; ++node) {
        const int32_t label = algorithms::Elect(out, in, node, now, votes[worker].data());
        differences |= label ^ std::exchange(next[node], label);
      }
      if (differences != 0) changed = true;
    });
  }
  return Cast(labels[iterations % 2], kInt64);
}

GRT_REGISTER("graph.label_propagation(g, iterations)", LabelPropagation);

}  // namespace graphrt
