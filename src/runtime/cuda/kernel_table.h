// The CUDA library's kernels, by their argument struct.
#ifndef GRAPHRT_SRC_RUNTIME_CUDA_KERNEL_TABLE_H_
#define GRAPHRT_SRC_RUNTIME_CUDA_KERNEL_TABLE_H_

#include <map>
#include <string_view>
#include <typeinfo>

#include "runtime/cuda_backend.h"

namespace graphrt::cuda {

// Written only while the library loads.
std::map<std::string_view, KernelEntry>& KernelTable();

template <class Args, void (*kRun)(const Args&)>
bool AddKernel() {
  KernelTable()[typeid(Args).name()] = [](const void* args) {
    kRun(*static_cast<const Args*>(args));
  };
  return true;
}

// DeviceAPI::Copy, which is a kernel like the others.
void CopyElements(const NDArray& to, const NDArray& from);

}  // namespace graphrt::cuda

// Makes Run(const kernel::Name&) the CUDA kernel for that struct.
#define GRT_CUDA_KERNEL(Name) \
  [[maybe_unused]] const bool kAdded##Name = AddKernel<kernel::Name, Run>()

#endif  // GRAPHRT_SRC_RUNTIME_CUDA_KERNEL_TABLE_H_
