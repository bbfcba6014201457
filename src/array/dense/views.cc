// Operations that change only an array's description.
#include <algorithm>

#include "array/core/checks.h"
#include "array/core/packed_types.h"

namespace graphrt {
namespace {

// Fills in the extent given as -1.
Shape ResolveShape(const Checker& check, const NDArray& a, Shape shape) {
  const auto open = std::ranges::find(shape, -1);
  const Shape asked = shape;
  if (open != shape.end()) *open = 1;
  const bool plausible = shape.size() <= kMaxDims && BoundingBytes(shape, a.dtype()) &&
                         std::ranges::none_of(shape, [](int64_t extent) { return extent < 0; });
  int64_t size = 1;
  for (size_t i = 0; plausible && i < shape.size(); ++i) size *= shape[i];
  if (plausible && open != shape.end() && size > 0 && a.size() % size == 0) {
    *open = a.size() / size;
  } else if (!plausible || open != shape.end() || size != a.size()) {
    check.Fail(ErrorKind::kValue, "shape ", asked, " does not determine an arrangement of the ",
               a.size(), " elements of shape ", a.shape());
  }
  return shape;
}

// Strides under which `shape` walks the elements of `a` in order, if there are any. From the last
// axis on, each new axis must divide the run of evenly spaced elements that it lies in.
std::optional<Shape> ViewStrides(const NDArray& a, const Shape& shape) {
  Shape strides(shape.size(), 0);
  int old_axis = a.ndim();
  int64_t run = 1;  // The unclaimed part of the current run: this many elements, `step` apart.
  int64_t step = 0;
  for (size_t i = shape.size(); i-- > 0;) {
    while (run % shape[i] != 0) {
      --old_axis;
      if (a.shape(old_axis) == 1) continue;
      const int64_t stride = a.strides()[old_axis];
      if (run == 1) step = stride;
      if (stride % run != 0 || stride / run != step) return std::nullopt;
      run *= a.shape(old_axis);
    }
    strides[i] = step;
    run /= shape[i];
    if (run > 1) step *= shape[i];
  }
  return strides;
}

}  // namespace

NDArray Slice(const NDArray& a, int64_t dim, int64_t start, int64_t length, int64_t step) {
  const Checker check("slice");
  check.HasRows("a", a);
  const int axis = check.Axis("dim", dim, a.ndim());
  const int64_t extent = a.shape(axis);
  if (length < 0) check.Fail(ErrorKind::kValue, "length must not be negative, got ", length);
  int64_t last = 0;
  if (length > 0 &&
      (start < 0 || start >= extent || __builtin_mul_overflow(length - 1, step, &last) ||
       __builtin_add_overflow(last, start, &last) || last < 0 || last >= extent)) {
    check.Fail(ErrorKind::kIndex, length, " entries from ", start, " in steps of ", step,
               " do not fit in an axis of ", extent);
  }
  Shape shape = ToShape(a.shape());
  Shape strides = ToShape(a.strides());
  const int64_t offset = length > 0 ? start * strides[axis] : 0;
  shape[axis] = length;
  if (length > 1) strides[axis] *= step;
  return StridedView(a, shape, strides, offset);
}

NDArray Narrow(const NDArray& a, int64_t dim, int64_t start, int64_t length) {
  const Checker check("narrow");
  check.HasRows("a", a);
  const int64_t extent = a.shape(check.Axis("dim", dim, a.ndim()));
  if (start < -extent || start > extent) {
    check.Fail(ErrorKind::kIndex, "start must be between ", -extent, " and ", extent, ", got ",
               start);
  }
  if (start < 0) start += extent;
  if (length < 0 || length > extent - start) {
    check.Fail(ErrorKind::kValue, "length must be between 0 and ", extent - start, ", got ",
               length);
  }
  return Slice(a, dim, start, length, 1);
}

NDArray Select(const NDArray& a, int64_t dim, int64_t index) {
  const Checker check("select");
  check.HasRows("a", a);
  const int axis = check.Axis("dim", dim, a.ndim());
  const int64_t extent = a.shape(axis);
  if (index < -extent || index >= extent) {
    check.Fail(ErrorKind::kIndex, "index ", index, " is out of range for an axis of ", extent);
  }
  Shape shape = ToShape(a.shape());
  Shape strides = ToShape(a.strides());
  const int64_t offset = (index < 0 ? index + extent : index) * strides[axis];
  shape.erase(shape.begin() + axis);
  strides.erase(strides.begin() + axis);
  return StridedView(a, shape, strides, offset);
}

NDArray Transpose(const NDArray& a, int64_t dim0, int64_t dim1) {
  const Checker check("transpose");
  check.HasElements("a", a);
  const int first = check.Axis("dim0", dim0, a.ndim());
  const int second = check.Axis("dim1", dim1, a.ndim());
  if (first == second) return a;
  Shape shape = ToShape(a.shape());
  Shape strides = ToShape(a.strides());
  std::swap(shape[first], shape[second]);
  std::swap(strides[first], strides[second]);
  return StridedView(a, shape, strides);
}

NDArray BroadcastTo(const NDArray& a, const Shape& shape) {
  const Checker check("broadcast_to");
  check.HasElements("a", a);
  if (std::ranges::equal(a.shape(), shape)) return a;
  BytesToAllocate("broadcast_to", shape, a.dtype());
  if (BroadcastShapes(shape, a.shape()) != shape) {
    check.Fail(ErrorKind::kValue, "shape ", a.shape(), " does not broadcast to ", shape);
  }
  Shape strides(shape.size(), 0);
  for (int i = 0; i < a.ndim(); ++i) {
    if (a.shape(i) != 1) strides[shape.size() - a.ndim() + i] = a.strides()[i];
  }
  return StridedView(a, shape, strides);
}

NDArray Reshape(const NDArray& a, const Shape& shape) {
  const Checker check("reshape");
  check.HasElements("a", a);
  const Shape resolved = ResolveShape(check, a, shape);
  if (a.is_contiguous()) return StridedView(a, resolved, {});
  const std::optional<Shape> strides = ViewStrides(a, resolved);
  return strides ? StridedView(a, resolved, *strides) : StridedView(Clone(a), resolved, {});
}

GRT_REGISTER("array.slice(a, dim, start, length, step)", Slice);
GRT_REGISTER("array.narrow(a, dim, start, length)", Narrow);
GRT_REGISTER("array.select(a, dim, index)", Select);
GRT_REGISTER("array.transpose(a, dim0, dim1)", Transpose);
GRT_REGISTER("array.broadcast_to(a, shape)", BroadcastTo);
GRT_REGISTER("array.reshape(a, shape)", Reshape);

}  // namespace graphrt
