#include "array/message/cpu/order/strategy.h"

#include <algorithm>
#include <cmath>

#include "array/message/cpu/simd/tiles.h"

namespace graphrt::cpu {
namespace {

bool CanRun(Strategy strategy, const Problem& problem) {
  using enum MessageKind;
  constexpr int64_t kWidestTiledRow = 2048;  // A tile of whole rows is then 16 MiB.
  const auto is = [&](auto... kinds) { return ((problem.message == kinds) || ...); };
  const bool gathers = problem.graph.edges > 0 && problem.gathered_bytes > 0;
  const bool fills_a_slice = gathers && problem.gathered_bytes >= simd::kSliceBytes;
  switch (strategy) {
    case Strategy::kSlicedTiles:
      return fills_a_slice && is(kSource, kScaled);
    case Strategy::kRowTiles:
      return fills_a_slice && problem.gathered_bytes <= kWidestTiledRow &&
             (is(kDot) || (is(kPerHead, kAttention) && problem.has_heads_kernel));
    case Strategy::kPasses:
      return gathers && is(kSource, kScaled, kPerHead, kDot);
    case Strategy::kCopy:
      return is(kSource, kEdge);
    case Strategy::kWeighted:
      return is(kScaled, kPerHead, kAttention);
    case Strategy::kExtremes:
      return gathers && is(kExtreme);
    default:
      return !is(kAttention);
  }
}

bool TilesPay(const Problem& problem) {
  // Below this a segment's edges save less than its accumulator costs to load and store.
  constexpr int64_t kEdgesPerSegment = 8;
  // Features that fit in a core's share of the last cache are not worth packing.
  constexpr int64_t kCachedBytes = 8 << 20;
  const GraphShape& graph = problem.graph;
  const int64_t segments = graph.rows * simd::TileCount(graph.columns);
  return graph.columns > kCachedBytes / problem.gathered_bytes &&
         graph.edges >= kEdgesPerSegment * std::max(segments, graph.columns);
}

// 0 if passes would not pay.
int64_t ColumnsPerPass(const Problem& problem, int64_t cache_bytes) {
  // With less in a row or in a visit, finding the visit costs more than it saves.
  constexpr int64_t kLeastRowBytes = 192;
  constexpr double kLeastEdges = 3.5;
  const GraphShape& graph = problem.graph;
  const int64_t row_bytes = problem.gathered_bytes;
  if (row_bytes < kLeastRowBytes || row_bytes > cache_bytes / 1024) return 0;
  const double caches =
      static_cast<double>(graph.columns * row_bytes) / static_cast<double>(cache_bytes);
  const double degree = static_cast<double>(graph.edges) / static_cast<double>(graph.rows);
  // A range is best at half the cache, which the streams share, and no use beyond all of it.
  const double passes = std::min(std::ceil(2 * caches), std::floor(degree / kLeastEdges));
  const bool repaid = passes * static_cast<double>(problem.streamed_bytes) <=
                      0.75 * degree * static_cast<double>(row_bytes);
  const bool shares_sources = graph.edges >= 8 * graph.columns;
  // With a small spread, the order of the ids keeps the gathers in cache already.
  const bool scattered = graph.spread > cache_bytes / 8 / row_bytes;
  if (caches < 2 || passes < caches || !repaid || !shares_sources || !scattered) return 0;
  return static_cast<int64_t>(std::ceil(static_cast<double>(graph.columns) / passes));
}

bool ClustersPay(const Problem& problem) {
  constexpr int64_t kLeastRowBytes = 32;   // Below this, the ids and the results cost as much.
  constexpr int64_t kCoreBytes = 1 << 20;  // About a core's own cache.
  constexpr int64_t kLeastEdges = 4;       // With fewer, a row is hardly gathered twice.
  const GraphShape& graph = problem.graph;
  const int64_t row_bytes = problem.gathered_bytes;
  return row_bytes >= kLeastRowBytes && graph.columns > 8 * kCoreBytes / row_bytes &&
         graph.edges >= kLeastEdges * graph.columns && graph.spread > kCoreBytes / row_bytes;
}

// Whether a copy saves more lines than it moves, where a line that is gathered counts for more.
bool AligningPays(const Problem& problem) {
  constexpr int64_t kWidestRow = 256;  // A wider one gains little, and its copy takes much memory.
  constexpr int64_t kCoreBytes = 1 << 20;
  const GraphShape& graph = problem.graph;
  const int64_t bytes = problem.gathered_bytes;
  if (bytes == 0 || bytes > kWidestRow || graph.spread < kCoreBytes / bytes) return false;
  const double lines = std::ceil(static_cast<double>(bytes) / 64);
  return static_cast<double>(graph.edges) * (problem.gathered_lines - lines) >
         5 * lines * static_cast<double>(graph.columns);
}

}  // namespace

Strategy RowByRow(const Problem& problem) {
  for (const Strategy plain : {Strategy::kCopy, Strategy::kWeighted, Strategy::kExtremes}) {
    if (CanRun(plain, problem)) return plain;
  }
  return Strategy::kGeneral;
}

Choice ChooseStrategy(const Problem& problem, int64_t cache_bytes, const Overrides& overrides) {
  if (overrides.strategy && CanRun(*overrides.strategy, problem)) {
    const int64_t two_passes = problem.graph.columns / 2 + 1;
    return {*overrides.strategy, std::max<int64_t>(overrides.pass_columns.value_or(two_passes), 1)};
  }
  bool tiles_if_reused = false;
  for (const Strategy tiled : {Strategy::kSlicedTiles, Strategy::kRowTiles}) {
    if (!CanRun(tiled, problem)) continue;
    tiles_if_reused = TilesPay(problem);
    if (overrides.tiles.value_or(tiles_if_reused && problem.graph.reused))
      return {tiled, 0, tiles_if_reused};
  }
  const bool gathers = problem.graph.edges > 0 && problem.gathered_lines > 0;
  Choice choice{RowByRow(problem), 0, tiles_if_reused};
  choice.wants_clusters = gathers && problem.graph.rows == problem.graph.columns &&
                          overrides.clusters.value_or(!tiles_if_reused && ClustersPay(problem));
  choice.clustered = choice.wants_clusters && problem.graph.clustered;
  if (!choice.clustered && CanRun(Strategy::kPasses, problem))
    choice.pass_columns = overrides.pass_columns.value_or(ColumnsPerPass(problem, cache_bytes));
  if (choice.pass_columns > 0) {
    choice.strategy = Strategy::kPasses;
  } else {
    choice.aligns =
        gathers && problem.may_copy && overrides.packing.value_or(AligningPays(problem));
  }
  return choice;
}

}  // namespace graphrt::cpu
