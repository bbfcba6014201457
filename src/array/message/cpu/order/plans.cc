#include "array/message/cpu/order/plans.h"

#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

#include "array/core/packed_types.h"
#include "runtime/machine.h"

namespace graphrt::cpu {
namespace {

// In the order of Strategy.
const std::initializer_list<std::string_view> kNames = {"sliced_tiles", "row_tiles", "passes",
                                                        "copy",         "weighted",  "general"};

// The members of Overrides, each negative if it is not set.
std::atomic<int> forced_strategy{-1};
std::atomic<int> forced_tiles{-1};
std::atomic<int64_t> forced_columns{-1};

thread_local std::optional<Strategy> last_strategy;

template <class T, class Stored>
std::optional<T> Read(const std::atomic<Stored>& forced) {
  const Stored value = forced.load(std::memory_order_relaxed);
  return value < 0 ? std::nullopt : std::optional(static_cast<T>(value));
}

}  // namespace

Choice StrategyFor(const Csr& csr, Problem problem) {
  static const auto kCacheBytes = static_cast<int64_t>(LastCacheBytes());
  std::atomic<bool>& reused = csr.cache->Get<Plans>().reused;
  problem.graph = {csr.num_rows(), csr.num_cols, csr.num_edges, PlanOf(csr).spread,
                   problem.graph.reused || reused};
  const Choice choice = ChooseStrategy(
      problem, kCacheBytes,
      {Read<Strategy>(forced_strategy), Read<bool>(forced_tiles), Read<int64_t>(forced_columns)});
  if (choice.tiles_if_reused) reused = true;
  last_strategy = choice.strategy;
  return choice;
}

// None, "auto" and -1 leave the choice to the rule again.
GRT_REGISTER("testing.force_strategy(name)", [](const Value& name) {
  forced_strategy = name.is_none() ? -1 : UnpackEnum<int>(name, kNames);
});
GRT_REGISTER("testing.force_tiling(mode)", [](const Value& mode) {
  forced_tiles = UnpackEnum<int>(mode, {"auto", "never", "always"}) - 1;
});
GRT_REGISTER("testing.force_passes(columns)", [](int32_t columns) { forced_columns = columns; });

// What this thread's last kernel did, if one has run since it was last asked.
GRT_REGISTER("testing.last_strategy()", [] {
  const std::optional<Strategy> last = std::exchange(last_strategy, std::nullopt);
  return last ? Value(kNames.begin()[static_cast<int>(*last)]) : Value();
});

}  // namespace graphrt::cpu
