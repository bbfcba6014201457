// Builds the tiles, and decides when they pay.
#include "array/cpu/tiles.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <numeric>

#include "array/cpu/plans.h"
#include "array/packed_types.h"

namespace graphrt::cpu {
namespace {

using simd::kTileColumns;

enum class Tiling : uint8_t { kAuto, kAlways, kNever };
std::atomic<Tiling> tiling{Tiling::kAuto};

int64_t TileCount(const Csr& csr) { return (csr.num_cols + kTileColumns - 1) / kTileColumns; }

bool Pays(const Csr& csr, int64_t row_bytes) {
  // Below this a segment's edges save less than its accumulator costs to load and store.
  constexpr int64_t kEdgesPerSegment = 8;
  // Features that fit in a core's share of the last cache are not worth packing.
  constexpr int64_t kCachedBytes = 8 << 20;
  return csr.num_cols > kCachedBytes / row_bytes &&
         csr.num_edges >=
             kEdgesPerSegment * std::max(csr.num_rows() * TileCount(csr), csr.num_cols);
}

// A band reads every tile once, so it needs many edges for each column; but threads need many
// bands.
std::vector<Band> CutBands(const Csr& csr) {
  constexpr int64_t kMostRows = 8192;  // Their accumulators are about as large as a tile.
  constexpr int64_t kMostEdges = 1 << 24;
  const int64_t share = csr.num_edges / (int64_t{16} * GetNumThreads());
  const int64_t edges =
      std::min(std::clamp(share, 4 * csr.num_cols, 16 * csr.num_cols), kMostEdges);
  const std::vector<Span>& spans = PlanOf(csr).spans;
  std::vector<Band> bands;
  for (auto span = spans.begin(); span != spans.end();) {
    const auto first = span;
    int64_t rows = 0;
    do {
      rows += span++->rows;
    } while (span != spans.end() && rows < kMostRows &&
             span->first_edge() - first->first_edge() < edges);
    bands.emplace_back().spans = {first, span};
  }
  return bands;
}

void FillBand(const Csr& csr, Band& band, uint16_t* columns) {
  const int32_t* indices = Data<int32_t>(csr.indices) + band.first_edge();
  std::vector<simd::Segment> by_row;
  band.tile_starts.assign(TileCount(csr) + 1, 0);
  for (const Span& span : band.spans) {
    const int64_t* offsets = span.Offsets(csr);
    for (int64_t row = 0; row < span.rows; ++row) {
      const int32_t* end = indices + (offsets[row + 1] - band.first_edge());
      for (const int32_t* edge = indices + (offsets[row] - band.first_edge()); edge < end;) {
        const int64_t tile = *edge / kTileColumns;
        const int32_t* stop = std::lower_bound(edge, end, (tile + 1) * kTileColumns);
        by_row.push_back({static_cast<uint32_t>(edge - indices),
                          static_cast<uint16_t>(band.rows.size()),
                          static_cast<uint16_t>(stop - edge)});
        ++band.tile_starts[tile + 1];
        edge = stop;
      }
      band.rows.push_back(static_cast<int32_t>(span.first_row + row));
    }
  }
  std::partial_sum(band.tile_starts.begin(), band.tile_starts.end(), band.tile_starts.begin());
  std::vector<int64_t> next = band.tile_starts;
  band.segments.resize(by_row.size() + simd::kTileLookahead);
  for (const simd::Segment& segment : by_row)
    band.segments[next[indices[segment.start] / kTileColumns]++] = segment;
  for (const simd::Segment& segment : band.UsedSegments()) {
    columns = std::transform(
        indices + segment.start, indices + segment.start + segment.length, columns,
        [](uint32_t column) { return static_cast<uint16_t>(column % kTileColumns); });
  }
}

Tiles BuildTiles(const Csr& csr) {
  Tiles tiles{CutBands(csr), 0, 0, Buffer<uint16_t>(csr.num_edges + simd::kTileLookahead)};
  std::fill_n(&tiles.columns[csr.num_edges], simd::kTileLookahead, 0);
  ParallelFor(std::ssize(tiles.bands), WorkersFor(csr.num_edges), [&](int64_t i, int) {
    FillBand(csr, tiles.bands[i], &tiles.columns[tiles.bands[i].first_edge()]);
  });
  for (const Band& band : tiles.bands) {
    tiles.most_rows = std::max(tiles.most_rows, std::ssize(band.rows));
    tiles.most_edges = std::max(tiles.most_edges, band.spans.back().bounds[1] - band.first_edge());
  }
  return tiles;
}

}  // namespace

const Tiles* TilesFor(const Csr& csr, int64_t row_bytes, bool expect_reuse) {
  const Tiling mode = tiling.load(std::memory_order_relaxed);
  if (mode == Tiling::kNever || row_bytes < simd::kSliceBytes || csr.num_edges == 0) return nullptr;
  if (mode == Tiling::kAuto) {
    if (!Pays(csr, row_bytes)) return nullptr;
    if (!csr.plans->wanted_tiles.exchange(true) && !expect_reuse) return nullptr;
  }
  return &csr.plans->tiles.Get([&] { return BuildTiles(csr); });
}

const Tiles* WholeRowTilesFor(const Csr& csr, const NDArray& x) {
  constexpr int64_t kWidestRow = 2048;  // A tile is then 16 MiB.
  const int64_t bytes = RowWidth(x) * x.dtype().size();
  return bytes <= kWidestRow ? TilesFor(csr, bytes) : nullptr;
}

const NDArray& PackedWeights(const Tiles& tiles, const StoredWeights& stored) {
  return stored.plans->packed_weights.Get([&] {
    NDArray packed = NDArray::Empty({stored.rows.size()}, stored.rows.dtype());
    const int64_t size = packed.dtype().size();
    ParallelFor(std::ssize(tiles.bands), WorkersFor(packed.size()), [&](int64_t i, int) {
      const Band& band = tiles.bands[i];
      const char* from = Data<char>(stored.rows) + band.first_edge() * size;
      char* to = Data<char>(packed) + band.first_edge() * size;
      for (const simd::Segment& segment : band.UsedSegments()) {
        to = std::copy_n(from + segment.start * size, segment.length * size, to);
      }
    });
    return packed;
  });
}

template <>
void Run(const kernel::Prepare& args) {
  constexpr int64_t kUsualRowBytes = 512;  // The features are not known yet.
  PlanOf(args.csr);
  const Tiles* tiles = TilesFor(args.csr, kUsualRowBytes, true);
  if (tiles && args.stored.rows && RowWidth(args.stored.rows) == 1)
    PackedWeights(*tiles, args.stored);
}

GRT_REGISTER("testing.force_tiling(mode)", [](const Value& mode) {
  tiling = UnpackEnum<Tiling>(mode, {"auto", "always", "never"});
});

}  // namespace graphrt::cpu
