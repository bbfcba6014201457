// Each device is one mapping, which is inaccessible except while simulated work runs. So a host
// read of device memory crashes, as it would with a GPU.
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>

#include "simulator.h"

namespace simulator {
namespace {

constexpr size_t kDeviceBytes = size_t{1} << 30;
constexpr size_t kGuard = 256;  // Also the alignment.
constexpr char kGuardByte = 0x5a;
constexpr char kPoison = -1;  // NaN as a float, and -1 as an id.

struct Device {
  // Each change of protection visits every page that was ever used, so they had better be few.
  Device() { madvise(base, kDeviceBytes, MADV_HUGEPAGE); }

  char* base = static_cast<char*>(
      mmap(nullptr, kDeviceBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  std::map<char*, size_t> blocks;  // Each has a guard on either side.
  size_t used = 0;
};
auto& devices = *new std::array<Device, kDevices>();

auto& pinned = *new std::map<const char*, size_t>();

cudaPointerAttributes Locate(const void* data) {
  const auto* at = static_cast<const char*>(data);
  for (int i = 0; i < kDevices; ++i) {
    if (at >= devices[i].base && at < devices[i].base + kDeviceBytes)
      return {cudaMemoryTypeDevice, i, data};
  }
  auto block = pinned.upper_bound(at);
  if (block == pinned.begin()) return {};
  --block;
  return at < block->first + block->second ? cudaPointerAttributes{cudaMemoryTypeHost, 0, data}
                                           : cudaPointerAttributes{};
}

void Protect(int access) {
  for (const Device& device : devices) mprotect(device.base, kDeviceBytes, access);
}

size_t Footprint(size_t bytes) { return (bytes + kGuard - 1) / kGuard * kGuard + 2 * kGuard; }

}  // namespace

void OpenMemory() { Protect(PROT_READ | PROT_WRITE); }

void CloseMemory() {
  static const std::string& intact = *new std::string(kGuard, kGuardByte);
  for (const Device& device : devices) {
    for (const auto& [data, bytes] : device.blocks) {
      if (std::memcmp(data - kGuard, intact.data(), kGuard) == 0 &&
          std::memcmp(data + bytes, intact.data(), kGuard) == 0)
        continue;
      Fault("a write outside a block of " + std::to_string(bytes) + " bytes");
    }
  }
  Protect(PROT_NONE);
}

}  // namespace simulator

using namespace simulator;  // NOLINT(google-build-using-namespace): CUDA's names are global.

// NOLINTBEGIN(readability-identifier-naming)
cudaError_t cudaMalloc(void** data, size_t bytes) {
  const auto lock = Lock();
  if (BreaksCapture()) return cudaErrorStreamCaptureUnsupported;
  Count("mallocs");
  Device& device = devices[CurrentDevice()];
  if (bytes > kDeviceBytes) return cudaErrorMemoryAllocation;
  char* start = device.base;
  for (const auto& [block, size] : device.blocks) {
    if (start + Footprint(bytes) <= block - kGuard) break;
    start = block - kGuard + Footprint(size);
  }
  if (start + Footprint(bytes) > device.base + kDeviceBytes) return cudaErrorMemoryAllocation;
  OpenMemory();
  std::fill_n(std::fill_n(std::fill_n(start, kGuard, kGuardByte), bytes, kPoison), kGuard,
              kGuardByte);
  Protect(PROT_NONE);
  device.blocks[start + kGuard] = bytes;
  device.used += Footprint(bytes);
  *data = start + kGuard;
  return cudaSuccess;
}

// It does not wait, which CUDA allows: queued work that still uses the block finds poison.
cudaError_t cudaFree(void* data) {
  const auto lock = Lock();
  if (BreaksCapture()) return cudaErrorStreamCaptureUnsupported;
  for (Device& device : devices) {
    const auto block = device.blocks.find(static_cast<char*>(data));
    if (block == device.blocks.end()) continue;
    OpenMemory();
    std::fill_n(block->first, block->second, kPoison);
    CloseMemory();
    device.used -= Footprint(block->second);
    device.blocks.erase(block);
    return cudaSuccess;
  }
  return cudaErrorInvalidValue;
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const auto lock = Lock();
  *total = kDeviceBytes;
  *free = kDeviceBytes - devices[CurrentDevice()].used;
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** data, size_t bytes, unsigned /*flags*/) {
  const auto lock = Lock();
  CurrentDevice();
  if (BreaksCapture()) return cudaErrorStreamCaptureUnsupported;
  *data = bytes <= 2 * kDeviceBytes ? std::malloc(bytes) : nullptr;
  if (!*data) return cudaErrorMemoryAllocation;
  pinned[static_cast<char*>(*data)] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* data) {
  const auto lock = Lock();
  if (BreaksCapture()) return cudaErrorStreamCaptureUnsupported;
  pinned.erase(static_cast<char*>(data));
  std::free(data);
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* data) {
  const auto lock = Lock();
  *attributes = Locate(data);
  return cudaSuccess;
}

// A copy to or from pageable memory blocks until the stream gets to it.
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  auto lock = Lock();
  const bool pageable = Locate(to).type == cudaMemoryTypeUnregistered ||
                        Locate(from).type == cudaMemoryTypeUnregistered;
  lock.unlock();
  const cudaError_t status = Submit(stream, [=] { std::memcpy(to, from, bytes); });
  return pageable && status == cudaSuccess ? cudaStreamSynchronize(stream) : status;
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return Submit(stream, [=] { std::memset(to, value, bytes); });
}
// NOLINTEND(readability-identifier-naming)
