// The GPUs, and calling CUDA safely.
#ifndef GRAPHRT_SRC_RUNTIME_CUDA_DEVICE_H_
#define GRAPHRT_SRC_RUNTIME_CUDA_DEVICE_H_

#include <cuda_runtime.h>

#include <string>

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

// Makes a device current, and then puts back the thread's context. A thread that had none is left
// with none: restoring "device 0" would start a context there, which takes hundreds of megabytes.
// If the device cannot be made current, the call that follows reports it.
class DeviceGuard {
 public:
  explicit DeviceGuard(int device) noexcept;
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard();

 private:
  void* previous_ = nullptr;
  bool changed_ = false;
};

// While any stream is being captured, CUDA forbids allocations and queries, even unrelated ones.
// This allows them on the calling thread.
class OutsideCapture {
 public:
  OutsideCapture() noexcept { Ignore(cudaThreadExchangeStreamCaptureMode(&mode_)); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture() { Ignore(cudaThreadExchangeStreamCaptureMode(&mode_)); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

// The numbers 1 and 2 are also CUDA's own names for the two default streams.
inline cudaStream_t ToCuda(Stream stream) { return reinterpret_cast<cudaStream_t>(stream); }

// Finds the devices, and gives their number. Throws if there is no driver or no GPU.
int Initialise();
int NumDevices();

// Why this build has no kernels for a device; empty if it has.
std::string WhyUnserved(int device);

// In bytes.
uint64_t TotalMemory(int device);

// One T for each device, made from its number. They are never destroyed, since deleters may run
// during exit.
template <class T>
T& OfDevice(int device) {
  static T* const* const kAll = [] {
    T** all = new T*[NumDevices()];
    for (int i = 0; i < NumDevices(); ++i) all[i] = new T(i);
    return all;
  }();
  return *kAll[device];
}

}  // namespace graphrt::cuda

#endif  // GRAPHRT_SRC_RUNTIME_CUDA_DEVICE_H_
