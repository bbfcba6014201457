// A second order in which to visit a Csr's edges, for graphs dense enough to reuse what they
// gather.
//
// Columns are cut into tiles, and rows into bands. A band's edges are visited tile by tile, so that
// the tile's features stay in cache while every row of the band reads them. A row's edges are still
// met in the canonical order, its sum is carried from tile to tile, and a hub's chunk counts as a
// row: the bits are those of the plain order.
#ifndef GRAPHRT_SRC_ARRAY_CPU_TILES_H_
#define GRAPHRT_SRC_ARRAY_CPU_TILES_H_

#include <cstdint>
#include <span>
#include <vector>

#include "array/cpu/simd/tiles.h"
#include "array/cpu/spans.h"
#include "array/message_kernels.h"

namespace graphrt::cpu {

class RowResults;

// Some consecutive spans. Their rows are numbered from 0, one span after another.
struct Band {
  std::span<const Span> spans;
  std::vector<int32_t> rows;            // Each one's row in the Csr.
  std::vector<simd::Segment> segments;  // By tile and then by row, and some spare ones to prefetch.
  std::vector<int64_t> tile_starts;     // Into `segments`, and the end.

  int64_t first_edge() const { return spans.front().first_edge(); }
  std::span<const simd::Segment> UsedSegments() const {
    return {segments.data(), segments.data() + tile_starts.back()};
  }

  // Calls visit(tile, its segments, their number, its first edge), which returns its edge count.
  template <class Visit>
  void ForEachTile(const Visit& visit) const {
    int64_t edge = first_edge();
    for (size_t tile = 0; tile + 1 < tile_starts.size(); ++tile) {
      edge += visit(tile, &segments[tile_starts[tile]], tile_starts[tile + 1] - tile_starts[tile],
                    edge);
    }
  }
};

struct Tiles {
  std::vector<Band> bands;
  int64_t most_rows = 0;  // In any band.
  int64_t most_edges = 0;
  Buffer<uint16_t> columns;  // Within their tile. A band's take its range of edges, in its order.
};

// The tiles, if they would speed up gathering rows of `row_bytes`; otherwise null. Unless the
// caller expects reuse, the first call that could use them leaves them unbuilt.
const Tiles* TilesFor(const Csr& csr, int64_t row_bytes, bool expect_reuse = false);

// The same for gathering whole rows of `x`. A tile of those is too much for L2, but fits the last
// cache and the TLB.
const Tiles* WholeRowTilesFor(const Csr& csr, const NDArray& x);

// Stored weights, one per edge, in the order of the tiles. Built on first use.
const NDArray& PackedWeights(const Tiles& tiles, const StoredWeights& stored);

// For a message of `x` alone, or of `x` times one weight under sum or mean; with no arg.
void TiledSpmm(const Tiles& tiles, const kernel::Spmm& args, const RowResults& results);

}  // namespace graphrt::cpu

#endif  // GRAPHRT_SRC_ARRAY_CPU_TILES_H_
