// Checks on feature arrays, and how two of them broadcast.
//
// The features that a kernel gets share a FloatTypes dtype, and have dense, aligned rows at any row
// stride. Its results are not empty, and are contiguous unless it says otherwise.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_FEATURES_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_FEATURES_H_

#include <graphrt/array/segment.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "array/core/checks.h"

namespace graphrt {

inline ShapeView RowShape(const NDArray& a) { return a.shape().subspan(1); }
Shape WithRows(int64_t rows, ShapeView row_shape);

inline DType AccumulatorOf(DType dtype) { return dtype == kFloat64 ? kFloat64 : kFloat32; }

// `a` itself if it has the dtype.
NDArray AsDType(const NDArray& a, DType dtype);

// How the elements of a result's row come from the rows of two operands.
struct Broadcast {
  // Strides are in elements, and 0 where the operand is repeated.
  struct Axis {
    int64_t extent;
    int64_t lhs;
    int64_t rhs;
  };

  Shape shape;
  int64_t width = 1;
  std::vector<Axis> axes;  // Outermost first, merged where possible, and at least one.

  // Nothing if the shapes do not broadcast. An element of either operand is `unit` numbers long.
  static std::optional<Broadcast> Of(ShapeView lhs, ShapeView rhs, int64_t unit = 1);

  // One row of `width` elements in order, from both.
  static Broadcast Flat(int64_t width) { return {{width}, width, {{width, 1, 1}}}; }
};

// What the forward and the backward calls share: operands with dense rows, and their broadcast.
struct CheckedPair {
  NDArray first;
  NDArray second;
  MessageOp op;
  Broadcast broadcast;
  int64_t depth = 1;
};
// Checks the features of one call, which must agree in dtype and device.
class Features {
 public:
  // `device` is that of `owner`: the graph, or some ids.
  Features(const Checker& check, std::string_view owner, Device device)
      : check_(check), owner_(owner), device_(device) {}

  // The array with dense, aligned rows; null stays null. `each` says what a row stands for.
  NDArray CheckRows(std::string_view name, const NDArray& a, int64_t rows, std::string_view each);

  // The same, but it must be present, and have this very shape.
  NDArray CheckShape(std::string_view name, const NDArray& a, const Shape& shape);

  // Throws a value error unless the rows broadcast. Either array may be null.
  Broadcast Pair(std::string_view lhs_name, const NDArray& lhs, std::string_view rhs_name,
                 const NDArray& rhs) const;

  // Int64 positions of this shape, from a forward call under max or min; null under other reducers.
  NDArray Arg(const NDArray& arg, Reducer reduce, const Shape& shape) const;

  // For a result or a temporary. Nothing may keep it, since it may be one of the ResultBuffers.
  NDArray Empty(const Shape& shape) const;

  // Null unless `wanted`, which is a value error under sum and mean.
  NDArray EmptyArg(const Shape& shape, Reducer reduce, bool wanted) const;

  DType dtype() const { return dtype_; }

 private:
  void CheckTypeAndDevice(std::string_view name, const NDArray& a);
  NDArray Dense(std::string_view name, const NDArray& a) const;

  Checker check_;
  std::string_view owner_;
  Device device_;
  std::string_view first_;
  DType dtype_ = kFloat32;
};

// While it lives, this thread's message passing puts results straight into a caller's arrays, where
// they fit. Each is used at most once, and perhaps for another result than the caller has in mind.
class ResultBuffers {
 public:
  explicit ResultBuffers(std::vector<NDArray> buffers);
  ResultBuffers(const ResultBuffers&) = delete;
  ResultBuffers& operator=(const ResultBuffers&) = delete;
  ~ResultBuffers();

  // Null if none fits.
  static NDArray Claim(const Shape& shape, DType dtype, Device device);

 private:
  std::vector<NDArray> unclaimed_;
  ResultBuffers* outer_;
};

}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_FEATURES_H_
