// The inner loops of the tiled spmm. See cpu/order/tiles.h.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CPU_SIMD_TILES_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CPU_SIMD_TILES_H_

#include <cstdint>

#include "array/message/cpu/simd/reduce.h"

namespace graphrt::cpu::simd {

// Features are taken a slice at a time, so that a tile of them is a megabyte: about one L2.
inline constexpr int64_t kSliceBytes = 128;
inline constexpr int64_t kTileColumns = 8192;

[[gnu::always_inline]] constexpr int64_t TileCount(int64_t columns) {
  return (columns + kTileColumns - 1) / kTileColumns;
}

// The kernel reads this many segments and columns past the last.
inline constexpr int64_t kTileLookahead = 16;

// The edges of one row in one tile.
struct Segment {
  uint32_t start;  // In the canonical order, from the band's first edge.
  uint16_t row;
  uint16_t length;
};

struct TileJob {
  const Segment* segments;
  int64_t count;
  const uint16_t* columns;
  const char* tile;  // Packed slices.
  const char*
      weights;  // Of the features' type. From the band's first edge, or if packed, the tile's.
  bool packed_weights;
  void* acc;  // A slice for each row of the band, in the type of accumulation.
};

struct TileKernels {
  // Copies a slice from each of `count` rows, in a layout that only `reduce` knows.
  void (*pack)(char* to, const char* from, int64_t stride, int64_t count);

  // Returns the number of edges.
  int64_t (*reduce)(const TileJob& job);
};

// The mode is kSum, kMax, kMin or kWeighted.
template <Isa>
TileKernels SelectTileKernels(DType dtype, ReduceMode mode);

// As `reduce`, but `tile` is whole rows `stride` bytes apart, `acc` has whole rows too, and there
// are `heads` weights for each edge, in the type of accumulation.
using HeadsKernel = int64_t (*)(const TileJob& job, int64_t stride, int64_t heads);

// Null unless a row is whole blocks of 8 vectors, and a block is whole heads.
template <Isa>
HeadsKernel SelectHeadsKernel(DType dtype, int64_t heads, int64_t depth);

}  // namespace graphrt::cpu::simd

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CPU_SIMD_TILES_H_
