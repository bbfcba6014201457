// What Louvain and Leiden do before and after their own work.
#ifndef GRAPHRT_SRC_GRAPH_ALGORITHMS_COMMUNITIES_OPTIMISER_H_
#define GRAPHRT_SRC_GRAPH_ALGORITHMS_COMMUNITIES_OPTIMISER_H_

#include <numeric>

#include "graph/algorithms/communities/network.h"

namespace graphrt::algorithms {

inline Labels Singletons(int32_t nodes) {
  Labels labels(nodes);
  std::iota(labels.begin(), labels.end(), 0);
  return labels;
}

// Replaces each label by its own label in `above`.
inline void Lift(Labels& labels, const Labels& above) {
  for (int32_t& label : labels) label = above[label];
}

using Optimiser = Labels (*)(const Network& network, double resolution, const Random& random);

// Checks the arguments, and numbers the communities by size and then by their smallest nodes.
inline NDArray FindCommunities(const Checker& check, const Graph& graph,
                               const CommunityOptions& options, Optimiser optimise) {
  const auto nodes = static_cast<int32_t>(CheckGraph(check, graph));
  CheckResolution(check, options.resolution);
  const Groups groups(optimise(Symmetrised(graph, ScaledWeights(check, graph, options.weights)),
                               options.resolution, Random(options.seed)),
                      Singletons(nodes));
  Labels by_size = Singletons(groups.size());
  std::ranges::sort(by_size, std::greater(),
                    [&](int32_t group) { return std::pair(groups[group].size(), -group); });
  NDArray labels = NDArray::Empty({nodes}, kInt64);
  int64_t* out = Data<int64_t>(labels);
  for (int32_t rank = 0; rank < groups.size(); ++rank) {
    for (const int32_t node : groups[by_size[rank]]) out[node] = rank;
  }
  return labels;
}

}  // namespace graphrt::algorithms

#endif  // GRAPHRT_SRC_GRAPH_ALGORITHMS_COMMUNITIES_OPTIMISER_H_
