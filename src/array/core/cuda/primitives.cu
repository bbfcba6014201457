#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "array/core/cuda/grid.cuh"
#include "array/core/cuda/primitives.h"

namespace graphrt::cuda {
namespace {

// CUB is called once to learn how much scratch it needs, and once to use it.
template <class Call>
void WithScratch(const NDArray& on, const Call& call) {
  size_t bytes = 0;
  {
    const DeviceGuard guard(on.device().device_id);
    GRT_CUDA(call(nullptr, bytes, nullptr));
  }
  const NDArray scratch = Scratch(on, {static_cast<int64_t>(bytes) + 1}, kUInt8);
  Enqueue(on.device().device_id,
          [&](cudaStream_t stream) { GRT_CUDA(call(Data<void>(scratch), bytes, stream)); });
}

template <class Id>
void SortPairsOf(const NDArray& sorted_keys, const NDArray& sorted_values, const NDArray& keys,
                 const NDArray& values, int bits) {
  WithScratch(keys, [&](void* scratch, size_t& bytes, cudaStream_t stream) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, Data<const uint64_t>(keys),
                                           Data<uint64_t>(sorted_keys), Data<const Id>(values),
                                           Data<Id>(sorted_values), keys.size(), 0, bits, stream);
  });
}

}  // namespace

void InclusiveSum(const NDArray& out, const NDArray& in) {
  WithScratch(in, [&](void* scratch, size_t& bytes, cudaStream_t stream) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, Data<const uint64_t>(in),
                                         Data<uint64_t>(out), in.size(), stream);
  });
}

void SortPairs(const NDArray& sorted_keys, const NDArray& sorted_values, const NDArray& keys,
               const NDArray& values, int bits) {
  (values.dtype() == kInt32 ? SortPairsOf<int32_t>
                            : SortPairsOf<int64_t>)(sorted_keys, sorted_values, keys, values, bits);
}

}  // namespace graphrt::cuda
