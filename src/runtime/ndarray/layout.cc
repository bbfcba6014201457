#include "runtime/ndarray/layout.h"

#include <algorithm>
#include <cstdlib>
#include <utility>
#include <vector>

namespace graphrt {
namespace {

struct Axis {
  int64_t stride;  // Absolute, in elements.
  int64_t extent;
};

// The axes that matter, by rising stride.
std::vector<Axis> SortedAxes(const NDArray& array) {
  std::vector<Axis> axes;
  for (int i = 0; i < array.ndim(); ++i) {
    if (array.shape(i) > 1) axes.push_back({std::abs(array.strides()[i]), array.shape(i)});
  }
  std::ranges::sort(axes, {}, &Axis::stride);
  return axes;
}

// Taken modulo `period` bytes, the array lies within this many bytes of its lowest address.
uint64_t WidthModulo(const NDArray& array, uint64_t period) {
  const int64_t item = array.dtype().size();
  uint64_t width = item;
  for (const Axis& axis : SortedAxes(array)) {
    if (axis.stride * item % period != 0) width += axis.stride * item * (axis.extent - 1);
  }
  return width;
}

}  // namespace

std::optional<int64_t> BoundingBytes(ShapeView shape, DType dtype) {
  int64_t bytes = dtype.size();
  for (const int64_t extent : shape) {
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(extent, 1), &bytes)) return std::nullopt;
  }
  return bytes;
}

int64_t BytesToAllocate(std::string_view who, ShapeView shape, DType dtype) {
  if (!IsValid(dtype)) Fail(ErrorKind::kType, who, ": DLPack names no dtype ", dtype);
  if (shape.size() > kMaxDims) {
    Fail(ErrorKind::kValue, who, ": shape must have at most ", kMaxDims, " axes, got ",
         shape.size());
  }
  if (std::ranges::any_of(shape, [](int64_t extent) { return extent < 0; })) {
    Fail(ErrorKind::kValue, who, ": shape must not be negative, got ", shape);
  }
  const std::optional<int64_t> bytes = BoundingBytes(shape, dtype);
  if (!bytes) {
    Fail(ErrorKind::kMemory, who, ": a ", dtype, " array of shape ", shape,
         " would take more than 2^63 bytes");
  }
  return std::ranges::find(shape, 0) == shape.end() ? *bytes : 0;
}

NDArray AsBytes(const NDArray& array) {
  const DLTensor& tensor = array.tensor();
  if (!array.is_contiguous()) Fail(ErrorKind::kValue, "as_bytes: the array must be contiguous");
  const ByteRange range = SpannedBytes(array);
  auto bytes = static_cast<int64_t>(range.end - range.begin);
  return array.View({tensor.data, tensor.device, 1, kUInt8, &bytes, nullptr, tensor.byte_offset});
}

bool IsAligned(const NDArray& array, uint64_t alignment) {
  const DLTensor& tensor = array.tensor();
  if (alignment == 0 || array.size() == 0) return true;
  return (reinterpret_cast<uintptr_t>(tensor.data) + tensor.byte_offset) % alignment == 0;
}

bool HasNegativeStride(const NDArray& array) {
  return std::ranges::any_of(array.strides(), [](int64_t stride) { return stride < 0; });
}

bool MayOverlap(const NDArray& a, const NDArray& b) {
  if (a.size() == 0 || b.size() == 0) return false;
  const ByteRange in_a = SpannedBytes(a);
  const ByteRange in_b = SpannedBytes(b);
  if (in_a.end <= in_b.begin || in_b.end <= in_a.begin) return false;
  for (const Axis& axis : SortedAxes(a)) {
    const uint64_t period = axis.stride * a.dtype().size();
    if (period == 0) continue;
    const uint64_t gap = (in_b.begin % period + period - in_a.begin % period) % period;
    if (WidthModulo(a, period) <= gap && gap + WidthModulo(b, period) <= period) return false;
  }
  return true;
}

bool OverlapsItself(const NDArray& array) {
  if (array.is_contiguous()) return false;
  const std::vector<Axis> axes = SortedAxes(array);
  int64_t reach = 0;
  bool nested = true;
  for (const Axis& axis : axes) {
    if (axis.stride == 0) return true;
    nested = nested && axis.stride > reach;
    reach += axis.stride * (axis.extent - 1);
  }
  if (nested) return false;
  if (array.size() > reach + 1) return true;

  // Interleaved axes, as in a[:, ::2] of an odd width seen through as_strided: list the offsets.
  std::vector<int64_t> offsets{0};
  offsets.reserve(array.size());
  for (const Axis& axis : axes) {
    const size_t known = offsets.size();
    for (int64_t i = 1; i < axis.extent; ++i) {
      for (size_t j = 0; j < known; ++j) offsets.push_back(offsets[j] + i * axis.stride);
    }
  }
  std::ranges::sort(offsets);
  return std::ranges::adjacent_find(offsets) != offsets.end();
}

}  // namespace graphrt
