#include <atomic>

#include "runtime/cuda/capture.h"

namespace graphrt::cuda {
namespace {

struct Holding {
  std::shared_ptr<std::vector<NDArray>> arrays;
  Holding* next = nullptr;
};
std::atomic<Holding*> dropped{nullptr};

// CUDA calls it on a thread of its own, which must not call CUDA, as a deleter might.
void Drop(void* context) {
  auto* holding = static_cast<Holding*>(context);
  holding->next = dropped;
  while (!dropped.compare_exchange_weak(holding->next, holding)) {
  }
}

}  // namespace

Capture Capture::Of(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  unsigned long long id = 0;  // NOLINT(google-runtime-int): CUDA's type.
  cudaGraph_t graph = nullptr;
  GRT_CUDA(cudaStreamGetCaptureInfo(stream, &status, &id, &graph));
  if (status == cudaStreamCaptureStatusNone) return {};
  if (status != cudaStreamCaptureStatusActive)
    Fail(ErrorKind::kRuntime, "the stream's capture into a CUDA graph has already failed");
  return {id + 1, graph};
}

void Capture::Hold(const NDArray& array) {
  if (!held) {
    auto arrays = std::make_shared<std::vector<NDArray>>();
    auto holding = std::make_unique<Holding>(Holding{arrays});
    cudaUserObject_t object = nullptr;
    GRT_CUDA(cudaUserObjectCreate(&object, holding.get(), Drop, 1, cudaUserObjectNoDestructorSync));
    static_cast<void>(holding.release());
    const cudaError_t status = cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove);
    if (status != cudaSuccess) Ignore(cudaUserObjectRelease(object, 1));
    Check(status, "cudaGraphRetainUserObject");
    held = std::move(arrays);
  }
  held->push_back(array);
}

void ReleaseUncaptured() noexcept {
  if (!dropped.load(std::memory_order_relaxed)) return;
  for (Holding* holding = dropped.exchange(nullptr); holding;)
    delete std::exchange(holding, holding->next);
}

}  // namespace graphrt::cuda
