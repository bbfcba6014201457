// How work reaches a GPU.
//
// All of graphrt's work on a device forms one sequence, whatever streams it is queued on: each
// piece waits for an event, the tail, and then records it anew. That one rule is what lets a freed
// block be reused at once, and a graph's lazily built parts be used from any stream.
#ifndef GRAPHRT_SRC_RUNTIME_CUDA_DEVICE_H_
#define GRAPHRT_SRC_RUNTIME_CUDA_DEVICE_H_

#include <cuda_runtime.h>

#include <functional>

#include "runtime/cuda_backend.h"

namespace graphrt::cuda {

// Throws a memory error or a runtime error.
void Check(cudaError_t status, const char* call);
#define GRT_CUDA(call) ::graphrt::cuda::Check(call, #call)

// For destructors, which cannot throw. A real fault is sticky, and so is reported by the next call.
inline void Ignore(cudaError_t status) noexcept {
  if (status != cudaSuccess) static_cast<void>(cudaGetLastError());
}

// CUDA does not survive a fork: in the child, nothing may call it.
bool Forked() noexcept;

// Makes a device current, and then the caller's again.
class DeviceGuard {
 public:
  explicit DeviceGuard(int device);
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard();

 private:
  int previous_ = 0;
  bool changed_ = false;
};

// The numbers 1 and 2 are also CUDA's own names for the two default streams.
inline cudaStream_t ToCuda(Stream stream) { return reinterpret_cast<cudaStream_t>(stream); }

// Finds the devices. Throws if there is no driver or no GPU.
int Initialise();

// Lets `queue` add work to the current stream, as the next piece of the sequence. It runs under a
// lock, so it must not allocate or block.
void Enqueue(int device, const std::function<void(cudaStream_t)>& queue);

// See Backend.
void OrderAfterTail(int device, Stream consumer);
void Retire(int device, void* context, GRTDeleter deleter) noexcept;

// Blocks until the sequence so far has run.
void Drain(int device);

// Runs the deleters of retired memory that no queued work can still reach. Call it under no lock.
void Reap(int device) noexcept;

}  // namespace graphrt::cuda

#endif  // GRAPHRT_SRC_RUNTIME_CUDA_DEVICE_H_
