// Arithmetic on a batch of edges, between gathered rows and a dense buffer that stays in cache.
// Buffers have the type of accumulation, and overlap no input.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CPU_SIMD_EDGEWISE_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CPU_SIMD_EDGEWISE_H_

#include <graphrt/array/segment.h>

#include <cstdint>

#include "runtime/isa.h"

namespace graphrt::cpu::simd {

// Edge i's row starts at base + index[i] * stride.
struct IndexedRows {
  char* base = nullptr;
  int64_t stride = 0;
  const int64_t* index = nullptr;
  int64_t prefetch = 0;  // How many bytes of a later row to ask for; 0 for rows that are at hand.
  bool repeats = false;  // Whether neighbours often share a row, which is then asked for once.
};

// Each edge gives `runs` runs, whose operands start at these elements of their rows.
struct PairJob {
  IndexedRows lhs;
  IndexedRows rhs;
  int64_t count;
  int64_t readable;  // Entries of each index that may be read, to prefetch past the last edge.
  int64_t runs;
  const int64_t* lhs_start;
  const int64_t* rhs_start;
  int64_t length;
  void* out;
  const void* attn = nullptr;  // Laid out as a row of `lhs`.
  double slope = 0;
};
using PairKernel = void (*)(const PairJob& job);

// out[edge][run][i] = op(lhs[i], rhs[i]), where an operand may instead repeat its first element.
template <Isa>
PairKernel SelectCombine(DType dtype, MessageOp op, bool lhs_repeats, bool rhs_repeats,
                         int64_t length);

// out[edge][run] = lhs . rhs; or with `activated`, attn . leaky_relu(lhs + rhs).
template <Isa>
PairKernel SelectDot(DType dtype, bool activated, int64_t length, int64_t runs);

// Rounds each row of a buffer into its place.
using StoreKernel = void (*)(const IndexedRows& to, const void* buffer, int64_t count,
                             int64_t width);
template <Isa>
StoreKernel SelectStore(DType dtype, int64_t width);

// Reduces `count` rows of a buffer into `acc`, which holds the `done` rows before them. With
// `position`, also records which row each extreme came from: the first of a tie, or the first NaN.
using FoldKernel = void (*)(void* acc, int32_t* position, const void* buffer, int32_t done,
                            int32_t count, int64_t width);
template <Isa>
FoldKernel SelectFold(DType wide, Reducer reduce, bool with_position);

// The softmax of each column of each row's scores, in place. `offsets` are as in ReduceJob, and
// `stats` as in RowSoftmax. Null for a width that fills too little of a vector.
using SoftmaxKernel = void (*)(const int64_t* offsets, int64_t rows, int64_t width, void* scores,
                               void* stats);
template <Isa>
SoftmaxKernel SelectSoftmax(DType wide, int64_t width);

// In place, for arguments of at most 0, -inf and NaN among them. Subnormal results become 0.
using ExpKernel = void (*)(void* buffer, int64_t count);
template <Isa>
ExpKernel SelectExp(DType wide);

}  // namespace graphrt::cpu::simd

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CPU_SIMD_EDGEWISE_H_
