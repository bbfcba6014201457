// The undirected, weighted graphs that communities are sought in: a copy of the caller's, and the
// smaller ones whose nodes are groups of its nodes.
#ifndef GRAPHRT_SRC_GRAPH_ALGORITHMS_COMMUNITIES_NETWORK_H_
#define GRAPHRT_SRC_GRAPH_ALGORITHMS_COMMUNITIES_NETWORK_H_

#include <bit>
#include <span>
#include <vector>

#include "array/core/random.h"
#include "graph/algorithms/communities/weights.h"

namespace graphrt::algorithms {

// A number for each node, below the number of nodes.
using Labels = std::vector<int32_t>;

struct Link {
  int32_t to;
  float weight;  // Positive.
};

// Each pair of neighbours has one link at each end. A loop has none, and shows only in the volume.
struct Network {
  struct Node {
    int64_t start;
    int64_t count;
    double volume;  // The weight of its edges, in which a loop counts twice.
  };

  std::span<const Link> operator[](int64_t node) const {
    return {links.data() + nodes[node].start, static_cast<size_t>(nodes[node].count)};
  }
  int32_t size() const { return static_cast<int32_t>(nodes.size()); }

  // For a loop that is at `list[i]`: fetches the entries, and then the rows, of later nodes.
  void Prefetch(std::span<const int32_t> list, size_t i) const {
    constexpr size_t kAhead = 4;
    if (i + 2 * kAhead >= list.size()) return;
    FetchEarly(&nodes[list[i + 2 * kAhead]]);
    const Link* row = links.data() + nodes[list[i + kAhead]].start;
    for (int line = 0; line < 3; ++line) FetchEarly(row + 8 * line);
  }

  std::vector<Node> nodes;
  Buffer<Link> links;  // There may be gaps between the rows.
  int64_t num_links = 0;
  double volume = 0;
};

Network Symmetrised(const Graph& graph, const ScaledWeights& weights);

// The nodes of each label, for the labels in use, in the order of their first nodes in `order`.
struct Groups {
  Groups(const Labels& labels, std::span<const int32_t> order);

  std::span<const int32_t> operator[](int64_t group) const {
    return {members.data() + starts[group], members.data() + starts[group + 1]};
  }
  int32_t size() const { return static_cast<int32_t>(starts.size() - 1); }

  Labels group_of;
  std::vector<int32_t> members;
  std::vector<int32_t> starts;
};

// The groups in runs of about equal work: run r is from cuts[r] to cuts[r + 1].
std::vector<int32_t> CutByWork(const Network& network, const Groups& groups);

// A node for each group.
Network Aggregated(const Network& network, const Groups& groups);

std::vector<int32_t> Shuffled(int32_t count, const Random& random);

// Sums of weights by label, for one thread.
class alignas(64) Tally {
 public:
  void Reserve(int64_t labels) {
    if (std::ssize(sums_) >= labels) return;
    sums_.resize(labels);
    met_ = Buffer<int32_t>(labels);
  }

  // Each link's `to` is a label.
  void Add(std::span<const Link> links) {
    Add(links, [](int32_t label) { return label; });
  }

  template <class LabelOf>
  void Add(std::span<const Link> links, const LabelOf& label_of) {
    double* sums = sums_.data();
    int32_t* met = met_.data();
    int64_t count = count_;
    // New labels are noted in a word: a store to `met` at each link would hold up the next loads.
    for (size_t first = 0; first < links.size(); first += 64) {
      const Link* run = links.data() + first;
      uint64_t fresh = 0;
      for (size_t i = 0, end = std::min<size_t>(64, links.size() - first); i < end; ++i) {
        double& sum = sums[label_of(run[i].to)];
        fresh |= static_cast<uint64_t>(std::bit_cast<uint64_t>(sum) == 0) << i;
        sum += run[i].weight;
      }
      for (; fresh != 0; fresh &= fresh - 1)
        met[count++] = label_of(run[std::countr_zero(fresh)].to);
    }
    count_ = count;
  }

  // Calls take(label, sum) in the order that the labels were met, and starts afresh.
  template <class Take>
  void Drain(const Take& take) {
    for (const int32_t label : std::span(met_.data(), std::exchange(count_, 0)))
      take(label, std::exchange(sums_[label], 0));
  }

 private:
  std::vector<double> sums_;
  Buffer<int32_t> met_;
  int64_t count_ = 0;
};

}  // namespace graphrt::algorithms

#endif  // GRAPHRT_SRC_GRAPH_ALGORITHMS_COMMUNITIES_NETWORK_H_
