// Each lane does one column's arithmetic, edge by edge from nothing. So the bits do not depend on
// how columns are grouped, and two vectors that overlap agree.
#include "array/message/cpu/simd/reduce.h"

#include "array/core/cpu/simd/vec.h"
#include "array/message/arithmetic.h"

namespace graphrt::cpu::simd {
namespace {

// With kPerHead set, the block is whole heads of that many vectors, so that every offset is known.
template <class T, int kL, int kN, ReduceMode kMode, int kPerHead = 0>
void ReduceBlock(const ReduceJob& job, const ColumnBlock& block) {
  using A = Acc<T>;
  using V = Vec<A, kL>;
  constexpr bool kHeads = kMode >= ReduceMode::kPerHead;
  constexpr bool kExtreme = kMode == ReduceMode::kMax || kMode == ReduceMode::kMin;
  constexpr int kBytes = kN * kL * sizeof(T);
  // One element makes so short a loop that the processor runs far enough ahead by itself.
  constexpr int kPrefetched = kBytes > sizeof(T) ? kBytes : 0;
  // Enough rows ahead to keep about a hundred lines on their way.
  constexpr int kAhead = kBytes > 256 ? 12 : (kBytes > 64 ? 24 : 48);

  int64_t column[kN];
  GRT_UNROLL
  for (int i = 0; i < kN; ++i) {
    const bool known = kHeads ? kPerHead > 0 : i < Max(kN - 2, 1);
    column[i] = known ? i * kL : block.column[i] - block.column[0];
  }
  const int64_t last_byte = (column[kN - 1] + kL) * sizeof(T) - 1;
  const char* const x = job.x + block.column[0] * sizeof(T);
  const int64_t stride = job.x_stride;
  const int32_t* const indices = job.indices;
  const int64_t last = job.readable - 1;
  const int64_t heads = job.heads;
  const auto* weights = static_cast<const A*>(job.weights);
  const A infinity = __builtin_inff();

  int64_t edge = 0;
  for (int64_t row = 0; row < job.rows; ++row) {
    const int64_t end = job.offsets[row + 1] - job.offsets[0];
    const int64_t count = end - edge;
    A start = 0;
    if (kExtreme && count > 0) start = kMode == ReduceMode::kMax ? -infinity : infinity;
    V acc[kN];
    GRT_UNROLL
    for (int i = 0; i < kN; ++i) acc[i] = Splat<V>(start);
    char* const out =
        job.carried ? job.carried[row].row : job.out.base + job.out.index[row] * job.out.stride;
    if (job.out.prefetch > 0) {
      const char* soon = job.out.base + job.out.index[Min(row + 2, job.rows - 1)] * job.out.stride;
      const int64_t size = job.wide_out ? sizeof(A) : sizeof(T);
      Prefetch(soon + block.column[0] * size, kN * kL * size);
    }
    if (job.carried) {
      constexpr int kRowsAhead = 6;
      const char* soon = job.carried[Min(row + kRowsAhead, job.rows - 1)].row;
      Prefetch(soon + block.column[0] * sizeof(A), kN * kL * sizeof(A));
      if (job.carried[row].resumes) {
        GRT_UNROLL
        for (int i = 0; i < kN; ++i)
          acc[i] = Load<kL>(reinterpret_cast<const A*>(out) + block.column[0] + column[i]);
      }
    }

    for (; edge < end; ++edge) {
      const char* later = x + indices[Min(edge + kAhead, last)] * stride;
      GRT_UNROLL
      for (int at = 0; at < kPrefetched; at += kCacheLine) {
        __builtin_prefetch(later + (kHeads ? column[at / (kL * sizeof(T))] * sizeof(T) : at));
      }
      if (kPrefetched > 0) __builtin_prefetch(later + last_byte);

      const auto* source = reinterpret_cast<const T*>(x + indices[edge] * stride);
      V weight{};
      if constexpr (kMode == ReduceMode::kWeighted) weight = Splat<V>(weights[edge]);
      GRT_UNROLL
      for (int i = 0; i < kN; ++i) {
        const V value = Load<kL>(source + column[i]);
        if constexpr (kPerHead > 0) {
          weight = Splat<V>((weights + edge * heads + block.head[0])[i / kPerHead]);
        } else if constexpr (kHeads) {
          weight = Splat<V>(weights[edge * heads + block.head[i]]);
        }
        if constexpr (kMode == ReduceMode::kSum) {
          acc[i] += value;
        } else if constexpr (kExtreme) {
          acc[i] = Extreme < kMode == ReduceMode::kMax > (acc[i], value);
        } else if constexpr (kMode == ReduceMode::kGated) {
          const auto* own =
              reinterpret_cast<const T*>(job.own.base + job.own.index[row] * job.own.stride);
          const V sum = value + Load<kL>(own + block.column[i]);
          acc[i] = MulAdd(sum > 0 ? Splat<V>(A{1}) : Splat<V>(static_cast<A>(job.slope)), weight,
                          acc[i]);
        } else {
          acc[i] = MulAdd(value, weight, acc[i]);
        }
      }
    }

    // Under the other reducers, a row that starts from `start` is finished as it stands.
    if (!kExtreme && !kHeads && job.finish == Reducer::kMean) {
      GRT_UNROLL
      for (int i = 0; i < kN; ++i) acc[i] = FinishRow<A>(acc[i], count, Reducer::kMean);
    }
    if (!kIsHalf<T> || job.wide_out) {
      GRT_UNROLL
      for (int i = 0; i < kN; ++i)
        Store(reinterpret_cast<A*>(out) + block.column[0] + column[i], acc[i]);
    } else if constexpr (kIsHalf<T>) {
      V sums[kN];  // Rounding is long, so it gets a loop, and the sums a place in memory.
      GRT_UNROLL
      for (int i = 0; i < kN; ++i) sums[i] = acc[i];
#pragma GCC unroll 1
      for (int i = 0; i < kN; ++i) Store(reinterpret_cast<T*>(out) + block.column[i], sums[i]);
    }
  }
}

// The same sums for one or two vectors a row, all in cache. With so little to add, the prefetches
// and the options of ReduceBlock would take as long as the arithmetic.
template <class T, int kL, int kN, ReduceMode kMode>
void SumNarrowBlock(const ReduceJob& job, const ColumnBlock& block) {
  if (!job.cached || job.carried || job.finish == Reducer::kMean)
    return ReduceBlock<T, kL, kN, kMode>(job, block);
  using V = Vec<T, kL>;
  const int64_t column[2] = {block.column[0], block.column[kN - 1]};
  const char* const x = job.x;
  const int64_t stride = job.x_stride;
  const int64_t* const offsets = job.offsets;
  const int32_t* const indices = job.indices;
  const auto* weights = static_cast<const T*>(job.weights);
  const IndexedRows out = job.out;
  for (int64_t row = 0, rows = job.rows, first = offsets[0], edge = 0; row < rows; ++row) {
    V acc[kN] = {};
    for (const int64_t end = offsets[row + 1] - first; edge < end; ++edge) {
      const auto* source = reinterpret_cast<const T*>(x + indices[edge] * stride);
      GRT_UNROLL
      for (int i = 0; i < kN; ++i) {
        const V value = Load<kL>(source + column[i]);
        if constexpr (kMode == ReduceMode::kSum) {
          acc[i] += value;
        } else {
          acc[i] = MulAdd(value, Splat<V>(weights[edge]), acc[i]);
        }
      }
    }
    auto* result = reinterpret_cast<T*>(out.base + out.index[row] * out.stride);
    GRT_UNROLL
    for (int i = 0; i < kN; ++i) Store(result + column[i], acc[i]);
  }
}

// The register counts that kernels are built for; a block is padded up to one by repeating a
// vector.
template <bool kHeads, bool kFullWidth>
constexpr int NextCount(int count) {
  constexpr int kMost = kIsa == Isa::kBaseline ? 8 : ColumnBlock::kMaxVectors;
  if (count >= (kFullWidth ? kMost : kHeads ? 4 : 3)) return 0;
  if (kHeads) return 2 * count;
  return count < 4 ? count + 1 : count + 2;
}

// The kernel for at least `count` vectors, or else for the most; returns how many it takes.
template <class T, int kL, ReduceMode kMode, int kN = 1>
int PickKernel(int64_t count, ColumnBlock& block) {
  constexpr int kNext = NextCount < (kMode >= ReduceMode::kPerHead),
                kL == kLanes < Acc < T >>> (kN);
  if constexpr (kNext != 0) {
    if (count > kN) return PickKernel<T, kL, kMode, kNext>(count, block);
  }
  block.kernel = ReduceBlock<T, kL, kN, kMode>;
  if constexpr (kN <= 2 && !kIsHalf<T> &&
                (kMode == ReduceMode::kSum || kMode == ReduceMode::kWeighted))
    block.kernel = SumNarrowBlock<T, kL, kN, kMode>;
  return kN;
}

template <class T, int kN, int kPerHead = 1>
void PickWholeHeads(int64_t per_head, ColumnBlock& block) {
  if (per_head == kPerHead)
    block.kernel = ReduceBlock<T, kLanes<Acc<T>>, kN, ReduceMode::kPerHead, kPerHead>;
  if constexpr (kPerHead < 8) PickWholeHeads<T, kN, 2 * kPerHead>(per_head, block);
}

template <class T, int kL, ReduceMode kMode>
int64_t Plan(int64_t heads, int64_t depth, int64_t index, ColumnBlock& block) {
  const int64_t per_head = (depth + kL - 1) / kL;
  const int64_t vectors = heads * per_head;
  const int64_t most = PickKernel<T, kL, kMode>(vectors, block);
  const int64_t blocks = (vectors + most - 1) / most;
  const int64_t first = index * (vectors / blocks) + Min(index, vectors % blocks);
  const int64_t count = vectors / blocks + (index < vectors % blocks ? 1 : 0);
  for (int i = PickKernel<T, kL, kMode>(count, block); i-- > 0;) {
    const int64_t vector = first + Min<int64_t>(i, count - 1);
    block.head[i] = vector / per_head;
    block.column[i] = block.head[i] * depth + Min(vector % per_head * kL, depth - kL);
  }
  if constexpr (kMode == ReduceMode::kPerHead && kL == kLanes<Acc<T>>) {
    if (depth % kL != 0 || first % per_head != 0) return blocks;
    if (count == 8) PickWholeHeads<T, 8>(per_head, block);
    if constexpr (kIsa != Isa::kBaseline) {
      if (count == 16) PickWholeHeads<T, 16>(per_head, block);
    }
  }
  return blocks;
}

}  // namespace

template <>
int64_t PlanReduce<kIsa>(DType dtype, ReduceMode mode, int64_t heads, int64_t depth, int64_t index,
                         ColumnBlock& block) {
  int64_t blocks = 0;
  FloatTypes::ForMatch(dtype, [&]<class T>(Tag<T>) {
    DispatchLanes<Acc<T>>(depth, [&](auto lanes) {
      DispatchEnum<ReduceMode::kGated>(mode, [&](auto fixed) {
        blocks =
            Plan<T, decltype(lanes)::value, decltype(fixed)::value>(heads, depth, index, block);
      });
    });
  });
  return blocks;
}

}  // namespace graphrt::cpu::simd
