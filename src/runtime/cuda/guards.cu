#include <cstdlib>

#include "runtime/cuda/guards.h"
#include "runtime/cuda/queue.h"

namespace graphrt::cuda {
namespace {

// Read as a float it is huge or NaN, and as an id negative, so a stray read shows too.
constexpr unsigned char kPaint = 0xfe;
constexpr unsigned kThreads = 32;

// Guards are inspected this far from the array.
constexpr uint64_t kInspected = 1024;

// The size of an array whose guards were damaged, in memory that both sides can reach.
struct Damage {
  explicit Damage(int /*device*/) {}
  std::once_flag made;
  uint64_t* bytes = nullptr;
};

__global__ void Inspect(ByteRange block, ByteRange used, uint64_t* damage) {
  for (uint64_t distance = threadIdx.x; distance < kInspected; distance += kThreads) {
    for (int side = 0; side < 2; ++side) {
      const uintptr_t at = side == 0 ? used.begin - 1 - distance : used.end + distance;
      if (at >= block.begin && at < block.end && *reinterpret_cast<unsigned char*>(at) != kPaint)
        *damage = used.end - used.begin;
    }
  }
}

}  // namespace

uint64_t GuardBytes() {
  static const bool kOn = std::getenv("GRAPHRT_CUDA_GUARDS") != nullptr;
  return kOn ? kAlignment : 0;
}

void PaintGuards(int device, ByteRange block, ByteRange used) {
  Enqueue(device, [&](cudaStream_t stream) {
    for (const ByteRange side :
         {ByteRange{block.begin, used.begin}, ByteRange{used.end, block.end}}) {
      GRT_CUDA(cudaMemsetAsync(reinterpret_cast<void*>(side.begin), kPaint, side.end - side.begin,
                               stream));
    }
  });
}

void InspectGuards(int device, ByteRange block, ByteRange used) {
  auto& damage = OfDevice<Damage>(device);
  std::call_once(damage.made, [&] {
    const DeviceGuard guard(device);
    const OutsideCapture outside;
    void* memory = nullptr;
    GRT_CUDA(cudaHostAlloc(&memory, sizeof(uint64_t), cudaHostAllocPortable));
    damage.bytes = new (memory) uint64_t(0);
  });
  Enqueue(device, [&](cudaStream_t stream) {
    cudaLaunchConfig_t config{};
    config.gridDim = dim3(1);
    config.blockDim = dim3(kThreads);
    config.stream = stream;
    GRT_CUDA(cudaLaunchKernelEx(&config, Inspect, block, used, damage.bytes));
  });
}

void ReportGuards(int device) {
  uint64_t* damage = OfDevice<Damage>(device).bytes;
  if (const uint64_t bytes = damage ? std::exchange(*damage, 0) : 0)
    Fail(ErrorKind::kRuntime, "a kernel wrote outside an array of ", bytes,
         " bytes on cuda:", device);
}

}  // namespace graphrt::cuda
