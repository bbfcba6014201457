#include "array/message/cpu/order/plans.h"

#include <graphrt/array/dense.h>

#include <bit>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

#include "array/core/packed_types.h"
#include "array/message/cpu/steps.h"
#include "runtime/machine.h"

namespace graphrt::cpu {
namespace {

// In the order of Strategy.
const std::initializer_list<std::string_view> kNames = {
    "sliced_tiles", "row_tiles", "passes", "copy", "weighted", "extremes", "general"};

// The members of Overrides, each negative if it is not set.
std::atomic<int> forced_strategy{-1};
std::atomic<int> forced_tiles{-1};
std::atomic<int64_t> forced_columns{-1};
std::atomic<int> forced_clusters{-1};
std::atomic<int> forced_packing{-1};

thread_local std::optional<Choice> last_choice;

template <class T, class Stored>
std::optional<T> Read(const std::atomic<Stored>& forced) {
  const Stored value = forced.load(std::memory_order_relaxed);
  return value < 0 ? std::nullopt : std::optional(static_cast<T>(value));
}

constexpr int64_t kLine = 64;

// Over the ways in which its rows lie.
double LinesPerRow(const NDArray& a) {
  constexpr int64_t kRows = 16;
  if (!a || a.size() == 0) return 0;
  const int64_t bytes = RowWidth(a) * a.dtype().size();
  uint64_t lines = 0;
  for (int64_t row = 0; row < kRows; ++row) {
    const uint64_t start = reinterpret_cast<uintptr_t>(Data<char>(a)) + row * RowStrideBytes(a);
    lines += (start % kLine + bytes - 1) / kLine + 1;
  }
  return static_cast<double>(lines) / kRows;
}

// A copy in which no row touches more lines than it must. `order` may be null.
NDArray Packed(const NDArray& a, const int64_t* order) {
  constexpr int64_t kAhead = 8;
  const int64_t rows = a.shape(0);
  const int64_t bytes = RowWidth(a) * a.dtype().size();
  const int64_t stride = bytes < kLine ? static_cast<int64_t>(std::bit_ceil<uint64_t>(bytes))
                                       : (bytes + kLine - 1) / kLine * kLine;
  const NDArray copy = NDArray::Empty({rows, stride / a.dtype().size()}, a.dtype());
  const IndexedRows from = Scattered(a, order);
  ParallelRanges(rows, RowWidth(a), [&, to = Data<char>(copy)](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      for (int64_t at = 0; order && row + kAhead < rows && at < from.prefetch; at += kLine)
        __builtin_prefetch(from.base + order[row + kAhead] * from.stride + at);
      std::memcpy(to + row * stride, from.base + (order ? order[row] : row) * from.stride, bytes);
    }
  });
  return Reshape(Narrow(copy, 1, 0, RowWidth(a)), ToShape(a.shape()));
}

}  // namespace

Route::Route(const Csr& csr, Problem problem, const NDArray& gathered) : csr_(csr) {
  // Finding clusters costs about two calls, which a graph that is used just a few times would lose.
  constexpr int kUsesWithout = 3;
  static const auto kCacheBytes = static_cast<int64_t>(LastCacheBytes());
  Plans& plans = csr.cache->Get<Plans>();
  const bool announced = problem.graph.reused;
  problem.graph = {csr.num_rows(), csr.num_cols, csr.num_edges, PlanOf(csr).spread,
                   announced || plans.reused};
  if (gathered) problem.gathered_lines = LinesPerRow(gathered);
  // Features that are mapped from a file may be larger than the memory.
  static const auto kMostCopied = static_cast<int64_t>(UsableMemory() / 16);
  problem.may_copy = problem.gathered_bytes <= kMostCopied / std::max<int64_t>(csr.num_cols, 1);
  const Overrides overrides{Read<Strategy>(forced_strategy), Read<bool>(forced_tiles),
                            Read<int64_t>(forced_columns), Read<bool>(forced_clusters),
                            Read<bool>(forced_packing)};
  Choice& choice = *this;
  choice = ChooseStrategy(problem, kCacheBytes, overrides);
  if (tiles_if_reused) plans.reused = true;
  const bool forced = overrides.clusters == true;
  if (wants_clusters &&
      (announced || forced || plans.clusters.Peek() || plans.uses++ >= kUsesWithout)) {
    const std::optional<Clusters>& found =
        plans.clusters.Get([&] { return FindClusters(csr, forced, overrides.packing); });
    clusters_ = found && (problem.may_copy || !found->packed) ? &*found : nullptr;
    problem.graph.clustered = clusters_ != nullptr;
    choice = ChooseStrategy(problem, kCacheBytes, overrides);
  }
  last_choice = choice;
}

NDArray Route::ByColumn(const NDArray& a) const {
  if (!a || a.size() == 0) return a;
  if (clusters_ && clusters_->packed) return Packed(a, Data<int64_t>(clusters_->nodes));
  return aligns ? Packed(a, nullptr) : a;
}

NDArray Route::InOrder(const StoredWeights& stored) const {
  if (!clusters_ || !stored.rows) return stored.rows;
  return stored.cache->Get<Plans>().clustered_weights.Get(
      [&] { return InClusterOrder(*clusters_, csr_, stored.rows); });
}

// None, "auto" and -1 leave the choice to the rule again.
GRT_REGISTER("testing.force_strategy(name)", [](const Value& name) {
  forced_strategy = name.is_none() ? -1 : UnpackEnum<int>(name, kNames);
});
GRT_REGISTER("testing.force_tiling(mode)", [](const Value& mode) {
  forced_tiles = UnpackEnum<int>(mode, {"auto", "never", "always"}) - 1;
});
GRT_REGISTER("testing.force_clusters(mode)", [](const Value& mode) {
  forced_clusters = UnpackEnum<int>(mode, {"auto", "never", "always"}) - 1;
});
GRT_REGISTER("testing.force_packing(mode)", [](const Value& mode) {
  forced_packing = UnpackEnum<int>(mode, {"auto", "never", "always"}) - 1;
});
GRT_REGISTER("testing.force_passes(columns)", [](int32_t columns) { forced_columns = columns; });

// What this thread's last kernel did, if one has run since it was last asked.
GRT_REGISTER("testing.last_strategy()", [] {
  const std::optional<Choice> last = std::exchange(last_choice, std::nullopt);
  if (!last) return Value();
  return Value(
      Cat(kNames.begin()[static_cast<int>(last->strategy)], last->clustered ? " by cluster" : ""));
});

}  // namespace graphrt::cpu
