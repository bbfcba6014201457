// One element from one number type to another, as graphrt::Copy describes.
#ifndef GRAPHRT_SRC_ARRAY_CORE_CONVERT_H_
#define GRAPHRT_SRC_ARRAY_CORE_CONVERT_H_

#include <cstdint>
#include <type_traits>

#include "array/core/half.h"

namespace graphrt {

template <class T>
concept Complex = requires(T value) { value.imag(); };

// C++ leaves a float that is out of range undefined; this gives what x86 does, the lowest integer.
template <class To, class From>
GRT_INLINE To Truncate(From value) {
  if constexpr (sizeof(To) < 4 || std::is_same_v<To, int32_t>) {
    const bool fits = value > From{-0x1p31} && value < From{0x1p31};
    return static_cast<To>(static_cast<int32_t>(fits ? value : From{-0x1p31}));
  } else {
    if (std::is_same_v<To, uint64_t> && value >= 0 && value < From{0x1p64})
      return static_cast<To>(value);
    const bool fits = value > From{-0x1p63} && value < From{0x1p63};
    return static_cast<To>(static_cast<int64_t>(fits ? value : From{-0x1p63}));
  }
}

template <class To, class From>
GRT_INLINE To Convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (kIsHalf<From>) {
    return Convert<To>(Widen(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != From{};
  } else if constexpr (Complex<To> && Complex<From>) {
    return static_cast<To>(value);
  } else if constexpr (Complex<From>) {
    return Convert<To>(value.real());
  } else if constexpr (Complex<To>) {
    return To(static_cast<typename To::value_type>(value));
  } else if constexpr (kIsHalf<To>) {
    return Round<To>(static_cast<float>(value));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    return Truncate<To>(value);
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): int8 is a number here.
  }
}

}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_CORE_CONVERT_H_
