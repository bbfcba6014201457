// Facts about where an array's elements lie.
#ifndef GRAPHRT_SRC_RUNTIME_NDARRAY_LAYOUT_H_
#define GRAPHRT_SRC_RUNTIME_NDARRAY_LAYOUT_H_

#include <graphrt/runtime/ndarray.h>

#include <cstdint>
#include <optional>

namespace graphrt {

inline Shape ToShape(ShapeView shape) { return {shape.begin(), shape.end()}; }

// Bytes that the shape would take with every empty axis counted as one, or nothing if they
// overflow. Below this bound no product of extents, or row-major stride, can overflow.
std::optional<int64_t> BoundingBytes(ShapeView shape, DType dtype);

// Bytes of a fresh row-major array. Throws what NDArray::Empty does for a bad shape or dtype.
int64_t BytesToAllocate(std::string_view who, ShapeView shape, DType dtype);

// Whether several elements share a byte. Such arrays are carried and copied whole, and no more.
inline bool IsBitPacked(DType dtype, uint32_t flags) {
  return (dtype.bits * dtype.lanes) % 8 != 0 && (flags & kGRTArrayPadded) == 0;
}

// The addresses [begin, end) that hold every element.
struct ByteRange {
  uintptr_t begin = 0;
  uintptr_t end = 0;
};
inline ByteRange SpannedBytes(const NDArray& array) {
  const DLTensor& tensor = array.tensor();
  const uintptr_t first = reinterpret_cast<uintptr_t>(tensor.data) + tensor.byte_offset;
  if (array.size() == 0) return {first, first};
  const DType dtype = array.dtype();
  if (IsBitPacked(dtype, array.flags())) {
    const int64_t bits = int64_t{dtype.bits} * dtype.lanes;
    return {first, first + array.size() / 8 * bits + (array.size() % 8 * bits + 7) / 8};
  }
  ByteRange range{first, first + dtype.size()};
  for (int i = 0; i < tensor.ndim; ++i) {
    const int64_t reach = (tensor.shape[i] - 1) * tensor.strides[i] * dtype.size();
    (reach < 0 ? range.begin : range.end) += reach;
  }
  return range;
}

// A view of the bytes of a contiguous array, whatever its dtype.
NDArray AsBytes(const NDArray& array);

// An empty array meets every alignment, and every array meets 0.
bool IsAligned(const NDArray& array, uint64_t alignment);

bool HasNegativeStride(const NDArray& array);

// False only if no byte belongs to both. Blocks of columns of one matrix are told apart; subtler
// interleavings count as overlapping.
bool MayOverlap(const NDArray& a, const NDArray& b);

// Whether two indices reach the same element.
bool OverlapsItself(const NDArray& array);

}  // namespace graphrt

#endif  // GRAPHRT_SRC_RUNTIME_NDARRAY_LAYOUT_H_
