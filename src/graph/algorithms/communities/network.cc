#include "graph/algorithms/communities/network.h"

#include <numeric>

#include "graph/algorithms/undirected.h"

namespace graphrt::algorithms {
namespace {

// Lighter links are dropped: beside the heaviest they count for nothing, and floats would lose
// them.
constexpr double kLightest = 0x1p-100;

// One node's edges on one side, taken a neighbour at a time.
class Side {
 public:
  Side(const Csr& csr, const ScaledWeights& weights)
      : rows_(csr), ids_(csr.edge_ids), weights_(weights) {}

  void Open(int64_t node) {
    at_ = rows_.offsets[node];
    end_ = rows_.offsets[node + 1];
  }
  int32_t next() const { return at_ < end_ ? rows_.cols[at_] : INT32_MAX; }

  double Take(int32_t neighbor) {
    double sum = 0;
    for (; next() == neighbor; ++at_) sum += weights_.given() ? weights_[ids_[at_]] : 1;
    return sum;
  }

 private:
  NeighborLists rows_;
  Ids ids_;
  const ScaledWeights& weights_;
  int64_t at_ = 0;
  int64_t end_ = 0;
};

void AddUp(Network& network) {
  for (const Network::Node& node : network.nodes) {
    network.num_links += node.count;
    network.volume += node.volume;
  }
}

}  // namespace

Network Symmetrised(const Graph& graph, const ScaledWeights& weights) {
  const Undirected undirected(graph);
  const NDArray offsets = Cumsum(undirected.Degrees(), true);
  const int64_t* starts = Data<int64_t>(offsets);
  Network network{std::vector<Network::Node>(graph.num_nodes()),
                  Buffer<Link>(starts[graph.num_nodes()])};
  undirected.ranges().ForEach([&](int64_t begin, int64_t end, int64_t, int) {
    Side out(EdgesOf(graph).GroupedBy(Target::kSrc), weights);
    Side in(EdgesOf(graph).GroupedBy(Target::kDst), weights);
    for (int64_t node = begin; node < end; ++node) {
      Link* row = network.links.data() + starts[node];
      Network::Node own{starts[node], 0, 0};
      if (undirected.plain() && !weights.given()) {
        for (const int32_t other : undirected.out()[node]) row[own.count++] = {other, 2};
        own.volume = 2.0 * static_cast<double>(own.count);
      } else {
        out.Open(node);
        in.Open(node);
        for (int32_t other = 0; (other = std::min(out.next(), in.next())) != INT32_MAX;) {
          const double sum = out.Take(other) + in.Take(other);
          if (sum < kLightest) continue;
          own.volume += static_cast<float>(sum);
          if (other != node) row[own.count++] = {other, static_cast<float>(sum)};
        }
      }
      network.nodes[node] = own;
    }
  });
  AddUp(network);
  return network;
}

Groups::Groups(const Labels& labels, std::span<const int32_t> order)
    : group_of(labels.size()), members(labels.size()), starts(2) {
  Labels number(labels.size(), -1);
  for (const int32_t node : order) {
    int32_t& group = number[labels[node]];
    if (group < 0) {
      group = static_cast<int32_t>(starts.size() - 2);
      starts.push_back(0);
    }
    group_of[node] = group;
    ++starts[group + int64_t{2}];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (const int32_t node : order) members[starts[group_of[node] + 1]++] = node;
  starts.pop_back();
}

namespace {

std::vector<int64_t> LinksOf(const Network& network, const Groups& groups) {
  std::vector<int64_t> links(groups.size());
  for (int32_t node = 0; node < network.size(); ++node)
    links[groups.group_of[node]] += network.nodes[node].count;
  return links;
}

}  // namespace

std::vector<int32_t> CutByWork(const Network& network, const Groups& groups) {
  constexpr int64_t kWork = 1 << 13;
  std::vector<int32_t> cuts = {0};
  int64_t work = 0;
  int32_t done = 0;
  for (const int64_t links : LinksOf(network, groups)) {
    work += links + 1;
    if (++done < groups.size() && work < kWork) continue;
    cuts.push_back(done);
    work = 0;
  }
  return cuts;
}

Network Aggregated(const Network& network, const Groups& groups) {
  Network coarse;
  coarse.nodes.reserve(groups.size());
  int64_t room = 0;
  for (const int64_t links : LinksOf(network, groups)) {
    coarse.nodes.push_back({room, 0, 0});
    room += std::min<int64_t>(links, groups.size());
  }
  coarse.links = Buffer<Link>(room);
  const std::vector<int32_t> cuts = CutByWork(network, groups);
  std::vector<Tally> tallies(WorkersFor(4 * network.num_links));
  ParallelFor(std::ssize(cuts) - 1, static_cast<int>(tallies.size()), [&](int64_t run, int worker) {
    Tally& tally = tallies[worker];
    tally.Reserve(groups.size());
    for (int32_t group = cuts[run]; group < cuts[run + 1]; ++group) {
      Network::Node own = coarse.nodes[group];
      for (int32_t i = groups.starts[group]; i < groups.starts[group + 1]; ++i) {
        network.Prefetch(groups.members, i);
        own.volume += network.nodes[groups.members[i]].volume;
        tally.Add(network[groups.members[i]],
                  [group_of = groups.group_of.data()](int32_t to) { return group_of[to]; });
      }
      tally.Drain([&, row = coarse.links.data() + own.start](int32_t other, double sum) {
        if (other != group) row[own.count++] = {other, static_cast<float>(sum)};
      });
      coarse.nodes[group] = own;
    }
  });
  AddUp(coarse);
  return coarse;
}

std::vector<int32_t> Shuffled(int32_t count, const Random& random) {
  std::vector<int32_t> order(count);
  for (int32_t i = 0; i < count; ++i) {
    order[i] = i;
    std::swap(order[i], order[random.Below(i, i + 1)]);
  }
  return order;
}

}  // namespace graphrt::algorithms
