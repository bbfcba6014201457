// The inner loops of amax.
#ifndef GRAPHRT_SRC_ARRAY_DENSE_CPU_SIMD_AMAX_H_
#define GRAPHRT_SRC_ARRAY_DENSE_CPU_SIMD_AMAX_H_

#include <graphrt/runtime/dtype.h>

#include <cstdint>

#include "runtime/isa.h"

namespace graphrt::cpu::simd {

// The running maxima of this many columns stay in L1.
inline constexpr int64_t kAmaxColumns = 2048;

struct AmaxJob {
  struct Axis {
    int64_t extent;
    int64_t stride;
  };
  void* out;  // (outer, inner), with dense rows.
  int64_t out_stride;
  const void* in;
  Axis outer;
  Axis reduced;
  Axis inner;  // At most kAmaxColumns.
};

using AmaxKernel = void (*)(const AmaxJob& job);

template <Isa>
AmaxKernel SelectAmax(DType dtype);

}  // namespace graphrt::cpu::simd

#endif  // GRAPHRT_SRC_ARRAY_DENSE_CPU_SIMD_AMAX_H_
