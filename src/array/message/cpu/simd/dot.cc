// Each dot product leaves a vector of partial sums. A vector's worth of those is then added across
// in one tree of shuffles, which costs far less than a horizontal sum for each.
#include "array/core/cpu/simd/vec.h"
#include "array/message/cpu/simd/edgewise.h"

namespace graphrt::cpu::simd {
namespace {

// Lane i is the sum of lanes 2i and 2i + 1 of a followed by b.
template <class V, int... kLane>
GRT_INLINE V AddNeighbours(V a, V b, std::integer_sequence<int, kLane...> /*lanes*/) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, (2 * kLane)...) +
         __builtin_shufflevector(a, b, (2 * kLane + 1)...);
#else
  using Index = decltype(a < b);
  return __builtin_shuffle(a, b, Index{(2 * kLane)...}) +
         __builtin_shuffle(a, b, Index{(2 * kLane + 1)...});
#endif
}

// Lane i is the sum of parts[i], added in an order that is the same for every i.
template <int kL, int kCount = kL, class V>
GRT_INLINE V SumEach(const V* parts) {
  if constexpr (kCount == 1) {
    return parts[0];
  } else {
    return AddNeighbours(SumEach<kL, kCount / 2>(parts),
                         SumEach<kL, kCount / 2>(parts + kCount / 2),
                         std::make_integer_sequence<int, kL>());
  }
}

// All ones in the last `count` lanes.
template <class A, int kL>
GRT_INLINE auto LastLanes(int64_t count) {
  IntOfSize<sizeof(A)> lanes[kL];
  for (int i = 0; i < kL; ++i) lanes[i] = i >= kL - count ? -1 : 0;
  return LoadBits<Vec<IntOfSize<sizeof(A)>, kL>>(lanes);
}

GRT_INLINE void PrefetchRow(const IndexedRows& rows, int64_t edge) {
  if (rows.prefetch == 0 || (rows.repeats && edge > 0 && rows.index[edge] == rows.index[edge - 1]))
    return;
  Prefetch(rows.base + rows.index[edge] * rows.stride, rows.prefetch);
}

template <class T>
GRT_INLINE const T* RowOf(const IndexedRows& rows, int64_t edge) {
  return reinterpret_cast<const T*>(rows.base + rows.index[edge] * rows.stride);
}

template <class T, int kL, bool kActivated>
void Dot(const PairJob& given) {
  using A = Acc<T>;
  using V = Vec<A, kL>;
  const PairJob job = given;  // A copy, which stores cannot alias.
  const int64_t ahead = job.lhs.prefetch + job.rhs.prefetch > 256 ? 10 : 24;
  const int64_t whole = job.length / kL * kL;
  const auto tail = LastLanes<A, kL>(job.length - whole);
  const V slope = Splat<V>(static_cast<A>(job.slope));
  auto* out = static_cast<A*>(job.out);
  V parts[kL] = {};
  int filled = 0;

  for (int64_t edge = 0; edge < job.count; ++edge) {
    const int64_t later = Min(edge + ahead, job.readable - 1);
    PrefetchRow(job.lhs, later);
    PrefetchRow(job.rhs, later);
    const T* lhs_row = RowOf<T>(job.lhs, edge);
    const T* rhs_row = RowOf<T>(job.rhs, edge);
    for (int64_t run = 0; run < job.runs; ++run) {
      const T* lhs = lhs_row + job.lhs_start[run];
      const T* rhs = rhs_row + job.rhs_start[run];
      const auto add = [&](int64_t i, V sum) {
        const V a = Load<kL>(lhs + i);
        const V b = Load<kL>(rhs + i);
        if constexpr (!kActivated) return MulAdd(a, b, sum);
        const V z = a + b;
        return MulAdd(z > 0 ? z : z * slope,
                      Load<kL>(static_cast<const T*>(job.attn) + job.lhs_start[run] + i), sum);
      };
      V even{};
      V odd{};
      int64_t i = 0;
      for (; i + 4 * kL <= whole; i += 4 * kL) {
        even = add(i + 2 * kL, add(i, even));
        odd = add(i + 3 * kL, add(i + kL, odd));
      }
#pragma GCC unroll 1
      for (; i < whole; i += kL) even = add(i, even);
      if (whole < job.length) odd = tail ? add(job.length - kL, odd) : odd;
      parts[filled] = even + odd;
      if (++filled == kL) {
        Store(out, SumEach<kL>(parts));
        out += kL;
        filled = 0;
      }
    }
  }
  const V rest = SumEach<kL>(parts);
  __builtin_memcpy(out, &rest, filled * sizeof(A));
}

// For runs that come in fours and fill whole vectors, as heads do. Their sums stay in registers.
template <class T, int kL>
void DotOfHeads(const PairJob& given) {
  using A = Acc<T>;
  using V = Vec<A, kL>;
  const PairJob job = given;
  const int64_t ahead = job.lhs.prefetch + job.rhs.prefetch > 256 ? 10 : 24;
  auto* out = static_cast<A*>(job.out);
  for (int64_t edge = 0; edge < job.count; ++edge) {
    const int64_t later = Min(edge + ahead, job.readable - 1);
    PrefetchRow(job.lhs, later);
    PrefetchRow(job.rhs, later);
    const T* lhs = RowOf<T>(job.lhs, edge);
    const T* rhs = RowOf<T>(job.rhs, edge);
    for (int64_t run = 0; run < job.runs; run += 4, out += 4) {
      V parts[4] = {};
#pragma GCC unroll 1
      for (int64_t i = 0; i < job.length; i += kL) {
        GRT_UNROLL
        for (int k = 0; k < 4; ++k) {
          parts[k] = MulAdd(Load<kL>(lhs + job.lhs_start[run + k] + i),
                            Load<kL>(rhs + job.rhs_start[run + k] + i), parts[k]);
        }
      }
      V sums = SumEach<kL, 4>(parts);
      GRT_UNROLL
      for (int lanes = kL; lanes > 4; lanes /= 2)
        sums = AddNeighbours(sums, sums, std::make_integer_sequence<int, kL>());
      __builtin_memcpy(out, &sums, 4 * sizeof(A));
    }
  }
}

}  // namespace

template <>
PairKernel SelectDot<kIsa>(DType dtype, bool activated, int64_t length, int64_t runs) {
  PairKernel kernel = nullptr;
  FloatTypes::ForMatch(dtype, [&]<class T>(Tag<T>) {
    DispatchLanes<Acc<T>>(length, [&](auto lanes) {
      constexpr int kL = decltype(lanes)::value;
      kernel = activated ? Dot<T, kL, true> : Dot<T, kL, false>;
      if constexpr (kL >= 4) {
        if (!activated && runs % 4 == 0 && length % kL == 0) kernel = DotOfHeads<T, kL>;
      }
    });
  });
  return kernel;
}

}  // namespace graphrt::cpu::simd
