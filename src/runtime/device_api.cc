#include <graphrt/runtime/device_api.h>
#include <graphrt/runtime/registry.h>

#include "runtime/cpu/allocator.h"
#include "runtime/cpu/strided.h"

namespace graphrt {
namespace {

class CpuDevice final : public DeviceAPI {
 public:
  Allocation Allocate(Device /*device*/, uint64_t bytes, uint64_t alignment) const override {
    return cpu::Allocate(bytes, alignment);
  }
  void Copy(const DLTensor& to, const DLTensor& from) const override {
    cpu::CopyElements(to, from);
  }
  void EmptyCache() const override { cpu::EmptyCache(); }
};

constexpr CpuDevice kCpuDevice;

}  // namespace

const DeviceAPI& DeviceAPI::For(Device device) {
  if (device == kCpu) return kCpuDevice;
  Fail(ErrorKind::kRuntime, "device ", device,
       " is not available: this is a CPU-only build of graphrt");
}

GRT_REGISTER("runtime.empty_cache()", [] { DeviceAPI::For(kCpu).EmptyCache(); });

}  // namespace graphrt
