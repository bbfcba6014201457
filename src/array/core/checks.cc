#include "array/core/checks.h"

#include <graphrt/array/dense.h>

#include <algorithm>

#include "runtime/cuda_backend.h"
#include "runtime/ndarray/array_access.h"

namespace graphrt {
namespace {

bool IsElementAligned(const NDArray& a) {
  const int64_t size = a.dtype().size();
  return IsAligned(a, std::min<int64_t>(size & -size, 8));
}

}  // namespace

bool HasDenseRows(const NDArray& a) {
  if (a.is_contiguous()) return true;
  int64_t expected = 1;
  for (int i = a.ndim() - 1; i > 0; expected *= a.shape(i--)) {
    if (a.strides()[i] != expected) return false;
  }
  return true;
}

NDArray Contiguous(const NDArray& a) {
  return a.is_contiguous() && IsElementAligned(a) ? a : Clone(a);
}

NDArray DenseRows(const NDArray& a) {
  return HasDenseRows(a) && IsElementAligned(a) ? a : Clone(a);
}

std::optional<Shape> BroadcastShapes(ShapeView a, ShapeView b) {
  if (a.size() < b.size()) std::swap(a, b);
  Shape shape = ToShape(a);
  for (size_t i = 0; i < b.size(); ++i) {
    int64_t& extent = shape[a.size() - b.size() + i];
    if (extent == 1) extent = b[i];
    if (b[i] != 1 && b[i] != extent) return std::nullopt;
  }
  return shape;
}

NDArray StridedView(const NDArray& a, ShapeView shape, ShapeView strides, int64_t offset) {
  DLTensor tensor = a.tensor();
  tensor.ndim = static_cast<int32_t>(shape.size());
  tensor.shape = const_cast<int64_t*>(shape.data());
  tensor.strides = const_cast<int64_t*>(strides.data());
  if (std::ranges::find(shape, 0) == shape.end()) {
    const int64_t bytes = offset * a.dtype().size();
    if (bytes < 0 && tensor.byte_offset == 0) {
      tensor.data = static_cast<char*>(tensor.data) + bytes;
    } else {
      tensor.byte_offset += bytes;
    }
  }
  return a.ViewUnchecked(tensor);
}

void Checker::HasElements(std::string_view name, const NDArray& a) const {
  if (!a) Fail(ErrorKind::kType, name, " must be an array, got a null one");
  if (a.is_opaque())
    Fail(ErrorKind::kType, name, " is an opaque array, which has no data, strides or views");
  if (IsBitPacked(a.dtype(), a.flags())) {
    Fail(ErrorKind::kType, name, " is bit-packed ", a.dtype(),
         ", which can only be exchanged or cloned");
  }
}

void Checker::HasRows(std::string_view name, const NDArray& a) const {
  HasElements(name, a);
  if (a.ndim() == 0) Fail(ErrorKind::kValue, name, " must have at least one axis, got shape ()");
}

void Checker::Writable(std::string_view name, const NDArray& a) const {
  HasElements(name, a);
  if (a.readonly()) Fail(ErrorKind::kValue, name, " is read-only");
  if (OverlapsItself(a)) {
    Fail(ErrorKind::kValue, name, " overlaps itself, with shape ", a.shape(), " and strides ",
         a.strides());
  }
  if (a.device().device_type == kDLCUDA) cuda::NoteUse(a, cuda::Access::kWrite);
}

void Checker::OnDevice(std::string_view name, const NDArray& a, std::string_view other,
                       Device device) const {
  if (ResultDevice(a.device()) == ResultDevice(device)) return;
  Fail(ErrorKind::kValue, name, " must be on the same device as ", other, ", ", device, ", got ",
       a.device());
}

int Checker::Axis(std::string_view name, int64_t axis, int ndim) const {
  const int count = std::max(ndim, 1);
  if (axis < -count || axis >= count) {
    Fail(ErrorKind::kIndex, name, " must be between ", -count, " and ", count - 1, ", got ", axis);
  }
  return static_cast<int>(axis < 0 ? axis + count : axis);
}

NDArray Checker::Empty(const Shape& shape, DType dtype, Device device) const {
  BytesToAllocate(operation_, shape, dtype);
  try {
    NDArray given = cuda::AllocateResult(shape, dtype, device);
    return given ? given : NDArray::Empty(shape, dtype, ResultDevice(device));
  } catch (const Error& error) {
    if (error.cause()) throw;
    Fail(error.kind(), "for a ", dtype, " array of shape ", shape, ", ", error.what());
  }
}

NDArray Checker::EmptyAs(const NDArray& like, const Shape& shape, Device device) const {
  NDArray fresh = Empty(shape, like.dtype(), device);
  if (like.flags() & kGRTArrayPadded) ArrayAccess::AddFlags(fresh, kGRTArrayPadded);
  return fresh;
}

}  // namespace graphrt
