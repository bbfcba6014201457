// From a dtype to a type: each function calls `body(Tag<T>())`. The caller has checked the dtype.
#ifndef GRAPHRT_SRC_ARRAY_CORE_DISPATCH_H_
#define GRAPHRT_SRC_ARRAY_CORE_DISPATCH_H_

#include <graphrt/runtime/error.h>

#include <complex>
#include <cstdint>

#include "array/core/half.h"

namespace graphrt {

template <class T>
struct Tag {};

template <class... Ts>
struct TypeSet {
  template <class... More>
  using With = TypeSet<Ts..., More...>;

  static constexpr bool Has(DType dtype) { return ((dtype == DTypeOf<Ts>()) || ...); }

  // False if the set lacks the dtype. SIMD sources use this form, which needs no shared code.
  template <class Body>
  [[gnu::always_inline]] static bool ForMatch(DType dtype, const Body& body) {
    return ((dtype == DTypeOf<Ts>() ? (body(Tag<Ts>()), true) : false) || ...);
  }

  template <class Body>
  static void Dispatch(DType dtype, const Body& body) {
    if (!ForMatch(dtype, body)) Fail(ErrorKind::kType, "no kernel takes ", dtype);
  }
};

#ifdef GRT_DEMO  // See cmake/demo.cmake.
using FloatTypes = TypeSet<float>;
#else
using FloatTypes = TypeSet<float, double, Float16, BFloat16>;
#endif
using IndexTypes = TypeSet<int32_t, int64_t>;
using IntegerTypes = IndexTypes::With<int8_t, int16_t, uint8_t, uint16_t, uint32_t, uint64_t>;
using RealTypes = IntegerTypes::With<bool, float, double, Float16, BFloat16>;
using NumberTypes = RealTypes::With<std::complex<float>, std::complex<double>>;

// Calls `body` with `value` as a std::integral_constant. The enumerators run from 0 to kLast.
template <auto kLast, class Body>
void DispatchEnum(decltype(kLast) value, const Body& body) {
  using Enum = decltype(kLast);
  if constexpr (static_cast<int>(kLast) > 0) {
    if (value != kLast)
      return DispatchEnum<static_cast<Enum>(static_cast<int>(kLast) - 1)>(value, body);
  }
  body(std::integral_constant<Enum, kLast>());
}

}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_CORE_DISPATCH_H_
