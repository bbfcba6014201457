// A softmax's denominator, gathered in one pass.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CUDA_SOFTMAX_CUH_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CUDA_SOFTMAX_CUH_

#include "array/message/cuda/features.cuh"
#include "array/message/cuda/group.cuh"

namespace graphrt::cuda {

// The sum of e^(score - greatest) over some scores. With none, or only -inf, the sum is 0.
template <class A>
struct Denominator {
  __device__ static Denominator None() { return {-Infinity<A>(), 0}; }

  __device__ A shift() const { return greatest == -Infinity<A>() ? 0 : greatest; }
  __device__ A reciprocal() const { return sum == 0 ? 0 : 1 / sum; }

  // Makes room for a score. Returns what everything summed so far must be multiplied by.
  __device__ A Raise(A score) {
    if (!(score > greatest)) return 1;
    const A factor = exp(greatest - score);
    greatest = score;
    sum *= factor;
    return factor;
  }

  // Returns the score's own term.
  __device__ A Add(A score) {
    const A term = exp(score - shift());
    sum += term;
    return term;
  }

  // The same bits in either order.
  __device__ Denominator Merged(const Denominator& other) const {
    Denominator both{Greatest(greatest, other.greatest), 0};
    both.sum = sum * exp(greatest - both.shift()) + other.sum * exp(other.greatest - both.shift());
    return both;
  }

  __device__ Denominator MergedOverSplits(const Group& group) const {
    Denominator all = *this;
    for (int distance = group.lanes; distance < group.lanes * group.splits; distance *= 2) {
      all = all.Merged({Group::Partner(all.greatest, distance), Group::Partner(all.sum, distance)});
    }
    return all;
  }

  // Of a whole hub, from its chunks' slots.
  __device__ static Denominator OfHub(const Denominator* slots, int64_t width, int64_t column,
                                      const Hub& hub) {
    Denominator all = None();
    slots += hub.first_slot * width + column;
#pragma unroll 4
    for (int i = 0; i < hub.slots; ++i)
      all.greatest = Greatest(all.greatest, slots[i * width].greatest);
#pragma unroll 4
    for (int i = 0; i < hub.slots; ++i)
      all.sum += slots[i * width].sum * exp(slots[i * width].greatest - all.shift());
    return all;
  }

  A greatest;
  A sum;
};

}  // namespace graphrt::cuda

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CUDA_SOFTMAX_CUH_
