// A second order in which to visit a Csr's edges, for graphs dense enough to reuse what they
// gather.
//
// Columns are cut into tiles, and rows into bands. A band's edges are visited tile by tile, so that
// the tile's features stay in cache while every row of the band reads them. A row's edges are still
// met in the canonical order, its sum is carried from tile to tile, and a hub's chunk counts as a
// row: the bits are those of the plain order.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CPU_ORDER_TILES_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CPU_ORDER_TILES_H_

#include <cstdint>
#include <span>
#include <vector>

#include "array/message/cpu/order/spans.h"
#include "array/message/cpu/simd/tiles.h"
#include "array/message/spmm.h"

namespace graphrt::cpu {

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

// Built on first use, and kept with the Csr, which has edges.
const Tiles& TilesOf(const Csr& csr);

// Stored weights, one per edge, in the order of the tiles. Built on first use.
const NDArray& PackedWeights(const Tiles& tiles, const StoredWeights& stored);

}  // namespace graphrt::cpu

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CPU_ORDER_TILES_H_
