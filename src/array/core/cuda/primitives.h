// Sorts and scans. On a GPU they are CUB's; the simulator has its own.
#ifndef GRAPHRT_SRC_ARRAY_CORE_CUDA_PRIMITIVES_H_
#define GRAPHRT_SRC_ARRAY_CORE_CUDA_PRIMITIVES_H_

#include <graphrt/runtime/ndarray.h>

namespace graphrt::cuda {

// All arrays are contiguous and not empty.

// Of int64, wrapping. `out` may be `in`.
void InclusiveSum(const NDArray& out, const NDArray& in);

// Stable, by the low `bits` bits of 64-bit keys. The values are int32 or int64.
void SortPairs(const NDArray& sorted_keys, const NDArray& sorted_values, const NDArray& keys,
               const NDArray& values, int bits);

}  // namespace graphrt::cuda

#endif  // GRAPHRT_SRC_ARRAY_CORE_CUDA_PRIMITIVES_H_
