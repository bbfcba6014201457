#include <graphrt/array/ids.h>

#include "array/core/cuda/each.cuh"
#include "array/sampling/borrowed.h"
#include "array/sampling/cuda/weighted.cuh"
#include "array/sampling/negative_kernels.h"
#include "array/sampling/time_kernels.h"
#include "array/sampling/walk_kernels.h"

namespace graphrt::cuda {
namespace {

struct Warp {
  static constexpr int kSize = kWarp;
  __device__ static int rank() { return static_cast<int>(threadIdx.x % kWarp); }
  __device__ static void Sync() { __syncwarp(); }
  __device__ static Votes Vote(bool yes) {
    const unsigned all = __ballot_sync(kWholeWarp, yes);
    return {__popc(all), __popc(all & ((1U << rank()) - 1))};
  }
};

__global__ void GRT_REGISTERS(128)
    DrawInOwnTrees(const __grid_constant__ kernel::DrawWeighted draw, int64_t count, double* trees,
                   const int64_t* starts) {
  const int64_t i = ThreadId() / kWarp;
  if (i < count) draw(Warp(), i, trees + 2 * starts[i]);
}

void Run(const kernel::DrawWeighted& args) { DrawWithWarps(args); }

GRT_CUDA_KERNEL(DrawWeighted);
GRT_CUDA_ITEMS(kernel::LocateEdges, kernel::CountSlots, kernel::DrawUniform,
               kernel::AccumulateWeights, kernel::Walk, kernel::ShufflePairs, kernel::DrawPairs,
               kernel::DrawNonNeighbors, kernel::ReadTimes, kernel::ProbeTimes,
               kernel::LocateInTime, kernel::FindEnds<1>, kernel::ConfirmTimes, kernel::BorrowRows,
               kernel::BorrowColumns, kernel::BorrowPast, kernel::ConfirmBorrowed,
               kernel::StepBorrowed);

}  // namespace

void DrawWithWarps(const kernel::DrawWeighted& draw) {
  const NDArray& nodes = *draw.nodes;
  const NDArray lengths = Scratch(nodes, {nodes.size()}, kInt64);
  kernel::CountSlots count_all{Data<int64_t>(lengths), draw.hop};
  count_all.hop.fanout = INT64_MAX;
  count_all.hop.replace = false;
  Queue(nodes, nodes.size(), Apply<kernel::CountSlots>, count_all, nodes.size());
  const NDArray starts = Cumsum(lengths, true);
  const NDArray trees =
      Scratch(nodes, {*Data<int64_t>(Select(starts, 0, -1).CopyTo(kCpu)), 2}, kFloat64);
  Queue(nodes, nodes.size() * kWarp, DrawInOwnTrees, draw, nodes.size(), Data<double>(trees),
        Data<int64_t>(starts));
}

}  // namespace graphrt::cuda
