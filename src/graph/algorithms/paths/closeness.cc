// Closeness (Bavelas, 1950), scaled by the share of the nodes that reach each one (Wasserman and
// Faust, 1994).
//
// Without weights, one search serves 64 sources, a bit for each (Then and others, 2014). Sources
// that lie close together reach a node in few different steps, so each 64 are grown from one.
// With weights, one search serves 16.
#include <array>
#include <bit>

#include "graph/algorithms/paths/each_source.h"
#include "graph/algorithms/paths/joint_search.h"

namespace graphrt {
namespace algorithms {
namespace {

constexpr int64_t kSourcesAtOnce = 64;

double Score(int64_t others, double distance, int64_t nodes) {
  const auto reached = static_cast<double>(others);
  return distance > 0 ? reached / distance * (reached / static_cast<double>(nodes - 1)) : 0;
}

std::vector<int32_t> InNeighborhoods(const NeighborLists& out) {
  std::vector<int32_t> order;
  std::vector<bool> taken(out.nodes);
  InterruptPoller interrupts;
  for (int32_t start = 0; start < out.nodes; ++start) {
    if (taken[start]) continue;
    const size_t full = (order.size() / kSourcesAtOnce + 1) * kSourcesAtOnce;
    taken[start] = true;
    order.push_back(start);
    for (size_t i = order.size() - 1; i < order.size(); ++i) {
      interrupts.Add(out.Degree(order[i]));
      for (const int32_t next : out[order[i]]) {
        if (order.size() == full) break;
        if (!taken[next]) order.push_back(next);
        taken[next] = true;
      }
    }
  }
  return order;
}

class alignas(64) HopCounter {
 public:
  struct Sum {
    int64_t sources = 0;
    int64_t hops = 0;
  };

  HopCounter(const NeighborLists& out, const NeighborLists& in, std::span<const int32_t> sources)
      : out_(out),
        in_(in),
        sources_(sources),
        seen_(out.nodes),
        offered_(out.nodes),
        sums_(out.nodes),
        ends_(out.nodes + 1) {}

  bool idle() const { return level_.empty(); }
  const std::vector<Sum>& sums() const { return sums_; }

  void Start(int64_t batch) {
    for (const int32_t node : reached_) seen_[node] = 0;
    reached_.clear();
    depth_ = 0;
    everyone_ = 0;
    const int64_t first = batch * kSourcesAtOnce;
    for (int64_t i = 0; i < std::min(kSourcesAtOnce, out_.nodes - first); ++i) {
      Arrive(sources_[first + i], uint64_t{1} << i);
      everyone_ |= uint64_t{1} << i;
    }
  }

  void Resume(int64_t& budget) {
    while (budget > 0 && !idle()) {
      ++depth_;
      const int64_t edges = std::exchange(level_edges_, 0);
      budget -= edges + std::ssize(level_);
      const int64_t count = 3 * edges > out_.edges() + out_.nodes ? LookBack() : Follow();
      level_.clear();
      for (const int32_t node : std::span(ends_.data(), count)) {
        const uint64_t fresh = std::exchange(offered_[node], 0) & ~seen_[node];
        if (fresh != 0) Arrive(node, fresh);
      }
    }
  }

 private:
  struct Arrival {
    int32_t node;
    uint64_t sources;
  };

  void Arrive(int32_t node, uint64_t sources) {
    if (seen_[node] == 0) reached_.push_back(node);
    seen_[node] |= sources;
    level_.push_back({node, sources});
    level_edges_ += out_.Degree(node);
    const int count = std::popcount(sources);
    sums_[node].sources += count;
    sums_[node].hops += count * depth_;
  }

  // Each of these offers sources to some nodes, lists those in `ends_`, and returns their number.
  int64_t Follow() {
    uint64_t* offered = offered_.data();
    int32_t* ends = ends_.data();
    int64_t count = 0;
    for (const auto [node, sources] : level_) {
      for (const int32_t next : out_[node]) {
        ends[count] = next;
        count += offered[next] == 0 ? 1 : 0;
        offered[next] |= sources;
      }
    }
    return count;
  }

  int64_t LookBack() {
    const uint64_t* seen = seen_.data();
    int64_t count = 0;
    for (int32_t node = 0; node < in_.nodes; ++node) {
      if (seen[node] == everyone_) continue;
      uint64_t sources = 0;
      for (const int32_t from : in_[node]) sources |= seen[from];
      offered_[node] = sources;
      ends_[count++] = node;
    }
    return count;
  }

  NeighborLists out_;
  NeighborLists in_;
  std::span<const int32_t> sources_;
  std::vector<uint64_t> seen_;
  std::vector<uint64_t> offered_;
  std::vector<Sum> sums_;
  Buffer<int32_t> ends_;
  std::vector<int32_t> reached_;
  std::vector<Arrival> level_;
  int64_t level_edges_ = 0;
  int64_t depth_ = 0;
  uint64_t everyone_ = 0;
};

void ByHops(const Graph& graph, double* scores) {
  const NeighborLists out = Outgoing(graph);
  const std::vector<int32_t> sources = InNeighborhoods(out);
  const std::vector<HopCounter> counters =
      SearchFromEach<HopCounter>((out.nodes + kSourcesAtOnce - 1) / kSourcesAtOnce, out.edges(), {},
                                 out, Incoming(graph), sources);
  for (int64_t node = 0; node < out.nodes; ++node) {
    HopCounter::Sum total;
    for (const HopCounter& counter : counters) {
      total.sources += counter.sums()[node].sources;
      total.hops += counter.sums()[node].hops;
    }
    scores[node] = Score(total.sources - 1, static_cast<double>(total.hops), out.nodes);
  }
}

// Searches back from a few nodes at a time.
class alignas(64) Measurer {
 public:
  Measurer(const Lengths& incoming, std::span<const int32_t> order, double* scores)
      : search_(incoming), order_(order), scores_(scores) {}

  bool idle() const { return search_.done(); }

  void Start(int64_t batch) {
    const std::span<const int32_t> rest = order_.subspan(batch * kSources);
    sources_ = rest.first(std::min(kSources, std::ssize(rest)));
    search_.Start(sources_);
  }

  void Resume(int64_t& budget) {
    search_.Resume(budget);
    if (!idle()) return;
    std::array<int64_t, kSources> counts{};
    std::array<double, kSources> totals{};
    for (const int32_t node : search_.reached()) {
      for (int64_t i = 0; i < kSources; ++i) {
        const double distance = search_.distance(i, node);
        counts[i] += distance < kInfinity ? 1 : 0;
        totals[i] += distance < kInfinity ? distance : 0;
      }
    }
    for (size_t i = 0; i < sources_.size(); ++i)
      scores_[sources_[i]] = Score(counts[i] - 1, totals[i], std::ssize(order_));
  }

 private:
  static constexpr int64_t kSources = JointSearch::kSources;

  JointSearch search_;
  std::span<const int32_t> order_;
  std::span<const int32_t> sources_;
  double* scores_;
};

void ByLengths(const Graph& graph, const EdgeWeights& weights, double* scores) {
  const Lengths incoming(EdgesOf(graph).GroupedBy(Target::kDst), weights);
  SearchFromEach<Measurer>((graph.num_nodes() + JointSearch::kSources - 1) / JointSearch::kSources,
                           4 * graph.num_edges(), {}, incoming, AlongLightEdges(incoming), scores);
}

}  // namespace
}  // namespace algorithms

NDArray Closeness(const Graph& graph, const NDArray& weights) {
  const Checker check("closeness");
  const int64_t nodes = algorithms::CheckGraph(check, graph);
  const algorithms::EdgeWeights checked(check, graph, weights,
                                        algorithms::EdgeWeights::kNotNegative);
  NDArray scores = NDArray::Empty({nodes}, kFloat64);
  if (checked.given()) {
    algorithms::ByLengths(graph, checked, Data<double>(scores));
  } else {
    algorithms::ByHops(graph, Data<double>(scores));
  }
  return scores;
}

GRT_REGISTER("graph.closeness(g, weights)",
             [](const Graph& g, const MaybeArray& weights) { return Closeness(g, weights); });

}  // namespace graphrt
