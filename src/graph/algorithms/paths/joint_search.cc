#include "graph/algorithms/paths/joint_search.h"

#include <bit>
#include <numeric>

namespace graphrt::algorithms {

JointSearch::JointSearch(const Lengths& lengths)
    : lengths_(lengths),
      distances_(lengths.rows.nodes),
      is_reached_(lengths.rows.nodes),
      waiting_(lengths.rows.nodes) {
  for (int32_t node = 0; node < lengths.rows.nodes; ++node) Forget(node);
}

void JointSearch::Forget(int32_t node) {
  distances_[node].fill(Pair{kInfinity, kInfinity});
  is_reached_[node] = 0;
}

void JointSearch::Start(std::span<const int32_t> sources) {
  for (const int32_t node : reached_) Forget(node);
  reached_.clear();
  for (size_t i = 0; i < sources.size(); ++i) {
    distances_[sources[i]][i / 2][i % 2] = 0;
    waiting_.Offer(sources[i], 0);
  }
}

void JointSearch::Resume(int64_t& budget) {
  while (budget > 0 && !done()) {
    lengths_.Prefetch(waiting_.top());
    const int32_t node = waiting_.Pop();
    if (std::exchange(is_reached_[node], 1) == 0) reached_.push_back(node);
    budget -= 4 * lengths_.rows.Degree(node) + 32;
    Scan(node);
  }
}

void JointSearch::Scan(int32_t node) {
  using Bits = uint64_t __attribute__((vector_size(sizeof(Pair))));
  constexpr Pair kNone = {kInfinity, kInfinity};
  const NeighborLists rows = lengths_.rows;
  const double* lengths = lengths_.values.data();
  Distances* distances = distances_.data();
  const Distances own = distances[node];
  const auto improves = [&](int64_t edge) {
    const Distances& known = distances[rows.cols[edge]];
    Bits any{};
#pragma GCC unroll 8
    for (size_t i = 0; i < own.size(); ++i)
      any |= std::bit_cast<Bits>(own[i] + lengths[edge] < known[i]);
    return (any[0] | any[1]) != 0;
  };
  ForEdgesThat(rows, node, improves, [&](int64_t edge) {
    Distances& known = distances[rows.cols[edge]];
    const double length = lengths[edge];
    Pair least = kNone;
#pragma GCC unroll 8
    for (size_t i = 0; i < own.size(); ++i) {
      const Pair offer = own[i] + length;
      const Pair fallen = offer < known[i] ? offer : kNone;
      least = fallen < least ? fallen : least;
      known[i] = fallen < known[i] ? fallen : known[i];
    }
    waiting_.Offer(rows.cols[edge], std::min(least[0], least[1]));
  });
}

// Prim's algorithm (1957) grows a tree from each node not yet taken, those with most edges first.
// Each node goes into the list right after its parent, which keeps every subtree together.
std::vector<int32_t> AlongLightEdges(const Lengths& lengths) {
  constexpr int32_t kEnd = -1;
  const NeighborLists& rows = lengths.rows;
  std::vector<int32_t> roots(rows.nodes);
  std::iota(roots.begin(), roots.end(), 0);
  std::ranges::sort(roots, {}, [&](int32_t node) { return std::pair(-rows.Degree(node), node); });
  std::vector<int32_t> parents(rows.nodes);
  std::vector<int32_t> after(rows.nodes, kEnd);
  std::vector<bool> taken(rows.nodes);
  std::vector<int32_t> order;
  NodeHeap waiting(rows.nodes);
  InterruptPoller interrupts;
  for (const int32_t root : roots) {
    if (taken[root]) continue;
    for (waiting.Offer(root, 0); !waiting.empty();) {
      const int32_t node = waiting.Pop();
      taken[node] = true;
      if (node != root) after[node] = std::exchange(after[parents[node]], node);
      interrupts.Add(rows.Degree(node));
      for (int64_t at = rows.offsets[node]; at < rows.offsets[node + 1]; ++at) {
        const int32_t next = rows.cols[at];
        const double length = lengths.values[at];
        if (!taken[next] && length < kInfinity && waiting.Offer(next, length)) parents[next] = node;
      }
    }
    for (int32_t node = root; node != kEnd; node = after[node]) order.push_back(node);
  }
  return order;
}

}  // namespace graphrt::algorithms
