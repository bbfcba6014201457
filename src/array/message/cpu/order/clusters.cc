#include "array/message/cpu/order/clusters.h"

#include <graphrt/array/dense.h>
#include <graphrt/array/ids.h>

#include <atomic>
#include <numeric>

#include "array/core/random.h"
#include "array/message/cpu/order/spans.h"

namespace graphrt::cpu {
namespace {

class Rows {
 public:
  explicit Rows(const Csr& csr)
      : offsets_(Data<int64_t>(csr.offsets)), columns_(Data<int32_t>(csr.indices)) {}

  std::span<const int32_t> operator[](int64_t row) const {
    return {columns_ + offsets_[row], columns_ + offsets_[row + 1]};
  }

 private:
  const int64_t* offsets_;
  const int32_t* columns_;
};

// Whether two nodes that are two steps apart share far more sources than two that are unrelated.
bool HasCommunities(const Csr& csr) {
  constexpr int64_t kSamples = 8192;
  constexpr size_t kLongestRow = 256;
  constexpr int64_t kNoise = 30;  // About three standard deviations of a small count.
  const Rows rows(csr);
  const auto shared = [&](const std::array<int64_t, 3>& path) {
    const std::span others = rows[path[2]];
    int64_t count = 0;
    int32_t previous = -1;
    for (const int32_t node : rows[path[0]]) {
      if (std::exchange(previous, node) == node || std::ranges::count(path, node) > 0) continue;
      count += std::ranges::binary_search(others, node) ? 1 : 0;
    }
    return count;
  };
  int64_t related = 0;
  int64_t unrelated = 0;
  std::optional<int64_t> last_end;
  for (int64_t sample = 0; sample < kSamples && related < 4 * unrelated + 4 * kNoise; ++sample) {
    const Random random(sample);
    std::array<int64_t, 3> path = {random.Below(0, csr.num_rows())};
    for (int step = 1; step < 3; ++step) {
      const std::span row = rows[path[step - 1]];
      path[step] = row.empty() ? path[0] : row[random.Below(step, std::ssize(row))];
    }
    if (path[2] == path[0] || std::max(rows[path[0]].size(), rows[path[2]].size()) > kLongestRow)
      continue;
    if (last_end && *last_end != path[0]) {
      related += shared(path);
      unrelated += shared({path[0], path[1], *last_end});
    }
    last_end = path[2];
  }
  return related > 3 * unrelated + kNoise;
}

// Label propagation (Raghavan, Albert and Kumara, 2007), on a sample of each row's sources. Sizes
// are limited, or a hub's label would flood the graph.
class Labels {
 public:
  explicit Labels(const Csr& csr)
      : rows_(csr),
        labels_(Arange(0, csr.num_rows(), 1, kInt32)),
        sizes_(Full({csr.num_rows()}, int64_t{1}, kInt32)) {}

  NDArray Propagate() const {
    constexpr int kMostRounds = 8;
    constexpr int64_t kSettled = 20;  // It stops when fewer than one in so many move.
    for (int round = 0; round < kMostRounds; ++round) {
      std::atomic<int64_t> moved{0};
      ParallelRanges(labels_.size(), 4 * kSample, [&](int64_t begin, int64_t end) {
        int64_t count = 0;
        for (int64_t node = begin; node < end; ++node) count += Move(node, round) ? 1 : 0;
        moved += count;
      });
      if (moved * kSettled < labels_.size()) break;
    }
    return labels_;
  }

 private:
  static constexpr int64_t kSample = 24;
  static constexpr int32_t kLargest = 8192;  // Its rows are then a few times a core's cache.

  static std::atomic_ref<int32_t> At(const NDArray& array, int64_t i) {
    return std::atomic_ref(Data<int32_t>(array)[i]);
  }

  bool Move(int64_t node, int round) const {
    constexpr auto kRelaxed = std::memory_order_relaxed;
    const std::span row = rows_[node];
    const int64_t count = std::min(std::ssize(row), kSample);
    if (count == 0) return false;
    const int64_t step = std::ssize(row) / count;
    const int64_t first = round % (std::ssize(row) - (count - 1) * step);
    int32_t* const labels = Data<int32_t>(labels_);
    std::array<int32_t, kSample> seen;
    seen.fill(-1);
    for (int64_t i = 0; i < count; ++i)
      seen[i] = std::atomic_ref(labels[row[first + i * step]]).load(kRelaxed);

    // The commonest. Ties go the same way for all nodes, which is what lets a label spread.
    uint64_t best = 0;
    for (int64_t i = 0; i < count; ++i) {
      uint32_t votes = 0;
      for (const int32_t other : seen) votes += other == seen[i] ? 1 : 0;
      best = std::max(best, uint64_t{votes} << 32 | static_cast<uint32_t>(seen[i]));
    }
    const auto label = static_cast<int32_t>(best & INT32_MAX);
    const int32_t old = At(labels_, node).load(kRelaxed);
    if (label == old || At(sizes_, label).load(kRelaxed) >= kLargest) return false;
    At(sizes_, label).fetch_add(1, kRelaxed);
    At(sizes_, old).fetch_sub(1, kRelaxed);
    At(labels_, node).store(label, kRelaxed);
    return true;
  }

  Rows rows_;
  NDArray labels_;
  NDArray sizes_;
};

// Whether enough edges join nodes that are near each other in the new order, and were not before.
bool BringsEndsTogether(const Csr& csr, const int32_t* places) {
  constexpr int64_t kSamples = 2048;
  constexpr int64_t kNear = 4096;
  const std::span offsets(Data<int64_t>(csr.offsets), csr.offsets.size());
  int64_t gain = 0;
  for (int64_t sample = 0; sample < kSamples; ++sample) {
    const int64_t edge = Random(sample).Below(0, csr.num_edges);
    const int64_t row = std::ranges::upper_bound(offsets, edge) - offsets.begin() - 1;
    const int32_t column = Data<int32_t>(csr.indices)[edge];
    gain += std::abs(places[row] - places[column]) < kNear ? 1 : 0;
    gain -= std::abs(row - column) < kNear ? 1 : 0;
  }
  return gain > kSamples / 3;
}

// Calls move(where a row's edges go, where they come from, how many) for each row.
template <class Move>
void ForEachRow(const Clusters& clusters, const Csr& csr, const Move& move) {
  const int64_t* from = Data<int64_t>(csr.offsets);
  const int64_t* to = Data<int64_t>(clusters.csr.offsets);
  const int64_t* nodes = Data<int64_t>(clusters.nodes);
  ParallelRanges(csr.num_rows(), 16 + 2 * csr.num_edges / csr.num_rows(),
                 [&](int64_t begin, int64_t end) {
                   for (int64_t row = begin; row < end; ++row)
                     move(to[row], from[nodes[row]], to[row + 1] - to[row]);
                 });
}

}  // namespace

std::optional<Clusters> FindClusters(const Csr& csr, bool always, std::optional<bool> packed) {
  constexpr int64_t kEdgesToPack = 24;  // For each source.
  if (csr.num_edges > INT32_MAX || !(always || HasCommunities(csr))) return std::nullopt;
  const int64_t count = csr.num_rows();
  const NDArray order = Cast(Argsort(Labels(csr).Propagate()), kInt64);
  const int64_t* nodes = Data<int64_t>(order);
  const Buffer<int32_t> places(count);
  for (int64_t i = 0; i < count; ++i) places[nodes[i]] = static_cast<int32_t>(i);
  if (!always && !BringsEndsTogether(csr, places.data())) return std::nullopt;

  Clusters clusters{order,
                    {count, csr.num_edges, EmptyLike(csr.offsets), EmptyLike(csr.indices),
                     EmptyLike(csr.indices)},
                    packed.value_or(csr.num_edges >= kEdgesToPack * count)};
  const Rows rows(csr);
  int64_t* offsets = Data<int64_t>(clusters.csr.offsets);
  offsets[0] = 0;
  for (int64_t i = 0; i < count; ++i) offsets[i + 1] = offsets[i] + std::ssize(rows[nodes[i]]);
  ForEachRow(clusters, csr, [&](int64_t to, int64_t from, int64_t length) {
    int32_t* columns = Data<int32_t>(clusters.csr.indices) + to;
    int32_t* ids = Data<int32_t>(clusters.csr.edge_ids) + to;
    std::copy_n(Data<int32_t>(csr.indices) + from, length, columns);
    for (int64_t i = 0; clusters.packed && i < length; ++i) columns[i] = places[columns[i]];
    if (!csr.edge_ids) {
      std::iota(ids, ids + length, static_cast<int32_t>(from));
    } else if (csr.edge_ids.dtype() == kInt32) {
      std::copy_n(Data<int32_t>(csr.edge_ids) + from, length, ids);
    } else {
      std::copy_n(Data<int64_t>(csr.edge_ids) + from, length, ids);
    }
  });
  PlanReordered(clusters.csr, order);
  return clusters;
}

NDArray InClusterOrder(const Clusters& clusters, const Csr& csr, const NDArray& rows) {
  NDArray moved = EmptyLike(rows);
  const int64_t size = rows.size() / csr.num_edges * rows.dtype().size();
  ForEachRow(clusters, csr, [&](int64_t to, int64_t from, int64_t length) {
    std::copy_n(Data<char>(rows) + from * size, length * size, Data<char>(moved) + to * size);
  });
  return moved;
}

}  // namespace graphrt::cpu
