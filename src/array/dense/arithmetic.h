// One element of graphrt::Binary.
#ifndef GRAPHRT_SRC_ARRAY_DENSE_ARITHMETIC_H_
#define GRAPHRT_SRC_ARRAY_DENSE_ARITHMETIC_H_

#include <graphrt/array/dense.h>

#include <cmath>
#include <type_traits>

#include "array/core/half.h"

namespace graphrt {

// The remainder has the divisor's sign.
template <class T>
GRT_INLINE T FloorMod(T a, T b) {
  T rest = 0;
  if constexpr (std::is_integral_v<T>) {
    if (b != -1 && b != 0) rest = a % b;  // The lowest integer over -1 would trap.
  } else {
    rest = std::fmod(a, b);
  }
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <class T>
GRT_INLINE T FloorDiv(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    if (b == -1 || b == 0) return static_cast<T>(-static_cast<std::make_unsigned_t<T>>(a));
    return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  } else {
    if (b == 0) return a / b;
    const T rest = std::fmod(a, b);
    return std::rint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
  }
}

template <BinaryOp kOp, class T>
GRT_INLINE auto Apply(T a, T b) {
  // Unsigned arithmetic wraps where signed would be undefined.
  using Wrapping = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>,
                                               std::type_identity<T>>::type;
  const auto x = static_cast<Wrapping>(a);
  const auto y = static_cast<Wrapping>(b);
  if constexpr (kOp == BinaryOp::kAdd) return static_cast<T>(x + y);
  if constexpr (kOp == BinaryOp::kSub) return static_cast<T>(x - y);
  if constexpr (kOp == BinaryOp::kMul) return static_cast<T>(x * y);
  if constexpr (kOp == BinaryOp::kDiv) return std::is_integral_v<T> ? FloorDiv(a, b) : a / b;
  if constexpr (kOp == BinaryOp::kFloorDiv) return FloorDiv(a, b);
  if constexpr (kOp == BinaryOp::kMod) return FloorMod(a, b);
  if constexpr (kOp == BinaryOp::kEq) return a == b;
  if constexpr (kOp == BinaryOp::kNe) return a != b;
  if constexpr (kOp == BinaryOp::kLt) return a < b;
  if constexpr (kOp == BinaryOp::kLe) return a <= b;
  if constexpr (kOp == BinaryOp::kGt) return a > b;
  if constexpr (kOp == BinaryOp::kGe) return a >= b;
}

}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_DENSE_ARITHMETIC_H_
