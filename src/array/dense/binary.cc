// Elementwise arithmetic and comparison. The kernel knows four dtypes; the rest are converted.
#include <graphrt/array/ids.h>

#include <utility>

#include "array/core/checks.h"
#include "array/core/dispatch.h"
#include "array/core/packed_types.h"
#include "array/dense/kernels.h"

namespace graphrt {

template <>
struct ValueTraits<BinaryOp> {
  static BinaryOp Unpack(const Value& value) {
    return UnpackEnum<BinaryOp>(
        value, {"add", "sub", "mul", "div", "floordiv", "mod", "eq", "ne", "lt", "le", "gt", "ge"});
  }
};

template <>
struct ValueTraits<Operand> {
  static Operand Unpack(const Value& value) {
    if (value.tag() == kGRTArray) return value.As<NDArray>();
    return value.As<Scalar>();
  }
};

namespace {

constexpr Checker kBinaryCheck("binary");

DType Promote(DType a, DType b) {
  if (a == b) return a;
  if (!FloatTypes::Has(a) && !FloatTypes::Has(b)) return kInt64;
  if (!FloatTypes::Has(a) || !FloatTypes::Has(b)) return FloatTypes::Has(a) ? a : b;
  return a == kFloat64 || b == kFloat64 ? kFloat64 : kFloat32;
}

// An integer that the array's dtype cannot hold widens the result, and is never wrapped.
DType Promote(DType dtype, Scalar scalar) {
  if (FloatTypes::Has(dtype)) return dtype;
  if (std::holds_alternative<double>(scalar)) return kFloat64;
  const int64_t* number = std::get_if<int64_t>(&scalar);
  if (!number) return dtype;
  bool fits = false;
  if (dtype != kBool)
    IntegerTypes::Dispatch(dtype, [&]<class T>(Tag<T>) { fits = std::in_range<T>(*number); });
  return fits ? dtype : kInt64;
}

NDArray Materialise(const Operand& operand, DType dtype, Device device) {
  if (const auto* array = std::get_if<NDArray>(&operand)) {
    return array->dtype() == dtype ? *array : Cast(*array, dtype);
  }
  const auto& scalar = std::get<Scalar>(operand);
  // Through float64, so that too large a number becomes an infinity.
  if (dtype == kFloat32) return Cast(Full({}, scalar, kFloat64, device), dtype);
  return Full({}, scalar, dtype, device);
}

}  // namespace

NDArray Binary(BinaryOp op, const Operand& a, const Operand& b) {
  const NDArray* left = std::get_if<NDArray>(&a);
  const NDArray* right = std::get_if<NDArray>(&b);
  if (!left && !right)
    kBinaryCheck.Fail(ErrorKind::kType, "a or b must be an array, got two numbers");
  for (const auto& [name, array] : {std::pair("a", left), std::pair("b", right)}) {
    if (!array) continue;
    kBinaryCheck.HasElements(name, *array);
    if (!RealTypes::Has(array->dtype()) || array->dtype() == DTypeOf<uint64_t>()) {
      kBinaryCheck.Fail(ErrorKind::kType, name, " must have a real dtype other than uint64, got ",
                        array->dtype());
    }
  }
  const NDArray& first = left ? *left : *right;
  const NDArray& last = right ? *right : *left;
  kBinaryCheck.OnDevice("b", last, "a", first.device());
  const std::optional<Shape> shape = BroadcastShapes(first.shape(), last.shape());
  if (!shape)
    kBinaryCheck.Fail(ErrorKind::kValue, "shapes ", first.shape(), " and ", last.shape(),
                      " do not broadcast");

  DType dtype = left && right ? Promote(first.dtype(), last.dtype())
                              : Promote(first.dtype(), std::get<Scalar>(left ? b : a));
  if (op == BinaryOp::kDiv && !FloatTypes::Has(dtype)) dtype = kFloat64;
  if (dtype == kBool) dtype = kInt64;
  const bool is_float = FloatTypes::Has(dtype);
  DType computed = dtype == kInt32 ? kInt32 : kInt64;
  if (is_float) computed = dtype == kFloat64 ? kFloat64 : kFloat32;

  const Device device = ResultDevice(first.device());
  const NDArray x = Materialise(a, computed, device);
  const NDArray y = Materialise(b, computed, device);
  const bool compares = op >= BinaryOp::kEq;
  NDArray out = kBinaryCheck.Empty(*shape, compares ? kBool : computed, device);
  if (!is_float && (op == BinaryOp::kFloorDiv || op == BinaryOp::kMod) && out.size() > 0 &&
      Nonzero(Reshape(y, {-1})).size() < y.size()) {
    kBinaryCheck.Fail(ErrorKind::kValue, "integer division by zero");
  }
  Launch(device, kernel::Binary{op, out, BroadcastTo(x, *shape), BroadcastTo(y, *shape)});
  return compares || computed == dtype ? out : Cast(out, dtype);
}

GRT_REGISTER("array.binary(op, a, b)", Binary);

}  // namespace graphrt
