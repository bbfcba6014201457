// The Louvain method (Blondel, Guillaume, Lambiotte and Lefebvre, 2008): move single nodes while
// that raises the modularity, make each community one node, and repeat. On the way back down, the
// nodes of each level may move once more (Rotta and Noack, 2011).
#include <deque>

#include "graph/algorithms/communities/local_moving.h"
#include "graph/algorithms/communities/optimiser.h"

namespace graphrt {
namespace algorithms {
namespace {

constexpr double kTolerance = 1e-4;  // A sweep that gains less modularity is the last.

Labels OptimiseByLouvain(const Network& finest, double resolution, const Random& random) {
  std::deque<Network> coarser;
  std::vector<Labels> merges;
  const auto move = [&](Labels& communities) {
    const Network& network = coarser.empty() ? finest : coarser.back();
    const std::vector<int32_t> order = Shuffled(network.size(), random.For(merges.size()));
    MoveNodes(network, resolution, kTolerance, order, communities);
  };
  Labels communities = Singletons(finest.size());
  for (;;) {
    move(communities);
    const Network& network = coarser.empty() ? finest : coarser.back();
    Groups groups(communities, Singletons(network.size()));
    if (groups.size() == network.size()) break;
    coarser.push_back(Aggregated(network, groups));
    communities = Singletons(groups.size());
    merges.push_back(std::move(groups.group_of));
  }
  while (!merges.empty()) {
    Lift(merges.back(), communities);
    communities = std::move(merges.back());
    merges.pop_back();
    coarser.pop_back();
    move(communities);
  }
  return communities;
}

}  // namespace
}  // namespace algorithms

NDArray Louvain(const Graph& graph, const CommunityOptions& options) {
  return algorithms::FindCommunities(Checker("louvain"), graph, options,
                                     algorithms::OptimiseByLouvain);
}

GRT_REGISTER("graph.louvain(g, weights, resolution, seed)",
             [](const Graph& g, const MaybeArray& weights, double resolution, int64_t seed) {
               return Louvain(g, {weights, resolution, static_cast<uint64_t>(seed)});
             });

}  // namespace graphrt
