// Copies, conversions and concatenation.
#include <algorithm>

#include "array/core/checks.h"
#include "array/core/dispatch.h"
#include "array/core/packed_types.h"
#include "array/dense/kernels.h"

namespace graphrt {
namespace {

void CheckConvertible(const Checker& check, DType from, DType to) {
  if (from == to || (NumberTypes::Has(from) && NumberTypes::Has(to))) return;
  check.Fail(ErrorKind::kType, "cannot convert ", from, " to ", to);
}

bool IsSameView(const NDArray& a, const NDArray& b) {
  return a.raw_data() == b.raw_data() && a.dtype() == b.dtype() && a.device() == b.device() &&
         std::ranges::equal(a.shape(), b.shape()) && std::ranges::equal(a.strides(), b.strides());
}

}  // namespace

void Copy(const NDArray& a, const NDArray& src, bool non_blocking) {
  const Checker check("copy_");
  check.Writable("a", a);
  check.HasElements("src", src);
  CheckConvertible(check, src.dtype(), a.dtype());
  const Shape shape = ToShape(a.shape());
  if (BroadcastShapes(shape, src.shape()) != shape) {
    check.Fail(ErrorKind::kValue, "src must broadcast to shape ", shape, ", got ", src.shape());
  }
  if (IsSameView(a, src)) return;
  const Device device = ResultDevice(a.device());
  const bool elsewhere = ResultDevice(src.device()) != device;
  if (elsewhere && a.is_contiguous() && src.is_contiguous() && a.dtype() == src.dtype() &&
      a.size() == src.size()) {
    return Transfer(a, src, !non_blocking);
  }
  const bool staged = elsewhere || MayOverlap(a, src);
  Launch(device, kernel::Copy{a, BroadcastTo(staged ? src.CopyTo(device) : src, shape)});
}

NDArray Clone(const NDArray& a) {
  if (!a || a.is_opaque()) Checker("clone").HasElements("a", a);
  return a.CopyTo(ResultDevice(a.device()));
}

NDArray Cast(const NDArray& a, DType dtype) {
  const Checker check("cast");
  check.HasElements("a", a);
  CheckConvertible(check, a.dtype(), dtype);
  if (dtype == a.dtype()) return Clone(a);
  NDArray out = check.Empty(ToShape(a.shape()), dtype, a.device());
  Launch(a.device(), kernel::Copy{out, a});
  return out;
}

NDArray Concat(const std::vector<NDArray>& arrays, int64_t dim) {
  const Checker check("concat");
  if (arrays.empty()) check.Fail(ErrorKind::kValue, "arrays must not be empty");
  const NDArray& first = arrays.front();
  check.HasRows("arrays[0]", first);
  const int axis = check.Axis("dim", dim, first.ndim());
  Shape shape = ToShape(first.shape());
  int64_t total = 0;
  for (const NDArray& part : arrays) {
    const std::string name = Cat("arrays[", &part - arrays.data(), "]");
    check.HasRows(name, part);
    check.OnDevice(name, part, "arrays[0]", first.device());
    if (part.dtype() != first.dtype()) {
      check.Fail(ErrorKind::kType, name, " must be ", first.dtype(), " like arrays[0], got ",
                 part.dtype());
    }
    if (part.ndim() == first.ndim()) shape[axis] = part.shape(axis);
    if (!std::ranges::equal(shape, part.shape())) {
      check.Fail(ErrorKind::kValue, name, " must match shape ", first.shape(), " apart from axis ",
                 axis, ", got ", part.shape());
    }
    if (__builtin_add_overflow(total, part.shape(axis), &total)) {
      check.Fail(ErrorKind::kMemory, "the result would have more than 2^63 entries");
    }
  }
  shape[axis] = total;
  NDArray out = check.EmptyAs(first, shape);
  int64_t start = 0;
  for (const NDArray& part : arrays) {
    Copy(Narrow(out, axis, start, part.shape(axis)), part);
    start += part.shape(axis);
  }
  return out;
}

GRT_REGISTER("array.copy_(a, src, non_blocking)", Copy);
GRT_REGISTER("array.clone(a)", Clone);
GRT_REGISTER("array.cast(a, dtype)", Cast);
GRT_REGISTER("array.concat(arrays, dim)", Concat);

}  // namespace graphrt
