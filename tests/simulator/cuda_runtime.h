// Stands in for CUDA's header, so that the host compiler builds the very sources that nvcc does.
// It has only the part of CUDA that graphrt uses, and is as unhelpful as CUDA is allowed to be:
//
//   devices.cc  has two GPUs, and notes on which of them a context was started
//   streams.cc  runs work only when the host waits for it, and orders nothing that was not ordered
//   capture.cc  captures work into graphs, and fails the calls that a capture forbids
//   memory.cc   gives poisoned memory that the host cannot touch, between guard bytes
//   blocks.cc   runs each thread alone up to its next shuffle or barrier, in shuffled order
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
#define __shared__ static  // One block runs at a time.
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
  cudaErrorStreamCaptureUnsupported = 900,
  cudaErrorStreamCaptureInvalidated = 901,
};
enum cudaMemcpyKind { cudaMemcpyDefault = 4 };
enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeHost, cudaMemoryTypeDevice };
enum cudaDeviceAttr { cudaDevAttrComputeCapabilityMajor, cudaDevAttrComputeCapabilityMinor };
enum cudaStreamCaptureMode { cudaStreamCaptureModeGlobal = 0, cudaStreamCaptureModeRelaxed = 2 };
enum cudaStreamCaptureStatus {
  cudaStreamCaptureStatusNone,
  cudaStreamCaptureStatusActive,
  cudaStreamCaptureStatusInvalidated,
};
inline constexpr unsigned cudaEnableDefault = 0;
inline constexpr unsigned cudaUserObjectNoDestructorSync = 1;
inline constexpr unsigned cudaGraphUserObjectMove = 1;
inline constexpr unsigned cudaEventDefault = 0;
inline constexpr unsigned cudaEventDisableTiming = 2;
inline constexpr unsigned cudaStreamNonBlocking = 1;
inline constexpr unsigned cudaHostAllocPortable = 1;
using cudaStream_t = struct SimulatedStream*;
using cudaEvent_t = struct SimulatedEvent*;
using cudaGraph_t = struct SimulatedGraph*;
using cudaUserObject_t = struct SimulatedUserObject*;

struct cudaPointerAttributes {
  cudaMemoryType type;
  int device;
  const void* devicePointer;
};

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
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device);
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
                                             uint64_t flags, void* status);
cudaError_t cudaDeviceSynchronize();
cudaError_t cudaGetLastError();
const char* cudaGetErrorString(cudaError_t status);
cudaError_t cudaMalloc(void** data, size_t bytes);
cudaError_t cudaFree(void* data);
cudaError_t cudaMemGetInfo(size_t* free, size_t* total);
cudaError_t cudaHostAlloc(void** data, size_t bytes, unsigned flags);
cudaError_t cudaFreeHost(void* data);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* data);
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
// NOLINTBEGIN(google-runtime-int)
cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id);
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t* graph);
// NOLINTEND(google-runtime-int)
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventQuery(cudaEvent_t event);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end);
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode);
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph);
cudaError_t cudaGraphLaunch(cudaGraph_t graph, cudaStream_t stream);  // It needs no instantiating.
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
cudaError_t cudaUserObjectCreate(cudaUserObject_t* object, void* context, void (*destroy)(void*),
                                 unsigned count, unsigned flags);
cudaError_t cudaUserObjectRelease(cudaUserObject_t object, unsigned count);
cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count,
                                      unsigned flags);

// How many so far: "launches" (of kernels, copies and fills), "waits" (by the host, for any),
// "mallocs", "events" (calls that take one), or "contexts" (a bit for each device that has one).
int64_t SimulatorCount(const char* what);

// Until it is opened, the stream's later work does not run, and a thread that waits for it blocks.
void SimulatorCloseGate(cudaStream_t stream);
void SimulatorOpenGate();
}
#pragma GCC visibility pop

// Only one lane runs at a time, so these can be plain variables and operations.
extern dim3 threadIdx;
extern dim3 blockIdx;

namespace simulator {
cudaError_t Submit(cudaStream_t stream, std::function<void()> work);
void RunGrid(unsigned blocks, unsigned threads, const std::function<void()>& thread);
uint64_t Shuffle(unsigned mask, uint64_t bits, unsigned source_lane);
unsigned Ballot(unsigned mask, bool yes);
void Barrier();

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
  if (config->gridDim.x == 0 || config->blockDim.x % 32 != 0 || config->blockDim.x > 256)
    return cudaErrorInvalidValue;
  return simulator::Submit(
      config->stream, [=, shape = *config, params = std::tuple<Params...>(args...)] {
        simulator::RunGrid(shape.gridDim.x, shape.blockDim.x, [&] { std::apply(kernel, params); });
      });
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int distance) {
  return simulator::ShuffleValue(mask, value, (threadIdx.x % 32) ^ distance);
}

inline unsigned __ballot_sync(unsigned mask, bool yes) { return simulator::Ballot(mask, yes); }
inline int __any_sync(unsigned mask, bool yes) { return simulator::Ballot(mask, yes) != 0 ? 1 : 0; }
inline void __syncwarp() { simulator::Ballot(~0U, false); }
inline void __syncthreads() { simulator::Barrier(); }
inline int __popc(unsigned value) { return __builtin_popcount(value); }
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
using std::sqrt;
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

#endif  // GRAPHRT_TESTS_SIMULATOR_CUDA_RUNTIME_H_
