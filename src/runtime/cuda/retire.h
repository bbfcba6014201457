// Freeing memory that is not ours, once no queued work can reach it.
#ifndef GRAPHRT_SRC_RUNTIME_CUDA_RETIRE_H_
#define GRAPHRT_SRC_RUNTIME_CUDA_RETIRE_H_

#include "runtime/cuda/device.h"

namespace graphrt::cuda {

// Runs the deleter now, or from a later Reap. If much is already waiting for the same stream, it
// first waits for the oldest, so that a loop that never synchronises holds bounded memory.
void Retire(int device, ByteRange range, void* context, GRTDeleter deleter) noexcept;

// The same for a reference to an array, which may be in host memory.
void KeepWhileInUse(int device, const NDArray& array);

// Runs the deleters whose turn has come. Call it under no lock.
void Reap(int device) noexcept;

}  // namespace graphrt::cuda

#endif  // GRAPHRT_SRC_RUNTIME_CUDA_RETIRE_H_
