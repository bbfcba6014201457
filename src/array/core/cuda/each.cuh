// Runs the items of core/each.h on a GPU, with a thread for each index.
#ifndef GRAPHRT_SRC_ARRAY_CORE_CUDA_EACH_CUH_
#define GRAPHRT_SRC_ARRAY_CORE_CUDA_EACH_CUH_

#include "array/core/cuda/grid.cuh"
#include "array/core/each.h"

namespace graphrt::cuda {

template <class Item>
__global__ void __launch_bounds__(kBlock, 1)
    Apply(const __grid_constant__ Item item, int64_t count) {
  if (ThreadId() < count) item(ThreadId());
}

template <class Item>
void RunEach(const kernel::Each<Item>& args) {
  Queue(args.device, args.count, Apply<Item>, args.item, args.count);
}

template <class... Items>
bool AddItems() {
  return (AddKernel<kernel::Each<Items>, RunEach<Items>>() && ...);
}

}  // namespace graphrt::cuda

// Gives each of these items a CUDA kernel.
#define GRT_CUDA_ITEMS(...) [[maybe_unused]] const bool kAddedItems = AddItems<__VA_ARGS__>()

#endif  // GRAPHRT_SRC_ARRAY_CORE_CUDA_EACH_CUH_
