#include "array/core/cuda/each.cuh"
#include "array/geometry/neighbors.h"

namespace graphrt::cuda {
namespace {

struct Candidate {
  __device__ void Keep(Candidate other) {
    if (other.distance > distance || (other.distance == distance && other.id < id)) *this = other;
  }

  double distance;
  Signed id;
};

// A block for each structure. At each step, each thread updates some points and finds its farthest.
// `table` has the structures' offsets in `out`, and then their first ids.
__global__ void ChooseFarthest(int64_t* out, double* nearest, const double* rows, int64_t dims,
                               const int64_t* offsets, const int64_t* table, int64_t structures) {
  __shared__ Candidate of_warps[kBlock / kWarp];
  const int64_t s = blockIdx.x;
  int64_t chosen = table[structures + 1 + s];
  for (int64_t next = table[s]; next < table[s + 1]; ++next) {
    if (threadIdx.x == 0) out[next] = chosen;
    Candidate best{-1, INT64_MAX};
    for (int64_t i = offsets[s] + threadIdx.x; i < offsets[s + 1]; i += kBlock) {
      const double now =
          i == chosen ? -1 : ScalarLanes::Between(rows + i * dims, rows + chosen * dims, dims);
      nearest[i] = next == table[s] ? now : Least(nearest[i], now);
      best.Keep({nearest[i], i});
    }
    for (int step = kWarp / 2; step > 0; step /= 2) {
      best.Keep({__shfl_xor_sync(kWholeWarp, best.distance, step),
                 __shfl_xor_sync(kWholeWarp, best.id, step)});
    }
    if (threadIdx.x % kWarp == 0) of_warps[threadIdx.x / kWarp] = best;
    __syncthreads();
    for (const Candidate& other : of_warps) best.Keep(other);
    __syncthreads();
    chosen = best.id;
  }
}

void Run(const kernel::Farthest& args) {
  const array::Points& points = args.points;
  Shape both = args.offsets;
  both.insert(both.end(), args.starts.begin(), args.starts.end());
  const NDArray table = array::ToDevice(both, points.device());
  const NDArray nearest = Scratch(table, {points.size()}, kFloat64);
  Queue(table, points.structures() * kBlock, ChooseFarthest, Data<int64_t>(args.out),
        Data<double>(nearest), Data<double>(points.rows), points.dims(),
        Data<int64_t>(points.offsets), Data<int64_t>(table), points.structures());
}

GRT_CUDA_KERNEL(Farthest);
GRT_CUDA_ITEMS(kernel::FindNonFinite, kernel::Normalize, kernel::FindVoxels, kernel::SplitKeys,
               kernel::FillLeaves, kernel::FillBoxes, kernel::CountImages, kernel::PlaceImages,
               kernel::CountAll, kernel::SearchEach<false>, kernel::SearchEach<true>);

}  // namespace
}  // namespace graphrt::cuda
