// The Leiden algorithm (Traag, Waltman and van Eck, 2019). As in Louvain, single nodes move while
// that raises the modularity. But each community is then built again from single nodes, along its
// own links, and those parts become the nodes of the next level, where they can still change sides.
//
// A round ends when each community is one node. Every node is a connected part, so every community
// is connected. The next round starts from that result.

#include "graph/algorithms/communities/local_moving.h"
#include "graph/algorithms/communities/optimiser.h"
namespace graphrt {
namespace algorithms {
namespace {

// Gains in modularity that are too small to go on for.
constexpr double kSweepTolerance = 1e-3;
constexpr double kRoundTolerance = 2e-3;

// The first moves are few, and favour small communities. Those can merge later, whereas large ones
// that form by chance seldom split, and leave some seeds with a result that is a few percent worse.
constexpr double kOpeningTolerance = 3e-2;
constexpr double kOpeningResolution = 1.5;

// On a small network, going on costs next to nothing.
double Scaled(double tolerance, const Network& network) {
  return tolerance * std::min(1.0, 1e-5 * static_cast<double>(network.num_links));
}

// A part is named by the place of its first node among `communities.members`. Each community then
// has a range of names to itself, and needs nothing of any other.
class Refiner {
 public:
  Refiner(const Network& network, double resolution, const Groups& communities)
      : network_(network),
        communities_(communities),
        penalty_(resolution / network.volume),
        parts_(network.size()),
        volumes_(network.size()),
        joined_(network.size()) {
    for (int32_t place = 0; place < network.size(); ++place) {
      parts_[communities.members[place]] = place;
      volumes_[place] = network.nodes[communities.members[place]].volume;
    }
  }

  Labels Run() && {
    const std::vector<int32_t> cuts = CutByWork(network_, communities_);
    std::vector<Tally> tallies(WorkersFor(4 * network_.num_links));
    ParallelFor(std::ssize(cuts) - 1, static_cast<int>(tallies.size()),
                [&](int64_t run, int worker) {
                  std::vector<Link> inside;
                  for (int32_t community = cuts[run]; community < cuts[run + 1]; ++community)
                    Refine(communities_.starts[community], communities_.starts[community + 1],
                           tallies[worker], inside);
                });
    return std::move(parts_);
  }

 private:
  // Each node that is still alone joins the neighbouring part that suits it best.
  void Refine(int32_t first, int32_t end, Tally& tally, std::vector<Link>& inside) {
    const auto size = static_cast<uint32_t>(end - first);
    tally.Reserve(size);
    int32_t* parts = parts_.data();
    double* volumes = volumes_.data() + first;
    for (int32_t place = first; place < end; ++place) {
      network_.Prefetch(communities_.members, place);
      if (joined_[place] != 0) continue;
      const int32_t node = communities_.members[place];
      const std::span<const Link> row = network_[node];
      if (inside.size() < row.size()) inside.resize(row.size());
      size_t count = 0;
      for (Link* kept = inside.data(); const Link link : row) {
        kept[count] = {Load(parts[link.to]) - first, link.weight};
        count += static_cast<uint32_t>(kept[count].to) < size ? 1 : 0;
      }
      tally.Add({inside.data(), count});
      const double volume = volumes[place - first];
      double best = 0;
      int32_t target = -1;
      tally.Drain([&](int32_t part, double sum) {
        const double worth = sum - penalty_ * volume * volumes[part];
        target = worth > best ? part : target;
        best = std::max(best, worth);
      });
      if (target < 0) continue;
      Store(parts[node], first + target);
      volumes[target] += volume;
      joined_[first + target] = 1;
    }
  }

  const Network& network_;
  const Groups& communities_;
  double penalty_;
  Labels parts_;
  std::vector<double> volumes_;  // By part.
  std::vector<uint8_t> joined_;
};

// Improves `result`, and returns what the moves added to the modularity.
double RunRound(const Network& finest, double resolution, const Random& random, bool opens,
                Labels& result) {
  Labels communities = std::exchange(result, Singletons(finest.size()));
  Network coarse;
  double gained = 0;
  const Network* network = &finest;
  for (uint64_t level = 0; network->num_links > 0; ++level, network = &coarse, opens = false) {
    const std::vector<int32_t> order = Shuffled(network->size(), random.For(level));
    gained += opens ? MoveNodes(*network, kOpeningResolution * resolution, kOpeningTolerance, order,
                                communities)
                    : MoveNodes(*network, resolution, Scaled(kSweepTolerance, finest), order,
                                communities);
    const Groups whole(communities, order);
    const Groups parts(Refiner(*network, resolution, whole).Run(), whole.members);
    // No two nodes of a community gain by being together, so they do at least as well apart.
    if (parts.size() == network->size()) break;
    communities.resize(parts.size());
    for (int32_t part = 0; part < parts.size(); ++part)
      communities[part] = whole.group_of[parts[part].front()];
    Lift(result, parts.group_of);
    coarse = Aggregated(*network, parts);
  }
  return gained;
}

Labels OptimiseByLeiden(const Network& network, double resolution, const Random& random) {
  Labels result = Singletons(network.size());
  RunRound(network, resolution, random.For(0), true, result);
  for (uint64_t round = 1;; ++round) {
    const double gained = RunRound(network, resolution, random.For(round), false, result);
    if (!(gained > Scaled(kRoundTolerance, network))) return result;
  }
}

}  // namespace
}  // namespace algorithms

NDArray Leiden(const Graph& graph, const CommunityOptions& options) {
  return algorithms::FindCommunities(Checker("leiden"), graph, options,
                                     algorithms::OptimiseByLeiden);
}

GRT_REGISTER("graph.leiden(g, weights, resolution, seed)",
             [](const Graph& g, const MaybeArray& weights, double resolution, int64_t seed) {
               return Leiden(g, {weights, resolution, static_cast<uint64_t>(seed)});
             });

}  // namespace graphrt
