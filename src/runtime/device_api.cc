#include "runtime/device_api.h"

#include <graphrt/runtime/registry.h>

#include "runtime/cpu/allocator.h"
#include "runtime/cpu/strided.h"
#include "runtime/cuda_backend.h"
#include "runtime/ndarray/layout.h"

namespace graphrt {
namespace {

class CpuDevice final : public DeviceAPI {
 public:
  Allocation Allocate(Device /*device*/, uint64_t bytes, uint64_t alignment) const override {
    return cpu::Allocate(bytes, alignment);
  }
  void Copy(const NDArray& to, const NDArray& from) const override {
    cpu::CopyElements(to.tensor(), from.tensor());
  }
  void EmptyCache() const override { cpu::EmptyCache(); }
};

constexpr CpuDevice kCpuDevice;

}  // namespace

const DeviceAPI& DeviceAPI::For(Device device) {
  if (device == kCpu) return kCpuDevice;
  if (device.device_type == kDLCUDA) return cuda::BackendFor(device.device_id);
  if (device == Device(kDLCUDAHost, 0)) return cuda::BackendFor(0);
  Fail(ErrorKind::kRuntime, "device ", device,
       " is not available: graphrt computes on cpu and cuda only");
}

void Transfer(const NDArray& to, const NDArray& from, bool blocking) {
  for (const Device device : {to.device(), from.device()}) {
    if (!device.is_host()) DeviceAPI::For(device);
  }
  const int device = (to.device().is_host() ? from : to).device().device_id;
  if (to.size() > 0) cuda::BackendFor(device).Transfer(AsBytes(to), AsBytes(from), blocking);
}

GRT_REGISTER("runtime.empty_cache()", [] {
  kCpuDevice.EmptyCache();
  if (const cuda::Backend* backend = cuda::BackendIfLoaded()) backend->EmptyCache();
});

}  // namespace graphrt
