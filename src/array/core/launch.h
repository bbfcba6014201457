// Picks a kernel by device.
//
// A kernel is named by its argument struct, whose `kName` is for messages. The front file of an
// operation checks everything and allocates the result; `cpu/<op>.cc` specialises cpu::Run, and
// `cuda/<op>.cu` names its kernel with GRT_CUDA_KERNEL.
#ifndef GRAPHRT_SRC_ARRAY_CORE_LAUNCH_H_
#define GRAPHRT_SRC_ARRAY_CORE_LAUNCH_H_

#include <graphrt/runtime/error.h>

#include <typeinfo>

#include "runtime/cuda_backend.h"

namespace graphrt {
namespace cpu {
template <class Kernel>
void Run(const Kernel& args);
}  // namespace cpu

template <class Kernel>
void LaunchOnDevice(Device device, const Kernel& args) {
  const cuda::KernelEntry run =
      device.device_type == kDLCUDA
          ? cuda::BackendFor(device.device_id).FindKernel(typeid(Kernel).name())
          : nullptr;
  if (!run) Fail(ErrorKind::kRuntime, Kernel::kName, " has no kernel for device ", device);
  run(&args);
}

template <class Kernel>
void Launch(Device device, const Kernel& args) {
  device.is_host() ? cpu::Run(args) : LaunchOnDevice(device, args);
}

}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_CORE_LAUNCH_H_
