// PageRank by power iteration (Page, Brin, Motwani and Winograd, 1999). Each node pulls from its
// incoming edges, so nothing is written twice and every sum has one order.
#include <cmath>
#include <numeric>
#include <vector>

#include "array/sparse/edge_values.h"
#include "array/sparse/sparse.h"
#include "graph/algorithms/blocked_sums.h"
#include "graph/algorithms/support.h"

namespace graphrt {
namespace algorithms {
namespace {

constexpr Checker kCheck("pagerank");

void CheckOptions(const PageRankOptions& options) {
  if (!(options.damping >= 0 && options.damping <= 1))
    kCheck.Fail(ErrorKind::kValue, "damping must be between 0 and 1, got ", options.damping);
  if (!options.iterations && !(options.tol > 0))
    kCheck.Fail(ErrorKind::kValue, "tol must be positive, got ", options.tol);
  NotNegative(kCheck, "max_iterations", options.max_iterations);
  NotNegative(kCheck, "iterations", options.iterations.value_or(0));
}

// Divides each value by the sum of its group, which `sums` receives scaled down so that it is
// finite.
template <class GroupOf>
void Normalise(std::string_view name, const NDArray& values, std::vector<double>& sums,
               const GroupOf& group_of) {
  const std::span all(Data<double>(values), values.size());
  std::vector<double> greatest(sums.size(), DBL_MIN);
  const auto for_each = [&](const auto& body) {
    InterruptPoller interrupts;
    for (size_t i = 0; i < all.size(); ++i, interrupts.Add(1)) body(i, group_of(i));
  };
  for_each([&](size_t i, int32_t group) {
    if (!EdgeValues::IsWeight(all[i])) EdgeValues::Refuse(kCheck, name, values, i);
    greatest[group] = std::max(greatest[group], all[i]);
  });
  for_each([&](size_t i, int32_t group) { sums[group] += all[i] /= greatest[group]; });
  for_each([&](size_t i, int32_t group) { all[i] = all[i] > 0 ? all[i] / sums[group] : 0; });
}

// The probability of teleporting to each node; null for the uniform one.
NDArray Personalization(const NDArray& given, int64_t nodes) {
  if (!given) return given;
  NDArray personalization =
      Cast(EdgeValues::Check(kCheck, "personalization", given, kCpu, nodes, "nodes"), kFloat64);
  std::vector<double> sum(1);
  Normalise("personalization", personalization, sum, [](size_t) { return 0; });
  if (nodes > 0 && sum[0] == 0)
    kCheck.Fail(ErrorKind::kValue, "personalization must not be all zero");
  return personalization;
}

class PowerIteration {
 public:
  PowerIteration(const Graph& graph, const PageRankOptions& options)
      : in_(Incoming(graph)),
        ranges_(in_),
        damping_(options.damping),
        personalization_(Personalization(options.personalization, in_.nodes)),
        per_edge_(in_.nodes),
        contributions_(2, in_.nodes),
        sums_(ranges_.count()) {
    const Adjacency& edges = EdgesOf(graph);
    if (options.weights) {
      transition_ = Cast(EdgeValues::Check(kCheck, "weights", options.weights, edges), kFloat64);
      Normalise("weights", transition_, per_edge_,
                [src = Data<int32_t>(edges.coo().src)](size_t e) { return src[e]; });
      for (double& share : per_edge_) share = share > 0 ? 1 : 0;
      if (const NDArray& ids = edges.GroupedBy(Target::kDst).edge_ids)
        transition_ = array::Take(transition_, ids);
    }
    if (BlockedSums::Pay(in_, options.iterations.value_or(options.max_iterations))) {
      blocked_.emplace(in_, Data<double>(transition_));
      received_ = Buffer<double>(in_.nodes, 2);
    }
    if (!options.weights) {
      if (blocked_) {
        blocked_->CountSources(per_edge_.data());
      } else {
        const NDArray degrees = graph.OutDegrees();
        std::copy_n(Data<int64_t>(degrees), in_.nodes, per_edge_.begin());
      }
      for (double& share : per_edge_) share = share > 0 ? 1 / share : 0;
    }
    const double even = 1 / static_cast<double>(std::max<int64_t>(in_.nodes, 1));
    scores_ = Zeros({in_.nodes}, kFloat64);
    Update([=](int64_t) { return even; });
  }

  // Returns the change.
  double Step() {
    const double* contributions = contributions_.data() + turn_ * in_.nodes;
    const double* personalization = Data<double>(personalization_);
    const double teleport = 1 - damping_ + damping_ * dangling_;
    const double even = teleport / static_cast<double>(in_.nodes);
    const auto finish = [&](const auto& received) {
      return Update([=, damping = damping_](int64_t node) {
        return damping * received(node) +
               (personalization ? teleport * personalization[node] : even);
      });
    };
    if (blocked_) {
      blocked_->Sum(contributions, received_.data());
      return finish([received = received_.data()](int64_t node) {
        return received[2 * node] + received[2 * node + 1];
      });
    }
    const auto step = [&](const auto& term) {
      return finish([=, in = in_](int64_t node) {
        return Sum(in.offsets[node], in.offsets[node + 1], term);
      });
    };
    const int32_t* from = in_.cols;
    if (const double* transition = Data<double>(transition_))
      return step([=](int64_t at) { return contributions[from[at]] * transition[at]; });
    return step([=](int64_t at) { return contributions[from[at]]; });
  }

  const NDArray& scores() const { return scores_; }

 private:
  struct Sums {
    double change;
    double dangling;
  };

  // In two chains, so that additions overlap.
  template <class Term>
  static double Sum(int64_t at, int64_t end, const Term& term) {
    double even = 0;
    double odd = 0;
    for (; at + 1 < end; at += 2) {
      even += term(at);
      odd += term(at + 1);
    }
    return (at < end ? even + term(at) : even) + odd;
  }

  template <class Score>
  double Update(const Score& score_of) {
    turn_ = 1 - turn_;
    double* contributions = contributions_.data() + turn_ * in_.nodes;
    ranges_.ForEach([&, scores = Data<double>(scores_), per_edge = per_edge_.data()](
                        int64_t begin, int64_t end, int64_t range, int) {
      const Score local = score_of;
      Sums sums{};
      for (int64_t node = begin; node < end; ++node) {
        const double score = local(node);
        sums.change += std::abs(score - std::exchange(scores[node], score));
        sums.dangling += per_edge[node] == 0 ? score : 0;
        contributions[node] = score * per_edge[node];
      }
      sums_[range] = sums;
    });
    double change = dangling_ = 0;
    for (const Sums& sums : sums_) {
      change += sums.change;
      dangling_ += sums.dangling;
    }
    return change;
  }

  NeighborLists in_;
  NodeRanges ranges_;
  double damping_;
  NDArray personalization_;
  NDArray transition_;            // By position: each edge's transition probability.
  std::vector<double> per_edge_;  // The share of its score that a node offers each edge.
  Buffer<double> contributions_;  // That much of the scores, for this step and the last.
  std::vector<Sums> sums_;
  std::optional<BlockedSums> blocked_;
  Buffer<double> received_;  // From `blocked_`.
  NDArray scores_;
  int64_t turn_ = 0;
  double dangling_ = 0;
};

}  // namespace
}  // namespace algorithms

NDArray PageRank(const Graph& graph, const PageRankOptions& options) {
  algorithms::CheckGraph(algorithms::kCheck, graph);
  algorithms::CheckOptions(options);
  algorithms::PowerIteration iteration(graph, options);
  double change = 2;
  for (int64_t step = 0; step < options.iterations.value_or(options.max_iterations); ++step) {
    CheckInterrupt();
    change = iteration.Step();
    if (change == 0 || (!options.iterations && change < options.tol)) return iteration.scores();
  }
  if (options.iterations) return iteration.scores();
  algorithms::kCheck.Fail(ErrorKind::kValue, "did not converge in ", options.max_iterations,
                          " iterations: the scores still change by ", change, ", and tol is ",
                          options.tol);
}

GRT_REGISTER(
    "graph.pagerank(g, damping, tol, max_iterations, iterations, weights, personalization)",
    [](const Graph& g, double damping, double tol, int64_t max_iterations,
       std::optional<int64_t> iterations, const MaybeArray& weights,
       const MaybeArray& personalization) {
      return PageRank(g, {damping, tol, max_iterations, iterations, weights, personalization});
    });

}  // namespace graphrt
