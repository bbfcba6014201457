// A maximal matching, as METIS and Graclus coarsen with (Karypis and Kumar, 1998). Nodes take turns
// in a random order, and each that is still free takes the free neighbour behind its heaviest edge.
#include <graphrt/array/dense.h>
#include <graphrt/array/ids.h>
#include <graphrt/graph/algorithms.h>

#include <cmath>

#include "array/core/packed_types.h"
#include "array/core/random.h"
#include "array/sparse/edge_values.h"
#include "array/sparse/kernels.h"
#include "graph/graph_object.h"

namespace graphrt {

NDArray GreedyMatching(const Graph& graph, uint64_t seed, const NDArray& weights) {
  constexpr int64_t kNodesPerPoll = 1 << 12;
  const Checker check("greedy_matching");
  NeedsCpu(check, graph);
  const int64_t nodes = SquareSize(check, graph);
  const NDArray checked = EdgeValues::Check(check, "weights", weights, EdgesOf(graph));
  const EdgeValues values(checked);
  const CsrView outgoing(EdgesOf(graph).GroupedBy(Target::kSrc));
  const NDArray turns = Arange(0, nodes);
  int64_t* const order = Data<int64_t>(turns);
  const Random random(seed);
  for (int64_t i = 1; i < nodes; ++i) std::swap(order[i], order[random.Below(i, i + 1)]);

  NDArray result = Arange(0, nodes);
  int64_t* const partners = Data<int64_t>(result);
  for (int64_t turn = 0; turn < nodes; ++turn) {
    if (turn % kNodesPerPoll == 0) CheckInterrupt();
    const int64_t node = order[turn];
    int64_t best = node;
    double heaviest = 0;
    for (int64_t at = outgoing.offsets[node];
         partners[node] == node && at < outgoing.offsets[node + 1]; ++at) {
      const int64_t other = outgoing.cols[at];
      const double weight = checked ? values[outgoing.ids[at]] : random.For(node).Fraction(other);
      if (std::isnan(weight))
        EdgeValues::Refuse(check, "weights", checked, outgoing.ids[at], "numbers");
      if (other == node || partners[other] != other || (best != node && weight <= heaviest))
        continue;
      best = other;
      heaviest = weight;
    }
    if (best != node) std::swap(partners[node], partners[best]);
  }
  return result;
}

GRT_REGISTER("graph.greedy_matching(g, seed, weights)",
             [](const Graph& g, int64_t seed, const MaybeArray& weights) {
               return GreedyMatching(g, seed, weights);
             });

}  // namespace graphrt
