// Kernels that are one function of an index, written once for the CPU and the GPU.
//
// An item is a trivially copyable struct with a `kName` and an `operator()(int64_t)`. To run on a
// GPU, a .cu file names it in GRT_CUDA_ITEMS. If it has a `Prefetch(int64_t)`, the CPU calls that
// early.
#ifndef GRAPHRT_SRC_ARRAY_CORE_EACH_H_
#define GRAPHRT_SRC_ARRAY_CORE_EACH_H_

#include <graphrt/runtime/parallel.h>

#include <cstdint>

#include "array/core/launch.h"

namespace graphrt {
namespace kernel {

template <class Item>
struct Each {
  static constexpr const char* kName = Item::kName;
  Device device;
  int64_t count;
  const Item& item;
};

}  // namespace kernel

inline constexpr int64_t kMiss = 16;  // What a cache miss costs, in ForEach's units.

// Calls item(i) for each i in [0, count), in any order. `cost` is as in ParallelRanges.
template <class Item>
void ForEach(Device device, int64_t count, const Item& item, int64_t cost = 2) {
  if (!device.is_host()) return LaunchOnDevice(device, kernel::Each<Item>{device, count, item});
  ParallelRanges(count, cost, [&item](int64_t begin, int64_t end) {
    [[maybe_unused]] constexpr int64_t kAhead = 24;
    const Item local = item;  // A copy that no store can alias stays in registers.
    for (int64_t i = begin; i < end; ++i) {
      if constexpr (requires { local.Prefetch(i); }) local.Prefetch(std::min(i + kAhead, end - 1));
      local(i);
    }
  });
}

}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_CORE_EACH_H_
