// The axes are put in memory order, and each run of reduced ones is then one kernel call.
#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "array/core/checks.h"
#include "array/core/dispatch.h"
#include "array/core/packed_types.h"
#include "array/dense/kernels.h"

namespace graphrt {
namespace {

constexpr Checker kCheck("amax");

int64_t Product(const Shape& shape, size_t begin, size_t end) {
  int64_t product = 1;
  for (size_t i = begin; i < end; ++i) product *= shape[i];
  return product;
}

std::vector<bool> ReducedAxes(const NDArray& a, const Shape& dims) {
  std::vector<bool> reduced(std::max(a.ndim(), 1), dims.empty());
  for (const int64_t dim : dims) {
    const int axis = kCheck.Axis("each of dims", dim, a.ndim());
    if (reduced[axis]) kCheck.Fail(ErrorKind::kValue, "dims must not repeat an axis, got ", dims);
    reduced[axis] = true;
  }
  for (int i = 0; i < a.ndim(); ++i) {
    if (reduced[i] && a.shape(i) == 0) {
      kCheck.Fail(ErrorKind::kIndex, "axis ", i, " of shape ", a.shape(),
                  " is empty, and has no maximum");
    }
  }
  return reduced;
}

// The result keeps every axis, and is in the memory order of `a`.
NDArray ReduceInMemoryOrder(const NDArray& a, const std::vector<bool>& reduced) {
  std::vector<int> order(a.ndim());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](int axis) { return std::pair(-std::abs(a.strides()[axis]), axis); });
  Shape shape;
  Shape strides;
  for (const int axis : order) {
    shape.push_back(a.shape(axis));
    strides.push_back(a.strides()[axis]);
  }
  NDArray rest = StridedView(a, shape, strides);
  bool fresh = false;
  for (size_t end = order.size(); end > 0; --end) {
    size_t begin = end;
    while (begin > 0 && reduced[order[begin - 1]]) --begin;
    const int64_t count = Product(shape, begin, end);
    if (count > 1) {
      const Shape folded{Product(shape, 0, begin), count, Product(shape, end, shape.size())};
      const NDArray out = kCheck.Empty({folded[0], folded[2]}, a.dtype(), a.device());
      Launch(a.device(), kernel::Amax{out, Reshape(rest, folded)});
      for (size_t i = begin; i < end; ++i) shape[i] = 1;
      rest = out;
      fresh = true;
    }
  }
  rest = Reshape(fresh ? rest : Clone(rest), shape);
  Shape kept(shape.size());
  for (size_t i = 0; i < order.size(); ++i) {
    kept[order[i]] = shape[i];
    strides[order[i]] = rest.strides()[i];
  }
  return StridedView(rest, kept, strides);
}

}  // namespace

NDArray Amax(const NDArray& a, const Shape& dims, bool keepdim) {
  kCheck.HasElements("a", a);
  if (!RealTypes::Has(a.dtype()))
    kCheck.Fail(ErrorKind::kType, "a must have a real dtype, got ", a.dtype());
  const std::vector<bool> reduced = ReducedAxes(a, dims);
  Shape shape;
  for (int i = 0; i < a.ndim(); ++i) {
    if (!reduced[i] || keepdim) shape.push_back(reduced[i] ? 1 : a.shape(i));
  }
  if (a.size() == 0) return kCheck.Empty(shape, a.dtype(), a.device());
  const NDArray aligned = IsAligned(a, a.dtype().size()) ? a : Clone(a);
  return Reshape(Contiguous(ReduceInMemoryOrder(aligned, reduced)), shape);
}

GRT_REGISTER("array.amax(a, dims, keepdim)", Amax);

}  // namespace graphrt
