// Brandes' algorithm (2001): from each source, count shortest paths outwards, then hand each node's
// share of them back. Threads take whole sources, and add their results as fixed-point integers, so
// the order of the sources does not show. With weights, Dijkstra's algorithm orders the nodes
// first.
#include <cmath>
#include <optional>
#include <vector>

#include "graph/algorithms/paths/dijkstra.h"
#include "graph/algorithms/paths/each_source.h"

namespace graphrt {
namespace algorithms {
namespace {

// Sums stay under 2^66, which leaves this many bits for the fraction.
constexpr int kFractionBits = 60;
constexpr double kOne = uint64_t{1} << kFractionBits;

// Paths double at each of a grid's diagonals, and would overflow a double. So a count is
// value * 2^(kScaleBits * scale).
constexpr int kScaleBits = 512;
constexpr double kScale = 0x1p512;

struct Node {
  double value = 0;  // Outwards, the paths to it. Then 1 plus its dependency, over those paths.
  int32_t scale = 0;
  int32_t depth = -1;  // Its hops; with weights, its rank by distance.
};

double Shrunk(double value, int32_t scales) {
  return scales == 0 ? value : std::ldexp(value, -kScaleBits * std::min(scales, 4));
}

// One thread's work, which can pause between any two nodes so that the caller can report and poll.
class alignas(64) Tracer {
 public:
  Tracer(const NeighborLists& out, const Ids& sources, const std::optional<Lengths>& lengths)
      : out_(out), sources_(sources), nodes_(out.nodes), order_(out.nodes + 1), totals_(out.nodes) {
    if (lengths) search_.emplace(*lengths);
  }

  bool idle() const { return reached_ == 0; }
  const std::vector<__uint128_t>& totals() const { return totals_; }

  void Start(int64_t i) {
    const auto source = static_cast<int32_t>(sources_[i]);
    if (search_) search_->Start(source);
    nodes_[source] = {1, 0, 0};
    order_[0] = source;
    reached_ = 1;
    spread_ = gathered_ = 0;
  }

  void Resume(int64_t& budget) {
    if (search_) {
      search_->Resume(budget);
      for (const int32_t node : search_->settled().subspan(reached_)) {
        nodes_[node].depth = static_cast<int32_t>(reached_);
        order_[reached_++] = node;
      }
    }
    for (; budget > 0 && spread_ < reached_; ++spread_) {
      out_.Prefetch(order_.data(), spread_, reached_);
      budget -= Spread(order_[spread_]);
    }
    for (; budget > 0 && gathered_ < reached_ - 1; ++gathered_) {
      const int64_t at = reached_ - 1 - gathered_;
      FetchEarly(out_.cols + out_.offsets[order_[std::max<int64_t>(at - 6, 0)]]);
      budget -= Gather(order_[at]);
    }
    if (budget <= 0) return;
    for (; reached_ > 0; --reached_) nodes_[order_[reached_ - 1]] = {};
  }

 private:
  // Calls visit(next) once for each successor, however many edges lead there.
  template <class Visit>
  int64_t ForSuccessors(int32_t node, const Visit& visit) {
    if (search_) {
      search_->ForTightEdges(node, visit);
    } else {
      int32_t last = -1;
      for (const int32_t next : out_[node]) {
        if (std::exchange(last, next) != next) visit(next);
      }
    }
    return out_.Degree(node) + 4;
  }

  int64_t Spread(int32_t node) {
    if (nodes_[node].value >= kScale)
      nodes_[node] = {nodes_[node].value / kScale, nodes_[node].scale + 1, nodes_[node].depth};
    const Node from = nodes_[node];
    return ForSuccessors(node, [&](int32_t next) {
      Node& to = nodes_[next];
      if (to.depth < 0) {
        to = {from.value, from.scale, from.depth + 1};
        order_[reached_++] = next;
      } else if (to.depth > from.depth) {
        const int32_t scale = std::max(to.scale, from.scale);
        to.value = Shrunk(to.value, scale - to.scale) + Shrunk(from.value, scale - from.scale);
        to.scale = scale;
      }
    });
  }

  int64_t Gather(int32_t node) {
    const Node own = nodes_[node];
    double sum = 0;
    const int64_t cost = ForSuccessors(node, [&](int32_t next) {
      const Node& to = nodes_[next];
      if (to.depth > own.depth) sum += Shrunk(to.value, to.scale - own.scale);
    });
    const double dependency = sum * own.value;
    nodes_[node].value = (1 + dependency) / own.value;
    const auto whole = static_cast<int64_t>(dependency);
    const auto fraction = static_cast<int64_t>((dependency - static_cast<double>(whole)) * kOne);
    totals_[node] += (static_cast<__uint128_t>(whole) << kFractionBits) + fraction;
    return cost;
  }

  NeighborLists out_;
  Ids sources_;
  std::optional<Dijkstra> search_;
  std::vector<Node> nodes_;
  Buffer<int32_t> order_;
  std::vector<__uint128_t> totals_;
  int64_t reached_ = 0;
  int64_t spread_ = 0;
  int64_t gathered_ = 0;
};

}  // namespace
}  // namespace algorithms

NDArray WeightedBetweenness(const Graph& graph, const NDArray& weights, const NDArray& sources,
                            const Progress& progress) {
  const Checker check("betweenness");
  const int64_t nodes = algorithms::CheckGraph(check, graph);
  const NDArray own = sources ? NodeIds(check, "sources", sources, graph, Target::kSrc) : sources;
  // With a cycle that weighs nothing, there would be no end of shortest paths.
  const algorithms::EdgeWeights checked(check, graph, weights, algorithms::EdgeWeights::kPositive);
  std::optional<algorithms::Lengths> lengths;
  if (checked.given()) lengths.emplace(EdgesOf(graph).GroupedBy(Target::kSrc), checked);
  const std::vector<algorithms::Tracer> tracers = algorithms::SearchFromEach<algorithms::Tracer>(
      own ? own.size() : nodes, graph.num_edges(), progress, algorithms::Outgoing(graph), Ids(own),
      lengths);
  NDArray scores = NDArray::Empty({nodes}, kFloat64);
  ParallelRanges(nodes, 8, [&](int64_t begin, int64_t end) {
    for (int64_t node = begin; node < end; ++node) {
      __uint128_t total = 0;
      for (const algorithms::Tracer& tracer : tracers) total += tracer.totals()[node];
      Data<double>(scores)[node] = static_cast<double>(total) / algorithms::kOne;
    }
  });
  return scores;
}

NDArray Betweenness(const Graph& graph, const NDArray& sources, const Progress& progress) {
  return WeightedBetweenness(graph, {}, sources, progress);
}

GRT_REGISTER("graph.betweenness(g, sources, progress, weights)",
             [](const Graph& g, const MaybeArray& sources,
                const std::optional<PackedFunc>& progress, const MaybeArray& weights) {
               return WeightedBetweenness(g, weights, sources,
                                          progress ? Progress(*progress) : Progress());
             },
             {Value()});

}  // namespace graphrt
