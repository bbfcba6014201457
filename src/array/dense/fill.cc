// New arrays, and filling them.
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "array/core/checks.h"
#include "array/core/convert.h"
#include "array/core/dispatch.h"
#include "array/core/packed_types.h"
#include "array/dense/kernels.h"

namespace graphrt {
namespace {

template <class T, class Number>
bool Holds(Number value) {
  if constexpr (std::is_same_v<T, bool> || std::is_same_v<Number, bool>) {
    return true;
  } else if constexpr (Complex<T>) {
    return Holds<typename T::value_type>(value);
  } else if constexpr (!std::is_integral_v<T>) {
    return !std::isfinite(value) || std::isfinite(Widen(Convert<T>(value)));
  } else if constexpr (std::is_integral_v<Number>) {
    // As in PyTorch, an unsigned type also takes the negative numbers that wrap into it.
    return std::in_range<T>(value) ||
           (std::is_unsigned_v<T> && value < 0 && std::in_range<T>(-(value + 1)));
  } else {
    return value >= static_cast<double>(std::numeric_limits<T>::min()) &&
           value < std::ldexp(1.0, std::numeric_limits<T>::digits);
  }
}

NDArray New(const Checker& check, const NDArray& a, const Shape& shape,
            std::optional<DType> dtype) {
  if (!a) check.HasElements("a", a);
  return dtype ? check.Empty(shape, *dtype, a.device()) : check.EmptyAs(a, shape);
}

}  // namespace

NDArray EmptyLike(const NDArray& a) {
  return New(Checker("empty_like"), a, a ? ToShape(a.shape()) : Shape(), std::nullopt);
}

NDArray NewEmpty(const NDArray& a, const Shape& shape, std::optional<DType> dtype) {
  return New(Checker("new_empty"), a, shape, dtype);
}

NDArray NewZeros(const NDArray& a, const Shape& shape, std::optional<DType> dtype) {
  NDArray zeros = New(Checker("new_zeros"), a, shape, dtype);
  Zero(zeros);
  return zeros;
}

NDArray Zeros(const Shape& shape, DType dtype, Device device) {
  NDArray zeros = Checker("zeros").Empty(shape, dtype, device);
  Zero(zeros);
  return zeros;
}

NDArray Full(const Shape& shape, Scalar value, DType dtype, Device device) {
  NDArray full = Checker("full").Empty(shape, dtype, device);
  Fill(full, value);
  return full;
}

void Zero(const NDArray& a) {
  if (a && !a.is_opaque() && IsBitPacked(a.dtype(), a.flags())) return Zero(AsBytes(a));
  Checker("zero_").Writable("a", a);
  const std::vector<std::byte> zero(a.dtype().size());
  Launch(a.device(), kernel::Fill{a, zero});
}

void Fill(const NDArray& a, Scalar value) {
  const Checker check("fill_");
  check.Writable("a", a);
  if (!NumberTypes::Has(a.dtype()))
    check.Fail(ErrorKind::kType, "cannot convert a number to ", a.dtype());
  NumberTypes::Dispatch(a.dtype(), [&]<class T>(Tag<T>) {
    const T element = std::visit(
        [&](auto number) {
          if (!Holds<T>(number))
            check.Fail(ErrorKind::kValue, "value ", number, " does not fit in ", a.dtype());
          return Convert<T>(number);
        },
        value);
    Launch(a.device(), kernel::Fill{a, std::as_bytes(std::span(&element, 1))});
  });
}

GRT_REGISTER("array.empty(shape, dtype, device)",
             [](const Shape& shape, DType dtype, Device device) {
               return NDArray::Empty(shape, dtype, device);
             });
GRT_REGISTER("array.zeros(shape, dtype, device)", Zeros);
GRT_REGISTER("array.full(shape, value, dtype, device)", Full);
GRT_REGISTER("array.empty_like(a)", EmptyLike);
GRT_REGISTER("array.new_empty(a, shape, dtype)", NewEmpty);
GRT_REGISTER("array.new_zeros(a, shape, dtype)", NewZeros);
GRT_REGISTER("array.fill_(a, value)", Fill);
GRT_REGISTER("array.zero_(a)", Zero);

}  // namespace graphrt
