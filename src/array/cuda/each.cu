// The kernels that are one function of an index, with a thread for each.
#include <graphrt/array/ids.h>

#include "array/cuda/grid.cuh"
#include "array/dropout.h"
#include "array/negative_kernels.h"
#include "array/neighbor_kernels.h"
#include "array/walk_kernels.h"

namespace graphrt::cuda {
namespace {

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

[[maybe_unused]] const bool kAddedItems =
    AddItems<kernel::MeasureRuns, kernel::ReadRuns, kernel::ReadPositions, kernel::FindFirst,
             kernel::MarkRuns, kernel::ReadFirsts, kernel::SumRuns<float>, kernel::SumRuns<double>,
             kernel::ClearFlags, kernel::LocateEdges, kernel::CountSlots, kernel::DrawUniform,
             kernel::AccumulateWeights, kernel::Walk, kernel::ShufflePairs, kernel::DrawPairs,
             kernel::DropoutFactors>();

// Threads cannot share a tree, so each node gets its own.
struct DrawInOwnTree {
  __device__ void operator()(int64_t i) const { draw(i, trees + 2 * starts[i]); }

  kernel::DrawWeighted draw;
  double* trees;
  const int64_t* starts;
};

void Run(const kernel::DrawWeighted& args) {
  const NDArray& nodes = *args.nodes;
  const NDArray lengths = Scratch(nodes, {nodes.size()}, kInt64);
  kernel::CountSlots count_all{Data<int64_t>(lengths), args.hop};
  count_all.hop.fanout = INT64_MAX;
  count_all.hop.replace = false;
  Queue(nodes, nodes.size(), Apply<kernel::CountSlots>, count_all, nodes.size());
  const NDArray starts = Cumsum(lengths, true);
  const NDArray trees =
      Scratch(nodes, {*Data<int64_t>(Select(starts, 0, -1).CopyTo(kCpu)), 2}, kFloat64);
  Queue(nodes, nodes.size(), Apply<DrawInOwnTree>,
        DrawInOwnTree{args, Data<double>(trees), Data<int64_t>(starts)}, nodes.size());
}

GRT_CUDA_KERNEL(DrawWeighted);

}  // namespace
}  // namespace graphrt::cuda
