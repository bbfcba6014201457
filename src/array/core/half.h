// The 16-bit floats to and from float, rounding to nearest even. Everything here is always inlined,
// so that code built for one instruction set is never shared with another.
#ifndef GRAPHRT_SRC_ARRAY_CORE_HALF_H_
#define GRAPHRT_SRC_ARRAY_CORE_HALF_H_

#include <graphrt/runtime/dtype.h>

#include <cstdint>
#include <type_traits>

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#define GRT_INLINE __host__ __device__ __forceinline__
#else
#define GRT_INLINE [[gnu::always_inline]] inline
#endif

namespace graphrt {

template <class T>
inline constexpr bool kIsHalf = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

// The type that T is computed in.
template <class T>
using Acc = std::conditional_t<kIsHalf<T>, float, T>;

template <class To, class From>
GRT_INLINE To BitCast(From from) {
  return __builtin_bit_cast(To, from);
}

template <class T>
GRT_INLINE Acc<T> Widen(T value) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, Float16>) return __half2float(__ushort_as_half(value.bits));
#endif
  if constexpr (std::is_same_v<T, BFloat16>) {
    return BitCast<float>(uint32_t{value.bits} << 16);
  } else if constexpr (std::is_same_v<T, Float16>) {
    const uint32_t magnitude = value.bits & 0x7fffU;
    const uint32_t normal = (magnitude << 13) + ((127U - 15U) << 23);
    const auto subnormal =
        BitCast<uint32_t>(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F);
    const uint32_t finite = magnitude < 0x0400U ? subnormal : normal;
    const uint32_t bits = magnitude >= 0x7c00U ? normal | 0x7f800000U : finite;
    return BitCast<float>(bits | (value.bits & 0x8000U) << 16);
  } else {
    return value;
  }
}

template <class T>
GRT_INLINE T Round(Acc<T> value) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, Float16>) return {__half_as_ushort(__float2half_rn(value))};
  if constexpr (std::is_same_v<T, BFloat16>)
    return {__bfloat16_as_ushort(__float2bfloat16_rn(value))};
#endif
  if constexpr (std::is_same_v<T, BFloat16>) {
    const auto bits = BitCast<uint32_t>(value);
    const uint32_t rounded = (bits + 0x7fffU + (bits >> 16 & 1U)) >> 16;
    return {static_cast<uint16_t>((bits & 0x7fffffffU) > 0x7f800000U ? 0x7fc0U : rounded)};
  } else if constexpr (std::is_same_v<T, Float16>) {
    const uint32_t sign = BitCast<uint32_t>(value) >> 16 & 0x8000U;
    const uint32_t magnitude = BitCast<uint32_t>(value) & 0x7fffffffU;
    // Adding 0.5 leaves a float whose last place is 2^-24, so the hardware rounds a subnormal.
    const uint32_t subnormal =
        BitCast<uint32_t>(BitCast<float>(magnitude) + 0.5F) - BitCast<uint32_t>(0.5F);
    const uint32_t normal =
        (magnitude - ((127U - 15U) << 23) + 0x0fffU + (magnitude >> 13 & 1U)) >> 13;
    const uint32_t finite = magnitude < BitCast<uint32_t>(0x1p-14F) ? subnormal : normal;
    const uint32_t beyond = magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U;
    return {
        static_cast<uint16_t>(sign | (magnitude >= BitCast<uint32_t>(65536.0F) ? beyond : finite))};
  } else {
    return value;
  }
}

}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_CORE_HALF_H_
