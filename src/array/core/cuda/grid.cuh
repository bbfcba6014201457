// Launching kernels, and what the simplest of them share.
#ifndef GRAPHRT_SRC_ARRAY_CORE_CUDA_GRID_CUH_
#define GRAPHRT_SRC_ARRAY_CORE_CUDA_GRID_CUH_

#include <bit>
#include <cstdint>

#include "array/core/checks.h"
#include "array/core/cuda/tuning.h"
#include "array/core/dispatch.h"
#include "array/core/id_view.h"
#include "runtime/cuda/kernel_table.h"
#include "runtime/cuda/queue.h"

namespace graphrt::cuda {

inline constexpr int kWarp = 32;
inline constexpr unsigned kWholeWarp = ~0U;

// Holds a kernel to some registers a thread, and so to as many blocks at once as that allows.
#define GRT_REGISTERS(most) __launch_bounds__(kBlock, 65536 / (most) / kBlock)

// CUDA's atomics are declared for these, which int64_t is not.
using Signed = long long;             // NOLINT(google-runtime-int)
using Unsigned = unsigned long long;  // NOLINT(google-runtime-int)

// Queues `threads` threads, rounded up to whole blocks, on a device.
template <class... Params, class... Args>
void Queue(Device device, int64_t threads, void (*kernel)(Params...), const Args&... args) {
  if (threads == 0) return;
  const int64_t blocks = (threads + kBlock - 1) / kBlock;
  if (blocks > INT32_MAX)
    Fail(ErrorKind::kValue, threads, " threads are more than one CUDA grid holds");
  Enqueue(device.device_id, [&](cudaStream_t stream) {
    cudaLaunchConfig_t config{};
    config.gridDim = dim3(static_cast<unsigned>(blocks));
    config.blockDim = dim3(kBlock);
    config.stream = stream;
    GRT_CUDA(cudaLaunchKernelEx(&config, kernel, args...));
  });
}

// The same, on the device that holds `on`.
template <class... Params, class... Args>
void Queue(const NDArray& on, int64_t threads, void (*kernel)(Params...), const Args&... args) {
  Queue(on.device(), threads, kernel, args...);
}

__device__ inline int64_t ThreadId() { return int64_t{blockIdx.x} * kBlock + threadIdx.x; }

template <class T>
__host__ __device__ T Least(T a, T b) {
  return b < a ? b : a;
}

template <class T>
__host__ __device__ T Greatest(T a, T b) {
  return a < b ? b : a;
}

// Kernels that end in an atomic use no more threads than fill a large GPU.
inline constexpr int64_t kMostThreads = 1 << 18;

// Every lane of the warp calls it.
__device__ inline void RaiseTo(Signed* bound, Signed value) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2)
    value = Greatest(value, __shfl_xor_sync(kWholeWarp, value, distance));
  if (threadIdx.x % kWarp == 0) atomicMax(bound, value);
}

inline int BitWidth(uint64_t value) { return static_cast<int>(std::bit_width(value)); }

struct Quotient {
  int64_t whole;
  int64_t rest;
};

// Of non-negative numbers. A 64-bit division is several times as long as a 32-bit one.
__device__ inline Quotient Divide(int64_t a, int64_t b) {
  const int64_t whole =
      (a | b) >> 32 == 0 ? static_cast<uint32_t>(a) / static_cast<uint32_t>(b) : a / b;
  return {whole, a - whole * b};
}

// Calls `body` with an unsigned type of the largest size, up to 16 bytes, that divides `bits`: an
// or of sizes, strides and addresses.
template <class Body>
void DispatchUnit(uint64_t bits, const Body& body) {
  if (bits % 16 == 0) return body(Tag<uint4>());
  if (bits % 8 == 0) return body(Tag<uint64_t>());
  if (bits % 4 == 0) return body(Tag<uint32_t>());
  bits % 2 == 0 ? body(Tag<uint16_t>()) : body(Tag<uint8_t>());
}

inline uint64_t Address(const NDArray& a) { return reinterpret_cast<uintptr_t>(a.raw_data()); }

// Of a contiguous array that is not empty.
inline void FillBytes(const NDArray& a, int byte) {
  Enqueue(a.device().device_id, [&](cudaStream_t stream) {
    GRT_CUDA(cudaMemsetAsync(Data<void>(a), byte, a.size() * a.dtype().size(), stream));
  });
}

// Uninitialised. It may be dropped as soon as its last use is queued.
inline NDArray Scratch(const NDArray& beside, const Shape& shape, DType dtype) {
  return NDArray::Empty(shape, dtype, beside.device());
}

}  // namespace graphrt::cuda

#endif  // GRAPHRT_SRC_ARRAY_CORE_CUDA_GRID_CUH_
