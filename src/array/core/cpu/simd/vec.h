// A thin layer over the compiler's vector types, for the sources in this folder.
//
// Each of those is compiled once per instruction set, with GRT_ISA naming it. The linker keeps one
// copy of any inline function, whichever set it was built for, so all that they define or call is
// in an anonymous namespace or always inlined, and they use nothing of the standard library that
// has code. A test checks their object files for shared definitions.
#ifndef GRAPHRT_SRC_ARRAY_CORE_CPU_SIMD_VEC_H_
#define GRAPHRT_SRC_ARRAY_CORE_CPU_SIMD_VEC_H_

#include <cstdint>
#include <type_traits>
#include <utility>

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "array/core/dispatch.h"
#include "array/core/half.h"
#include "runtime/isa.h"

#define GRT_UNROLL _Pragma("GCC unroll 16")

namespace graphrt::cpu::simd {

static constexpr Isa kIsa = Isa::GRT_ISA;
static constexpr int kVectorBytes = 16 << static_cast<int>(kIsa);
static constexpr int kCacheLine = 64;

template <class A>
static constexpr int kLanes = kVectorBytes / sizeof(A);

template <size_t kBytes>
using IntOfSize =
    std::conditional_t<kBytes == 2, int16_t, std::conditional_t<kBytes == 4, int32_t, int64_t>>;

// One lane is the plain type, which compilers handle better than a vector of one.
template <class E, int kL>
struct VectorOf {
  typedef E Type __attribute__((vector_size(kL * sizeof(E))));  // NOLINT(modernize-use-using)
};
template <class E>
struct VectorOf<E, 1> {
  using Type = E;
};
template <class E, int kL>
using Vec = typename VectorOf<E, kL>::Type;

template <class T>
GRT_INLINE T Min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
GRT_INLINE T Max(T a, T b) {
  return a < b ? b : a;
}

// Subtracting +0 changes no value, not even -0.
template <class V, class E>
GRT_INLINE V Splat(E value) {
  return value - V{};
}

template <class V>
GRT_INLINE V LoadBits(const void* from) {
  V vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class V>
GRT_INLINE void StoreBits(void* to, V vector) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

// a * b + c. Every width of one instruction set rounds alike: once if it has the instruction.
template <class V>
GRT_INLINE V MulAdd(V a, V b, V c) {
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
  if constexpr (std::is_same_v<V, float>) {
    return __builtin_fmaf(a, b, c);
  } else if constexpr (std::is_same_v<V, double>) {
    return __builtin_fma(a, b, c);
#ifdef __AVX2__
  } else if constexpr (std::is_same_v<V, Vec<float, 4>>) {
    return _mm_fmadd_ps(a, b, c);
  } else if constexpr (std::is_same_v<V, Vec<float, 8>>) {
    return _mm256_fmadd_ps(a, b, c);
  } else if constexpr (std::is_same_v<V, Vec<double, 4>>) {
    return _mm256_fmadd_pd(a, b, c);
#endif
#ifdef __AVX512F__
  } else if constexpr (std::is_same_v<V, Vec<float, 16>>) {
    return _mm512_fmadd_ps(a, b, c);
  } else if constexpr (std::is_same_v<V, Vec<double, 8>>) {
    return _mm512_fmadd_pd(a, b, c);
#endif
  } else {
    for (size_t i = 0; i < sizeof(V) / sizeof(a[0]); ++i) c[i] = MulAdd(+a[i], +b[i], +c[i]);
    return c;
  }
#else
  return a * b + c;
#endif
}

// The greater, or the lesser. A tie keeps `best`, and a NaN in either gives a NaN.
template <bool kMax, class V>
GRT_INLINE V Extreme(V best, V value) {
  // NOLINTBEGIN(misc-redundant-expression): a value differs from itself if it is NaN.
  const V picked = (kMax ? value > best : value < best) ? value : best;  // One instruction.
  if constexpr (std::is_floating_point_v<V>) {
    return value != value ? value : picked;
  } else {
    const auto nan = value != value;  // All ones, which is itself a NaN.
    return BitCast<V>(BitCast<decltype(nan)>(picked) | nan);
  }
  // NOLINTEND(misc-redundant-expression)
}

// kL 16-bit words, each in the low half of a 32-bit lane.
template <int kL>
GRT_INLINE Vec<uint32_t, kL> LoadWords(const void* from) {
  using Wide = Vec<uint32_t, kL>;
  // GCC widens in two halves unless it is told the instruction.
#ifdef __AVX512F__
  if constexpr (kL == 16)
    return BitCast<Wide>(_mm512_maskz_cvtepu16_epi32(0xffff, LoadBits<__m256i>(from)));
#endif
#ifdef __AVX2__
  if constexpr (kL == 8) return BitCast<Wide>(_mm256_cvtepu16_epi32(LoadBits<__m128i>(from)));
#endif
  return __builtin_convertvector(LoadBits<Vec<uint16_t, kL>>(from), Wide);
}

// kL elements, at any alignment, in the type that they are computed in.
template <int kL, class T>
GRT_INLINE Vec<Acc<T>, kL> Load(const T* from) {
  using V = Vec<Acc<T>, kL>;
  if constexpr (!kIsHalf<T>) {
    return LoadBits<V>(from);
  } else if constexpr (kL == 1) {
    return Widen(*from);
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return BitCast<V>(LoadWords<kL>(from) << 16);
  } else {
#ifdef __AVX512F__
    if constexpr (kL == 16) return _mm512_maskz_cvtph_ps(0xffff, LoadBits<__m256i>(from));
#endif
#ifdef __F16C__
    if constexpr (kL == 8) return _mm256_cvtph_ps(LoadBits<__m128i>(from));
    if constexpr (kL == 4) return _mm_cvtph_ps(_mm_cvtsi64_si128(LoadBits<int64_t>(from)));
#endif
    // The same steps as Widen.
    using Bits = Vec<uint32_t, kL>;
    const Bits words = LoadWords<kL>(from);
    const auto magnitude = BitCast<Vec<int32_t, kL>>(words & 0x7fffU);
    const Bits normal = (BitCast<Bits>(magnitude) << 13) + ((127U - 15U) << 23);
    const auto subnormal = BitCast<Bits>(__builtin_convertvector(magnitude, V) * 0x1p-24F);
    const Bits finite = magnitude < 0x0400 ? subnormal : normal;
    return BitCast<V>((magnitude >= 0x7c00 ? normal | 0x7f800000U : finite) | (words & 0x8000U)
                                                                                  << 16);
  }
}

// One element in every lane.
template <int kL, class T>
GRT_INLINE Vec<Acc<T>, kL> LoadSplat(const T* from) {
  if constexpr (kIsHalf<T> && kL > 1) {
    const auto words = Splat<Vec<uint16_t, 2 * kL>>(from->bits);
    if constexpr (std::is_same_v<T, BFloat16>) {
      return BitCast<Vec<float, kL>>(BitCast<Vec<uint32_t, kL>>(words) & 0xffff0000U);
    } else {
      return Load<kL>(reinterpret_cast<const T*>(&words));
    }
  } else {
    return Splat<Vec<Acc<T>, kL>>(Widen(*from));
  }
}

template <class T, class V>
GRT_INLINE void Store(T* to, V vector) {
  constexpr int kElementBytes = sizeof(Acc<T>);
  constexpr int kL = sizeof(V) / kElementBytes;
  if constexpr (!kIsHalf<T>) {
    StoreBits(to, vector);
  } else if constexpr (kL == 1) {
    *to = Round<T>(vector);
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    using Bits = Vec<uint32_t, kL>;
    const auto bits = BitCast<Bits>(vector);
    const Bits rounded = (bits + 0x7fffU + (bits >> 16 & 1U)) >> 16;
    // NOLINTNEXTLINE(misc-redundant-expression): true for NaN.
    StoreBits(to, __builtin_convertvector(vector != vector ? Splat<Bits>(0x7fc0U) : rounded,
                                          Vec<uint16_t, kL>));
  } else {
#ifdef __AVX512F__
    if constexpr (kL == 16)
      return StoreBits(to, _mm512_maskz_cvtps_ph(0xffff, vector, _MM_FROUND_TO_NEAREST_INT));
#endif
#ifdef __F16C__
    if constexpr (kL == 8) return StoreBits(to, _mm256_cvtps_ph(vector, _MM_FROUND_TO_NEAREST_INT));
#endif
#pragma GCC unroll 1
    for (int i = 0; i < kL; ++i) to[i] = Round<T>(vector[i]);
  }
}

// Calls `body` with the most lanes that `length` elements fill: a whole vector, 8, 4 or 1. A run
// is then covered without masks, by letting its last vector overlap the one before.
template <class A, class Body>
GRT_INLINE void DispatchLanes(int64_t length, const Body& body) {
  if (length >= kLanes<A>) return body(std::integral_constant<int, kLanes<A>>());
  if constexpr (kLanes < A >> 8) {
    if (length >= 8) return body(std::integral_constant<int, 8>());
  }
  if constexpr (kLanes < A >> 4) {
    if (length >= 4) return body(std::integral_constant<int, 4>());
  }
  body(std::integral_constant<int, 1>());
}

// Every cache line of `bytes` bytes.
GRT_INLINE void Prefetch(const void* start, int64_t bytes) {
  const char* first = static_cast<const char*>(start);
  for (int64_t at = 0; at < bytes; at += kCacheLine) __builtin_prefetch(first + at);
  if (bytes > 8) __builtin_prefetch(first + bytes - 1);
}

}  // namespace graphrt::cpu::simd

#endif  // GRAPHRT_SRC_ARRAY_CORE_CPU_SIMD_VEC_H_
