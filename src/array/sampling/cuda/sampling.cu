#include <graphrt/array/ids.h>

#include "array/core/cuda/each.cuh"
#include "array/sampling/negative_kernels.h"
#include "array/sampling/neighbor_kernels.h"
#include "array/sampling/walk_kernels.h"

namespace graphrt::cuda {
namespace {

GRT_CUDA_ITEMS(kernel::LocateEdges, kernel::CountSlots, kernel::DrawUniform,
               kernel::AccumulateWeights, kernel::Walk, kernel::ShufflePairs, kernel::DrawPairs);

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
