// The threads that share an item of work, and how they go through its edges.
//
// Every shuffle takes the whole warp, which is the only kind that costs one instruction. So no
// thread returns early: one that has no item goes through the kernel with no edges.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CUDA_GROUP_CUH_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CUDA_GROUP_CUH_

#include <bit>

#include "array/message/cuda/hubs.cuh"

namespace graphrt::cuda {

// A group is `lanes` threads side by side along a row, times `splits` that each take a part of its
// edges. Both are powers of two, and a group lies within a warp. Each item gets `tiles` groups.
struct Layout {
  // For rows that are `parts` runs of `packs` packs. Narrow ones are split, so that no row is left
  // to one thread.
  static Layout For(int64_t packs, int64_t parts = 1) {
    constexpr int kLeastThreads = 8;
    const auto lanes = static_cast<int>(std::bit_ceil<uint64_t>(Least<int64_t>(packs, kWarp)));
    const auto splits = static_cast<int>(std::bit_floor<uint64_t>(kLeastThreads / (lanes * parts)));
    return {lanes, Greatest(splits, 1), parts * Greatest<int64_t>((packs + lanes - 1) / lanes, 1)};
  }

  int64_t Threads(int64_t items) const { return items * tiles * lanes * splits; }

  int lanes;
  int splits;
  int64_t tiles;
};

// Up to kN edges in a row, which a thread works on together.
//
// Each thread reads the ids for itself. Its group reads the same ones, which costs a single load.
template <int kN>
struct Batch {
  static constexpr int kSize = kN;

  // Those from `count` on are 0.
  template <class Id, class Stored>
  __device__ void Read(const Stored* all, Id (&ids)[kN]) const {
#pragma unroll
    for (int e = 0; e < kN; ++e) ids[e] = e < count ? all[first + e] : 0;
  }

  __device__ void Read(const Ids& all, int64_t (&ids)[kN]) const {
    if (!all.data) {
#pragma unroll
      for (int e = 0; e < kN; ++e) ids[e] = first + e;
    } else if (all.wide) {
      Read(static_cast<const int64_t*>(all.data), ids);
    } else {
      Read(static_cast<const uint32_t*>(all.data), ids);
    }
  }

  int64_t first;  // A position in the Csr.
  int count;      // It may be more than kN, or with a whole warp in step, 0 or less.
};

// Whether a warp's threads all take as many turns of a loop, as they must to shuffle in it.
enum class Pace : uint8_t { kOwn, kInStep };

// The calling thread's place.
struct Group {
  __device__ explicit Group(const Layout& layout) : lanes(layout.lanes), splits(layout.splits) {
    const int size = lanes * splits;
    const int rank = static_cast<int>(threadIdx.x) & (size - 1);
    lane = rank & (lanes - 1);
    split = rank >> (__ffs(lanes) - 1);
    const Quotient place = Divide(ThreadId() >> (__ffs(size) - 1), layout.tiles);
    item = place.whole;
    tile = place.rest;
  }

  // The value of the thread whose rank differs in the bits of `distance`.
  template <class T>
  __device__ static T Partner(T value, int distance) {
    return __shfl_xor_sync(kWholeWarp, value, distance);
  }

  // Every thread gets the same bits.
  template <class A, int kN>
  __device__ void SumLanes(A (&values)[kN]) const {
    Sum(values, 1, lanes);
  }
  template <class A, int kN>
  __device__ void SumSplits(A (&values)[kN]) const {
    Sum(values, lanes, lanes * splits);
  }

  // Calls visit(Batch<kN>) on this split's edges, in order.
  template <int kN, Pace kPace = Pace::kOwn, class Visit>
  __device__ void ForEdges(const Item& work, const Visit& visit) const {
    const int share = (work.count + splits - 1) >> (__ffs(splits) - 1);
    const int skipped = split * share;
    Batch<kN> batch{work.begin + skipped, Least(share, work.count - skipped)};
#pragma unroll 1
    for (; kPace == Pace::kOwn ? batch.count > 0 : __any_sync(kWholeWarp, batch.count > 0) != 0;
         batch.first += kN, batch.count -= kN) {
      visit(batch);
    }
  }

  int lanes;
  int splits;
  int lane;
  int split;
  int64_t item;
  int64_t tile;

 private:
  template <class A, int kN>
  __device__ static void Sum(A (&values)[kN], int nearest, int end) {
#pragma unroll 1
    for (int distance = nearest; distance < end; distance *= 2) {
#pragma unroll
      for (A& value : values) value += Partner(value, distance);
    }
  }
};

}  // namespace graphrt::cuda

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CUDA_GROUP_CUH_
