// Keeping alive the memory that a CUDA graph uses.
#ifndef GRAPHRT_SRC_RUNTIME_CUDA_CAPTURE_H_
#define GRAPHRT_SRC_RUNTIME_CUDA_CAPTURE_H_

#include <memory>
#include <vector>

#include "runtime/cuda/device.h"

namespace graphrt::cuda {

struct Capture {
  // The stream's device must be current.
  static Capture Of(cudaStream_t stream);

  // Until the graph, and every executable made from it, is destroyed and has finished running.
  void Hold(const NDArray& array);

  uint64_t id = 0;  // 0 if the stream is not being captured.
  cudaGraph_t graph = nullptr;
  std::shared_ptr<std::vector<NDArray>> held = {};
};

// Lets go of what destroyed graphs held.
void ReleaseUncaptured() noexcept;

}  // namespace graphrt::cuda

#endif  // GRAPHRT_SRC_RUNTIME_CUDA_CAPTURE_H_
