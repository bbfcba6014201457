// Picks a kernel by device.
//
// A kernel is named by its argument struct, whose `kName` is for messages. The front file of an
// operation checks everything and allocates the result; `cpu/<op>.cc` specialises cpu::Run.
#ifndef GRAPHRT_SRC_ARRAY_LAUNCH_H_
#define GRAPHRT_SRC_ARRAY_LAUNCH_H_

#include <graphrt/runtime/error.h>

namespace graphrt {
namespace cpu {
template <class Kernel>
void Run(const Kernel& args);
}  // namespace cpu

template <class Kernel>
void Launch(Device device, const Kernel& args) {
  if (!device.is_host())
    Fail(ErrorKind::kRuntime, Kernel::kName, " has no kernel for device ", device);
  cpu::Run(args);
}

}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_LAUNCH_H_
