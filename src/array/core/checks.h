// The checks that front files share. Each names the operation and the argument in its errors.
#ifndef GRAPHRT_SRC_ARRAY_CORE_CHECKS_H_
#define GRAPHRT_SRC_ARRAY_CORE_CHECKS_H_

#include <graphrt/runtime/ndarray.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/cuda_backend.h"
#include "runtime/ndarray/layout.h"

namespace graphrt {

// Where results for an array on `device` go: pinned memory gives ordinary host memory.
inline Device ResultDevice(Device device) { return device.is_host() ? kCpu : device; }

// The elements of an array that a front file has checked; null for a null array. On a GPU, this is
// also what puts the caller's kernels after another stream's writes to them.
template <class T>
T* Data(const NDArray& array) {
  if (!array) return nullptr;
  if (array.device().device_type == kDLCUDA) [[unlikely]]
    cuda::NoteUse(array, cuda::Access::kRead);
  return static_cast<T*>(array.raw_data());
}

// These three are for an array with a first axis. A dense row's elements lie in order without gaps.
inline int64_t RowWidth(const NDArray& a) {
  int64_t width = 1;
  for (const int64_t extent : a.shape().subspan(1)) width *= extent;
  return width;
}
inline int64_t RowStrideBytes(const NDArray& a) { return a.strides()[0] * a.dtype().size(); }
bool HasDenseRows(const NDArray& a);

// `a` itself if it is aligned, and contiguous or dense within each row; otherwise a copy that is.
NDArray Contiguous(const NDArray& a);
NDArray DenseRows(const NDArray& a);

// NumPy's rule. Nothing if the shapes do not broadcast.
std::optional<Shape> BroadcastShapes(ShapeView a, ShapeView b);

// A view of `a` that starts `offset` elements further on. The caller knows that it is in bounds.
NDArray StridedView(const NDArray& a, ShapeView shape, ShapeView strides, int64_t offset = 0);

class Checker {
 public:
  explicit constexpr Checker(std::string_view operation) : operation_(operation) {}

  template <class... Parts>
  [[noreturn]] void Fail(ErrorKind kind, const Parts&... parts) const {
    graphrt::Fail(kind, operation_, ": ", parts...);
  }

  // It is not null, opaque or bit-packed.
  void HasElements(std::string_view name, const NDArray& a) const;

  // As HasElements, and it has a first axis.
  void HasRows(std::string_view name, const NDArray& a) const;

  // As HasElements, and each element may be written and is a different one. Every write to
  // an array that the call did not allocate comes after this, which on a GPU notes the write.
  void Writable(std::string_view name, const NDArray& a) const;

  void OnDevice(std::string_view name, const NDArray& a, std::string_view other,
                Device device) const;

  // An axis of an array with `ndim` axes, from 0. As in PyTorch, a 0-d array accepts 0 and -1.
  int Axis(std::string_view name, int64_t axis, int ndim) const;

  // NDArray::Empty, with this operation's name on its errors.
  NDArray Empty(const Shape& shape, DType dtype, Device device) const;

  // The same with the dtype of `like`, and its padding of narrow elements.
  NDArray EmptyAs(const NDArray& like, const Shape& shape, Device device) const;
  NDArray EmptyAs(const NDArray& like, const Shape& shape) const {
    return EmptyAs(like, shape, like.device());
  }

 private:
  std::string_view operation_;
};

}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_CORE_CHECKS_H_
