// Dense operations, for any strides, with PyTorch's semantics.
//
// A negative axis counts from the end, and one out of range is an index error. New arrays are
// row-major. Writing to an array that is read-only, or that overlaps itself, is a value error. An
// opaque array is a type error wherever elements are needed.
#ifndef GRAPHRT_ARRAY_DENSE_H_
#define GRAPHRT_ARRAY_DENSE_H_

#include <graphrt/runtime/ndarray.h>

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

namespace graphrt {

// A number to store in an array. One that the dtype cannot hold is a value error.
using Scalar = std::variant<bool, int64_t, double>;

GRT_API NDArray EmptyLike(const NDArray& a);
GRT_API NDArray NewEmpty(const NDArray& a, const Shape& shape, std::optional<DType> dtype = {});
GRT_API NDArray NewZeros(const NDArray& a, const Shape& shape, std::optional<DType> dtype = {});
GRT_API NDArray Zeros(const Shape& shape, DType dtype, Device device = kCpu);
GRT_API NDArray Full(const Shape& shape, Scalar value, DType dtype, Device device = kCpu);

GRT_API void Fill(const NDArray& a, Scalar value);
GRT_API void Zero(const NDArray& a);

// Broadcasts `src` to the shape of `a` and converts it. The two may overlap. Integers wrap, floats
// truncate (to an unspecified value if out of range), and complex numbers keep their real part.
// Floats narrower than 16 bits are copied but not converted. With `non_blocking`, a copy between
// pinned memory and a GPU, of contiguous arrays of one dtype, is only queued.
GRT_API void Copy(const NDArray& a, const NDArray& src, bool non_blocking = false);

// Both always copy.
GRT_API NDArray Clone(const NDArray& a);
GRT_API NDArray Cast(const NDArray& a, DType dtype);

// Views. Slice takes `length` entries, `step` apart; Select takes one and drops the axis.
GRT_API NDArray Narrow(const NDArray& a, int64_t dim, int64_t start, int64_t length);
GRT_API NDArray Slice(const NDArray& a, int64_t dim, int64_t start, int64_t length, int64_t step);
GRT_API NDArray Select(const NDArray& a, int64_t dim, int64_t index);
GRT_API NDArray Transpose(const NDArray& a, int64_t dim0, int64_t dim1);
GRT_API NDArray BroadcastTo(const NDArray& a, const Shape& shape);

// One extent may be -1. A view if the strides allow, and otherwise a copy.
GRT_API NDArray Reshape(const NDArray& a, const Shape& shape);

enum class PadMode : uint8_t { kConstant, kReflect, kReplicate, kCircular };

// `pad` holds the amounts before and after the last axis, then the one before it, and so on. A
// negative amount crops.
GRT_API NDArray Pad(const NDArray& a, const Shape& pad, PadMode mode = PadMode::kConstant,
                    Scalar value = int64_t{0});

// Over every axis if `dims` is empty. NaN propagates. Reducing an empty axis is an index error.
GRT_API NDArray Amax(const NDArray& a, const Shape& dims, bool keepdim = false);

// The arrays have one dtype and device, and one shape apart from `dim`.
GRT_API NDArray Concat(const std::vector<NDArray>& arrays, int64_t dim = 0);

enum class BinaryOp : uint8_t {
  kAdd,
  kSub,
  kMul,
  kDiv,
  kFloorDiv,
  kMod,
  kEq,
  kNe,
  kLt,
  kLe,
  kGt,
  kGe
};

// Elementwise, with broadcasting. Operands of one dtype keep it, as does an array beside a scalar
// of its kind; mixed integers give int64, and mixed kinds the wider float. kDiv on integers gives
// float64, and comparisons give bool. Integers wrap, kFloorDiv and kMod round down as in Python,
// and an integer division by zero is a value error. Complex and uint64 are type errors.
using Operand = std::variant<NDArray, Scalar>;
GRT_API NDArray Binary(BinaryOp op, const Operand& a, const Operand& b);

}  // namespace graphrt

#endif  // GRAPHRT_ARRAY_DENSE_H_
