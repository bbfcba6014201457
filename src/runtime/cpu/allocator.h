// Host memory.
#ifndef GRAPHRT_SRC_RUNTIME_CPU_ALLOCATOR_H_
#define GRAPHRT_SRC_RUNTIME_CPU_ALLOCATOR_H_

#include "runtime/device_api.h"

namespace graphrt::cpu {

// See DeviceAPI.
Allocation Allocate(uint64_t bytes, uint64_t alignment);
void EmptyCache();

}  // namespace graphrt::cpu

#endif  // GRAPHRT_SRC_RUNTIME_CPU_ALLOCATOR_H_
