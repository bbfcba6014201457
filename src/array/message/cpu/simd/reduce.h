// Gathers rows and reduces them in registers: the inner loop of spmm and of attention.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CPU_SIMD_REDUCE_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CPU_SIMD_REDUCE_H_

#include <graphrt/array/segment.h>

#include <cstdint>

#include "array/message/cpu/simd/edgewise.h"
#include "runtime/isa.h"

namespace graphrt::cpu::simd {

enum class ReduceMode : uint8_t {
  kSum,
  kMax,
  kMin,
  kWeighted,  // The sum of x times one weight per edge.
  kPerHead,   // The same with one weight per edge and head.
  kGated,     // The sum of the per-head weights, times `slope` wherever x + own is not positive.
};

// A row of results, in the type of accumulation, that may hold those of earlier edges.
struct Carried {
  char* row;
  bool resumes;
};

// Strides are in bytes. Weights are in the type of accumulation.
struct ReduceJob {
  const int64_t* offsets;  // rows + 1 of them. `indices` and `weights` start at edge offsets[0].
  int64_t rows;
  const int32_t* indices;
  int64_t readable;  // Indices that may be read, to prefetch past the last row.
  const char* x;
  int64_t x_stride;
  const void* weights = nullptr;
  int64_t heads = 1;
  IndexedRows out;                 // One for each row.
  bool wide_out;                   // Whether `out` has the type of accumulation, or that of `x`.
  Reducer finish = Reducer::kSum;  // For FinishRow.
  IndexedRows own = {};            // Likewise, of the type of `x`.
  double slope = 0;
  const Carried* carried = nullptr;  // One for each row, in place of `out`.
  bool cached = false;  // Whether all of `x` fits in a core's cache, so that prefetching is waste.
};

// As many columns as fit in registers, and the kernel that reduces them.
struct ColumnBlock {
  static constexpr int kMaxVectors = 16;
  void (*kernel)(const ReduceJob& job, const ColumnBlock& block);
  int64_t column[kMaxVectors];  // Where each vector starts. The last ones may overlap or repeat.
  int64_t head[kMaxVectors];
};

// Plans block `index` of rows of `heads` times `depth` elements, and returns how many there are.
template <Isa>
int64_t PlanReduce(DType dtype, ReduceMode mode, int64_t heads, int64_t depth, int64_t index,
                   ColumnBlock& block);

// Max or min of whole rows of `width`, times one weight per edge if the job has any. Unless it is
// null, `positions` gets `width` for each row: which of its edges won, as Fold counts them.
using ExtremesKernel = void (*)(const ReduceJob& job, int64_t width, int32_t* positions);
template <Isa>
ExtremesKernel SelectExtremes(DType dtype, bool max, bool with_positions, int64_t width);

}  // namespace graphrt::cpu::simd

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CPU_SIMD_REDUCE_H_
