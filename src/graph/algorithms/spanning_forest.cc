// Filter-Kruskal (Osipov, Sanders and Singler, 2009). Only the lightest edges are sorted and
// joined. Most of the others then lie within a tree, and are dropped unsorted.
#include <graphrt/array/dense.h>

#include <array>
#include <bit>
#include <vector>

#include "array/core/random.h"
#include "graph/algorithms/edge_weights.h"
#include "graph/algorithms/forest.h"

namespace graphrt {
namespace algorithms {
namespace {

class Kruskal {
 public:
  Kruskal(const Graph& graph, const EdgeWeights& weights)
      : weights_(weights),
        src_(Data<int32_t>(EdgesOf(graph).coo().src)),
        dst_(Data<int32_t>(EdgesOf(graph).coo().dst)),
        parents_(Arange(0, graph.num_nodes(), 1, kInt32)),
        forest_{Data<int32_t>(parents_)},
        marks_(NDArray::Empty({graph.num_edges()}, kBool)) {}

  NDArray Run() {
    const double pivot = Pivot();
    JoinThose([&](int64_t edge) { return weights_[edge] <= pivot; });
    forest_.Flatten(parents_.size());
    JoinThose(
        [&](int64_t edge) { return forest_.parents[src_[edge]] != forest_.parents[dst_[edge]]; });
    NDArray edges = NDArray::Empty({std::ssize(chosen_)}, kInt64);
    std::ranges::copy(chosen_, Data<int64_t>(edges));
    return Sort(edges);
  }

 private:
  // A weight with about three edges for each node below it.
  double Pivot() const {
    std::array<double, 255> sample{};
    const int64_t rank = std::ssize(sample) * 3 * parents_.size() / (marks_.size() + 1);
    if (marks_.size() == 0 || rank >= std::ssize(sample)) return kInfinity;
    for (size_t i = 0; i < sample.size(); ++i)
      sample[i] = weights_[Random(0).Below(i, marks_.size())];
    std::ranges::nth_element(sample, sample.begin() + rank, {}, Key);
    return sample[rank];
  }

  // Numbers that are not negative have the order of their bits, once -0 is made 0.
  static int64_t Key(double weight) { return std::bit_cast<int64_t>(weight + 0.0); }

  template <class Test>
  void JoinThose(const Test& test) {
    ParallelRanges(marks_.size(), 4, [&, marks = Data<bool>(marks_)](int64_t begin, int64_t end) {
      for (int64_t edge = begin; edge < end; ++edge) marks[edge] = test(edge);
    });
    const NDArray ids = Nonzero(marks_);
    const NDArray keys = EmptyLike(ids);
    ParallelRanges(ids.size(), 4, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i)
        Data<int64_t>(keys)[i] = Key(weights_[Data<int64_t>(ids)[i]]);
    });
    const NDArray sorted = Gather(ids, Argsort(keys));
    const int64_t* edges = Data<int64_t>(sorted);
    InterruptPoller interrupts;
    for (int64_t i = 0, count = sorted.size(); i < count; ++i) {
      const int64_t later = edges[std::min(i + 16, count - 1)];
      FetchEarly(src_ + later);
      FetchEarly(dst_ + later);
      if (forest_.Join(src_[edges[i]], dst_[edges[i]])) chosen_.push_back(edges[i]);
      interrupts.Add(1);
    }
  }

  const EdgeWeights& weights_;
  const int32_t* src_;
  const int32_t* dst_;
  NDArray parents_;
  Forest forest_;
  NDArray marks_;
  std::vector<int64_t> chosen_;
};

}  // namespace
}  // namespace algorithms

NDArray MinimumSpanningForest(const Graph& graph, const NDArray& weights) {
  const Checker check("minimum_spanning_forest");
  algorithms::CheckGraph(check, graph);
  check.HasElements("weights", weights);
  const algorithms::EdgeWeights checked(check, graph, weights,
                                        algorithms::EdgeWeights::kNotNegative);
  return algorithms::Kruskal(graph, checked).Run();
}

GRT_REGISTER("graph.minimum_spanning_forest(g, weights)", MinimumSpanningForest);

}  // namespace graphrt
