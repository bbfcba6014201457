// Strategy::kSlicedTiles.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CPU_TILED_SPMM_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CPU_TILED_SPMM_H_

#include "array/message/cpu/order/tiles.h"
#include "array/message/cpu/results.h"

namespace graphrt::cpu {

// For a message of `x` alone, or of `x` times one weight under sum or mean; with no arg.
void TiledSpmm(const Tiles& tiles, const kernel::Spmm& args, const RowResults& results);

}  // namespace graphrt::cpu

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CPU_TILED_SPMM_H_
