// Stands in for CUDA's header, so that the host compiler builds the very sources that nvcc does.
// It has only the part of CUDA that graphrt uses, and is as unhelpful as CUDA is allowed to be:
//
//   streams.cc  runs work only when the host waits for it, and orders nothing that was not ordered
//   memory.cc   gives poisoned memory that the host cannot touch, between guard bytes
//   warps.cc    runs 32 lanes in step at each shuffle, and blocks and lanes in shuffled order
#ifndef GRAPHRT_TESTS_SIMULATOR_CUDA_RUNTIME_H_
#define GRAPHRT_TESTS_SIMULATOR_CUDA_RUNTIME_H_

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the names are CUDA's.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <tuple>
#include <utility>

#define __global__
#define __device__
#define __host__
#define __grid_constant__
#define __launch_bounds__(...)
#define CUDART_VERSION 13000

enum cudaError_t {
  cudaSuccess = 0,
  cudaErrorInvalidValue = 1,
  cudaErrorMemoryAllocation = 2,
  cudaErrorInitializationError = 3,
  cudaErrorInsufficientDriver = 35,
  cudaErrorNoDevice = 100,
  cudaErrorInvalidResourceHandle = 400,
  cudaErrorNotReady = 600,
  cudaErrorLaunchFailure = 719,
};
enum cudaMemcpyKind { cudaMemcpyDefault = 4 };
inline constexpr unsigned cudaEventDefault = 0;
inline constexpr unsigned cudaEventDisableTiming = 2;
inline constexpr unsigned cudaStreamNonBlocking = 1;
inline constexpr unsigned cudaHostAllocPortable = 1;
using cudaStream_t = struct SimulatedStream*;
using cudaEvent_t = struct SimulatedEvent*;

struct dim3 {
  constexpr dim3(unsigned count = 1) : x(count) {}
  unsigned x;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
struct cudaLaunchConfig_t {
  dim3 gridDim;
  dim3 blockDim;
  cudaStream_t stream;
};

// Exported, so that tests can play the part of another CUDA library.
#pragma GCC visibility push(default)
extern "C" {
cudaError_t cudaDriverGetVersion(int* version);
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDevice(int* device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaDeviceSynchronize();
cudaError_t cudaGetLastError();
const char* cudaGetErrorString(cudaError_t status);
cudaError_t cudaMalloc(void** data, size_t bytes);
cudaError_t cudaFree(void* data);
cudaError_t cudaMemGetInfo(size_t* free, size_t* total);
cudaError_t cudaHostAlloc(void** data, size_t bytes, unsigned flags);
cudaError_t cudaFreeHost(void* data);
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventQuery(cudaEvent_t event);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end);

// How many times the host has waited for the device.
int64_t SimulatorWaits();
}
#pragma GCC visibility pop

// Only one lane runs at a time, so these can be plain variables and operations.
extern dim3 threadIdx;
extern dim3 blockIdx;

namespace simulator {
cudaError_t Submit(cudaStream_t stream, std::function<void()> work);
void RunGrid(unsigned blocks, unsigned threads, const std::function<void()>& thread);
uint64_t Shuffle(unsigned mask, uint64_t bits, unsigned source_lane);

template <class T>
T ShuffleValue(unsigned mask, T value, unsigned source_lane) {
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = Shuffle(mask, bits, source_lane);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}
}  // namespace simulator

template <class... Params, class... Args>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Params...),
                               Args&&... args) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): some parameters are pointers.
  static_assert((sizeof(Params) + ...) <= 4096 && (std::is_trivially_copyable_v<Params> && ...));
  if (config->gridDim.x == 0 || config->blockDim.x % 32 != 0) return cudaErrorInvalidValue;
  return simulator::Submit(
      config->stream, [=, shape = *config, params = std::tuple<Params...>(args...)] {
        simulator::RunGrid(shape.gridDim.x, shape.blockDim.x, [&] { std::apply(kernel, params); });
      });
}

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
  return simulator::ShuffleValue(mask, value, threadIdx.x % 32 / width * width + source % width);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int distance) {
  return simulator::ShuffleValue(mask, value, (threadIdx.x % 32) ^ distance);
}

inline int __ffs(int value) { return __builtin_ffs(value); }

template <class T>
  requires std::is_integral_v<T>
T atomicAdd(T* at, T value) {
  return std::exchange(*at, *at + value);
}

template <class T>
  requires std::is_integral_v<T>
T atomicMax(T* at, T value) {
  return std::exchange(*at, *at < value ? value : *at);
}

template <class T>
  requires std::is_integral_v<T>
T atomicMin(T* at, T value) {
  return std::exchange(*at, value < *at ? value : *at);
}

template <class T>
  requires std::is_integral_v<T>
T atomicCAS(T* at, T expected, T value) {
  return std::exchange(*at, *at == expected ? value : *at);
}

using std::exp;
using std::fma;
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

#endif  // GRAPHRT_TESTS_SIMULATOR_CUDA_RUNTIME_H_
