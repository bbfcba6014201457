#include "array/message/cpu/order/tiles.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "array/message/cpu/order/plans.h"

namespace graphrt::cpu {
namespace {

using simd::kTileColumns;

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
  band.tile_starts.assign(simd::TileCount(csr.num_cols) + 1, 0);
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

const Tiles& TilesOf(const Csr& csr) {
  return csr.cache->Get<Plans>().tiles.Get([&] { return BuildTiles(csr); });
}

const NDArray& PackedWeights(const Tiles& tiles, const StoredWeights& stored) {
  return stored.cache->Get<Plans>().packed_weights.Get([&] {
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

}  // namespace graphrt::cpu
