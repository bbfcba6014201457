// Weighted draws, with a warp for each node.
#ifndef GRAPHRT_SRC_ARRAY_SAMPLING_CUDA_WEIGHTED_CUH_
#define GRAPHRT_SRC_ARRAY_SAMPLING_CUDA_WEIGHTED_CUH_

#include "array/sampling/neighbor_kernels.h"

namespace graphrt::cuda {

// It waits once, to learn how much room the nodes' trees take.
void DrawWithWarps(const kernel::DrawWeighted& draw);

}  // namespace graphrt::cuda

#endif  // GRAPHRT_SRC_ARRAY_SAMPLING_CUDA_WEIGHTED_CUH_
