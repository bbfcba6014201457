// ScalarLanes in vectors, with the same bits.
#ifndef GRAPHRT_SRC_ARRAY_GEOMETRY_CPU_SIMD_LANES_H_
#define GRAPHRT_SRC_ARRAY_GEOMETRY_CPU_SIMD_LANES_H_

#include "array/core/cpu/simd/vec.h"
#include "array/geometry/cpu/simd/kernels.h"

namespace graphrt::cpu::simd {
namespace {  // NOLINT(google-build-namespaces, misc-anonymous-namespace-in-header): see vec.h.

using Doubles = Vec<double, kLanes<double>>;
using Floats = Vec<float, kLanes<float>>;
using Ints = Vec<int32_t, kLanes<int32_t>>;

// A bit for each lane in which a <= b, which is false for NaN.
template <class V>
GRT_INLINE unsigned AtMost(V a, V b) {
  constexpr bool kWide = sizeof(a[0]) == 8;
#if defined(__AVX512F__)
  if constexpr (kWide) return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ);
  if constexpr (!kWide) return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ);
#elif defined(__AVX2__)
  if constexpr (sizeof(V) == 32 && kWide) return _mm256_movemask_pd(BitCast<__m256d>(a <= b));
  if constexpr (sizeof(V) == 32 && !kWide) return _mm256_movemask_ps(BitCast<__m256>(a <= b));
#endif
  unsigned mask = 0;
  for (size_t i = 0; i < sizeof(V) / (kWide ? 8 : 4); ++i) mask |= (a[i] <= b[i] ? 1U : 0U) << i;
  return mask;
}

struct VectorLanes {
  template <int kCount, class Gap>
  GRT_INLINE static unsigned Measure(int64_t dims, double limit, double* out, const Gap& gap) {
    unsigned mask = 0;
    GRT_UNROLL
    for (int i = 0; i < kCount; i += kLanes<double>) {
      const Doubles sum = SumOfSquares(dims, [&](int64_t axis) { return gap(axis, i); });
      StoreBits(out + i, sum);
      mask |= AtMost(sum, Splat<Doubles>(limit)) << i;
    }
    return mask;
  }

  GRT_INLINE static unsigned Boxes(const double* boxes, const double* at, int64_t dims,
                                   double limit, double* out) {
    return Measure<kChildren>(dims, limit, out, [&](int64_t axis, int i) {
      const double* low = boxes + axis * 2 * kChildren + i;
      return GapTo(LoadBits<Doubles>(low), LoadBits<Doubles>(low + kChildren), at[axis]);
    });
  }

  GRT_INLINE static unsigned Leaf(const double* leaf, const double* at, int64_t dims, double limit,
                                  double* out) {
    return Measure<kLeafSize>(dims, limit, out, [&](int64_t axis, int i) {
      return LoadBits<Doubles>(leaf + axis * kLeafSize + i) - at[axis];
    });
  }

  GRT_INLINE static double Between(const double* a, const double* b, int64_t dims) {
    if (dims == 3) return ScalarLanes::Between(a, b, 3);
    return dims <= kPartialSums ? ScalarLanes::Between(a, b, dims) : BetweenLong(a, b, dims);
  }

  static double BetweenLong(const double* a, const double* b, int64_t dims) {
    constexpr int kVectors = kPartialSums / kLanes<double>;
    Doubles sums[kVectors] = {};
    int64_t axis = 0;
    for (; axis + kPartialSums <= dims; axis += kPartialSums) {
      GRT_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const int64_t at = axis + int64_t{v} * kLanes<double>;
        const Doubles gap = LoadBits<Doubles>(a + at) - LoadBits<Doubles>(b + at);
        sums[v] += gap * gap;
      }
    }
    double parts[kPartialSums];
    __builtin_memcpy(parts, sums, sizeof parts);
    for (int i = 0; axis < dims; ++axis, ++i) parts[i] += (a[axis] - b[axis]) * (a[axis] - b[axis]);
    double total = 0;
    for (const double part : parts) total += part;
    return total;
  }

  GRT_INLINE static unsigned Within(const double* distances, double limit) {
    unsigned mask = 0;
    GRT_UNROLL
    for (int i = 0; i < kLeafSize; i += kLanes<double>)
      mask |= AtMost(LoadBits<Doubles>(distances + i), Splat<Doubles>(limit)) << i;
    return mask;
  }

  GRT_INLINE static int Append(int32_t* out, const int32_t* ids, unsigned mask, int32_t except) {
#if defined(__AVX512F__)
    const __m512i all = _mm512_loadu_si512(ids);
    const __mmask16 kept = _mm512_mask_cmpneq_epi32_mask(mask, all, _mm512_set1_epi32(except));
    _mm512_mask_storeu_epi32(out, (1U << Count(kept)) - 1, _mm512_maskz_compress_epi32(kept, all));
    return Count(kept);
#else
    return ScalarLanes::Append(out, ids, mask, except);
#endif
  }

  GRT_INLINE static int Count(unsigned mask) { return __builtin_popcount(mask); }

  // In a short row, counting the ids below each takes fewer steps than a sort mispredicts.
  static void Sort(int32_t* ids, int64_t size) {
    constexpr int kStep = kLanes<int32_t>;
    constexpr int kMostCounted = 24 * kStep;
    int falls = 0;
    for (int64_t i = 1; i < size; ++i) falls |= ids[i] < ids[i - 1] ? 1 : 0;
    if (falls == 0) return;
    if (size > kMostCounted) return ScalarLanes::Sort(ids, size);
    int32_t given[kMostCounted + kStep];
    int32_t ranks[kMostCounted];
    __builtin_memcpy(given, ids, size * sizeof(int32_t));
    StoreBits(given + size, Ints{});
    for (int64_t first = 0; first < size; first += kStep) {
      const auto own = LoadBits<Ints>(given + first);
      Ints below{};
#pragma GCC unroll 4
      for (int64_t i = 0; i < size; ++i) below = given[i] < own ? below + 1 : below;
      StoreBits(ranks + first, below);
    }
    for (int64_t i = 0; i < size; ++i) ids[ranks[i]] = given[i];
  }
};

}  // namespace
}  // namespace graphrt::cpu::simd

#endif  // GRAPHRT_SRC_ARRAY_GEOMETRY_CPU_SIMD_LANES_H_
