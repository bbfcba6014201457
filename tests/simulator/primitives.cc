// Stands in for CUB.
#include "array/core/cuda/primitives.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "array/core/cuda/grid.cuh"

namespace graphrt::cuda {
namespace {

// In as many launches as CUB takes.
void Submit(const NDArray& on, int launches, const std::function<void()>& work) {
  Enqueue(on.device().device_id, [&](cudaStream_t stream) {
    for (int i = 1; i < launches; ++i) GRT_CUDA(simulator::Submit(stream, [] {}));
    GRT_CUDA(simulator::Submit(stream, work));
  });
}

}  // namespace

void InclusiveSum(const NDArray& out, const NDArray& in) {
  Submit(in, 2, [to = Data<uint64_t>(out), from = Data<uint64_t>(in), size = in.size()] {
    std::partial_sum(from, from + size, to);
  });
}

void SortPairs(const NDArray& sorted_keys, const NDArray& sorted_values, const NDArray& keys,
               const NDArray& values, int bits) {
  Submit(keys, 3 + (bits + 7) / 8 * 2,
         [to = Data<uint64_t>(sorted_keys), to_values = Ids(sorted_values),
          from = Data<uint64_t>(keys), from_values = Ids(values), size = keys.size(),
          mask = ~uint64_t{0} >> (64 - bits)] {
           std::vector<std::pair<uint64_t, int64_t>> order(size);
           for (int64_t i = 0; i < size; ++i) order[i] = {from[i] & mask, i};
           std::ranges::sort(order);
           for (int64_t i = 0; i < size; ++i) {
             to[i] = from[order[i].second];
             to_values.Set(i, from_values[order[i].second]);
           }
         });
}

}  // namespace graphrt::cuda
