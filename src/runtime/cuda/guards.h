// For tests: with GRAPHRT_CUDA_GUARDS set, a write just outside an array is an error.
#ifndef GRAPHRT_SRC_RUNTIME_CUDA_GUARDS_H_
#define GRAPHRT_SRC_RUNTIME_CUDA_GUARDS_H_

#include "runtime/cuda/device.h"

namespace graphrt::cuda {

// The bytes to leave on either side of an array; 0 unless guards are on.
uint64_t GuardBytes();

// `used` lies within `block`, and all the rest is its guards. These queue work.
void PaintGuards(int device, ByteRange block, ByteRange used);
void InspectGuards(int device, ByteRange block, ByteRange used);

// Throws a runtime error if an inspection that has run found damage.
void ReportGuards(int device);

}  // namespace graphrt::cuda

#endif  // GRAPHRT_SRC_RUNTIME_CUDA_GUARDS_H_
