// The dense and id operations, called through the registry. array/dense.h and array/ids.h say what
// each does. Including this header gives a plugin the whole stable interface.
#ifndef GRAPHRT_STABLE_OPS_H_
#define GRAPHRT_STABLE_OPS_H_

#include <graphrt/stable/function.h>
#include <graphrt/stable/tensor.h>

#include <optional>
#include <utility>
#include <vector>

#pragma GCC visibility push(hidden)
namespace graphrt::stable {

inline Tensor EmptyLike(const Tensor& a) { return Call("array.empty_like", a).As<Tensor>(); }

inline Tensor NewEmpty(const Tensor& a, const Shape& shape, std::optional<DLDataType> dtype = {}) {
  return Call("array.new_empty", a, shape, dtype).As<Tensor>();
}

inline Tensor NewZeros(const Tensor& a, const Shape& shape, std::optional<DLDataType> dtype = {}) {
  return Call("array.new_zeros", a, shape, dtype).As<Tensor>();
}

inline Tensor Full(const Shape& shape, const Value& value, DLDataType dtype,
                   DLDevice device = kCpu) {
  return Call("array.full", shape, value, dtype, device).As<Tensor>();
}

inline void Fill(const Tensor& a, const Value& value) { Call("array.fill_", a, value); }

inline void Zero(const Tensor& a) { Call("array.zero_", a); }

inline void Copy(const Tensor& a, const Tensor& src, bool non_blocking = false) {
  Call("array.copy_", a, src, non_blocking);
}

inline Tensor Clone(const Tensor& a) { return Call("array.clone", a).As<Tensor>(); }

inline Tensor Cast(const Tensor& a, DLDataType dtype) {
  return Call("array.cast", a, dtype).As<Tensor>();
}

inline Tensor Narrow(const Tensor& a, int64_t dim, int64_t start, int64_t length) {
  return Call("array.narrow", a, dim, start, length).As<Tensor>();
}

inline Tensor Transpose(const Tensor& a, int64_t dim0, int64_t dim1) {
  return Call("array.transpose", a, dim0, dim1).As<Tensor>();
}

inline Tensor Reshape(const Tensor& a, const Shape& shape) {
  return Call("array.reshape", a, shape).As<Tensor>();
}

// `mode` is "constant", "reflect", "replicate" or "circular".
inline Tensor Pad(const Tensor& a, const Shape& pad, const char* mode = "constant",
                  const Value& value = 0) {
  return Call("array.pad", a, pad, mode, value).As<Tensor>();
}

inline Tensor Amax(const Tensor& a, const Shape& dims, bool keepdim = false) {
  return Call("array.amax", a, dims, keepdim).As<Tensor>();
}

inline Tensor Concat(const std::vector<Tensor>& arrays, int64_t dim = 0) {
  return Call("array.concat", arrays, dim).As<Tensor>();
}

// `op` is add, sub, mul, div, floordiv, mod, eq, ne, lt, le, gt or ge. One operand may be a number.
inline Tensor Binary(const char* op, const Value& a, const Value& b) {
  return Call("array.binary", op, a, b).As<Tensor>();
}

inline Tensor Arange(int64_t start, int64_t stop, int64_t step = 1,
                     DLDataType dtype = DTypeOf<int64_t>(), DLDevice device = kCpu) {
  return Call("array.arange", start, stop, step, dtype, device).As<Tensor>();
}

inline Tensor Cumsum(const Tensor& ids, bool prepend_zero = false) {
  return Call("array.cumsum", ids, prepend_zero).As<Tensor>();
}

inline Tensor Sort(const Tensor& ids) { return Call("array.sort", ids).As<Tensor>(); }

inline Tensor Argsort(const Tensor& ids) { return Call("array.argsort", ids).As<Tensor>(); }

inline Tensor Unique(const Tensor& ids) { return Call("array.unique", ids).As<Tensor>(); }

inline std::pair<Tensor, Tensor> UniqueWithInverse(const Tensor& ids) {
  const auto both = Call("array.unique_inverse", ids).As<std::vector<Tensor>>();
  return {both.at(0), both.at(1)};
}

inline Tensor Nonzero(const Tensor& a) { return Call("array.nonzero", a).As<Tensor>(); }

// `counts` is an int or a Tensor.
inline Tensor Repeat(const Tensor& a, const Value& counts) {
  return Call("array.repeat", a, counts).As<Tensor>();
}

inline Tensor Gather(const Tensor& x, const Tensor& index) {
  return Call("array.gather", x, index).As<Tensor>();
}

}  // namespace graphrt::stable
#pragma GCC visibility pop

#endif  // GRAPHRT_STABLE_OPS_H_
