#include <architectures.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "runtime/cuda/device.h"

namespace graphrt::cuda {
namespace {

int device_count = 0;
std::atomic<bool> forked{false};

// The driver's functions, which cudart looks up, so that nothing links to the driver.
int (*get_context)(void**) = nullptr;
int (*set_context)(void*) = nullptr;

template <class Function>
void FindInDriver(const char* name, Function*& function) {
  void* found = nullptr;
#if CUDART_VERSION >= 12050
  GRT_CUDA(cudaGetDriverEntryPointByVersion(name, &found, 12000, cudaEnableDefault, nullptr));
#else
  GRT_CUDA(cudaGetDriverEntryPoint(name, &found, cudaEnableDefault, nullptr));
#endif
  if (!found) Fail(ErrorKind::kRuntime, "the NVIDIA driver lacks ", name);
  function = reinterpret_cast<Function*>(found);
}

struct Memory {
  explicit Memory(int /*device*/) {}
  std::atomic<uint64_t> total{0};
};

}  // namespace

void Check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  Ignore(status);
  Fail(status == cudaErrorMemoryAllocation ? ErrorKind::kMemory : ErrorKind::kRuntime,
       "CUDA error in ", call, ": ", cudaGetErrorString(status));
}

bool Forked() noexcept { return forked.load(std::memory_order_relaxed); }

DeviceGuard::DeviceGuard(int device) noexcept {
  int current = -1;
  if (get_context(&previous_) == 0 && previous_) Ignore(cudaGetDevice(&current));
  changed_ = current != device;
  if (changed_) Ignore(cudaSetDevice(device));
}

DeviceGuard::~DeviceGuard() {
  if (changed_) set_context(previous_);
}

int Initialise() {
  int driver = 0;
  GRT_CUDA(cudaDriverGetVersion(&driver));
  if (driver == 0) Fail(ErrorKind::kRuntime, "no NVIDIA driver is installed");
  const cudaError_t status = cudaGetDeviceCount(&device_count);
  Ignore(status);
  if (status == cudaErrorInsufficientDriver) {
    Fail(ErrorKind::kRuntime, "the NVIDIA driver supports CUDA ", driver / 1000, ".",
         driver % 1000 / 10, ", but graphrt was built with CUDA ", CUDART_VERSION / 1000);
  }
  if (status == cudaErrorNoDevice || (status == cudaSuccess && device_count == 0)) {
    Fail(ErrorKind::kRuntime, "the NVIDIA driver finds no GPU");
  }
  if (status == cudaErrorInitializationError) {
    Fail(ErrorKind::kRuntime,
         "CUDA cannot start; if this process was forked from one that had used it, start it with "
         "'spawn'");
  }
  Check(status, "cudaGetDeviceCount");
  FindInDriver("cuCtxGetCurrent", get_context);
  FindInDriver("cuCtxSetCurrent", set_context);
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
  return device_count;
}

int NumDevices() { return device_count; }

// Machine code runs on later GPUs of its own major version, and PTX on every later one. The lists
// come from cmake/cuda.cmake, with 900 for sm_90.
std::string WhyUnserved(int device) {
  int major = 0;
  int minor = 0;
  GRT_CUDA(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device));
  GRT_CUDA(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device));
  const int own = major * 100 + minor * 10;
  std::string built;
  for (const int code : std::vector<int>{GRT_MACHINE_CODE}) {
    if (code <= own && code / 100 == major) return {};
    built += Cat(", sm_", code / 10);
  }
  for (const int code : std::vector<int>{GRT_PTX}) {
    if (code <= own) return {};
    built += Cat(", any GPU from sm_", code / 10, " on");
  }
  return Cat("it is an sm_", own / 10, " GPU, and this build has code for", built.substr(1),
             "; build graphrt with CUDAARCHS=", own / 10);
}

uint64_t TotalMemory(int device) {
  std::atomic<uint64_t>& known = OfDevice<Memory>(device).total;
  if (known == 0) {
    const DeviceGuard guard(device);
    const OutsideCapture outside;
    size_t free = 0;
    size_t total = 0;
    GRT_CUDA(cudaMemGetInfo(&free, &total));
    known = total;
  }
  return known;
}

}  // namespace graphrt::cuda
