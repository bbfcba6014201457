#include "array/message/features.h"

#include <graphrt/array/dense.h>

#include <algorithm>

#include "array/core/dispatch.h"

namespace graphrt {

Shape WithRows(int64_t rows, ShapeView row_shape) {
  Shape shape(row_shape.size() + 1, rows);
  std::ranges::copy(row_shape, shape.begin() + 1);
  return shape;
}

NDArray AsDType(const NDArray& a, DType dtype) { return a.dtype() == dtype ? a : Cast(a, dtype); }

std::optional<Broadcast> Broadcast::Of(ShapeView lhs, ShapeView rhs, int64_t unit) {
  std::optional<Shape> shape = BroadcastShapes(lhs, rhs);
  if (!shape) return std::nullopt;
  if (!BoundingBytes(*shape, kInt64))
    Fail(ErrorKind::kMemory, "rows of shape ", *shape, " are too large");
  Broadcast result{.shape = *std::move(shape)};
  int64_t lhs_stride = unit;
  int64_t rhs_stride = unit;
  for (size_t back = 1; back <= result.shape.size(); ++back) {
    const int64_t extent = result.shape[result.shape.size() - back];
    if (extent == 1) continue;
    const bool in_lhs = back <= lhs.size() && lhs[lhs.size() - back] != 1;
    const bool in_rhs = back <= rhs.size() && rhs[rhs.size() - back] != 1;
    Axis* inner = result.axes.empty() ? nullptr : &result.axes.front();
    if (inner && (inner->lhs != 0) == in_lhs && (inner->rhs != 0) == in_rhs) {
      inner->extent *= extent;
    } else {
      result.axes.insert(result.axes.begin(),
                         {extent, in_lhs ? lhs_stride : 0, in_rhs ? rhs_stride : 0});
    }
    result.width *= extent;
    if (in_lhs) lhs_stride *= extent;
    if (in_rhs) rhs_stride *= extent;
  }
  if (result.axes.empty()) result.axes.push_back({1, unit, unit});
  return result;
}

void Features::CheckTypeAndDevice(std::string_view name, const NDArray& a) {
  check_.HasElements(name, a);
  if (!FloatTypes::Has(a.dtype())) {
    check_.Fail(ErrorKind::kType, name, " must be float16, bfloat16, float32 or float64, got ",
                a.dtype());
  }
  if (first_.empty()) {
    first_ = name;
    dtype_ = a.dtype();
  }
  if (a.dtype() != dtype_) {
    check_.Fail(ErrorKind::kType, name, " must be ", dtype_, " like ", first_, ", got ", a.dtype());
  }
  check_.OnDevice(name, a, owner_, device_);
}

NDArray Features::Dense(std::string_view name, const NDArray& a) const {
  try {
    return DenseRows(a);
  } catch (const Error& error) {
    if (error.cause()) throw;
    check_.Fail(error.kind(), name, " needs a copy with dense rows: ", error.what());
  }
}

NDArray Features::CheckRows(std::string_view name, const NDArray& a, int64_t rows,
                            std::string_view each) {
  if (!a) return a;
  CheckTypeAndDevice(name, a);
  if (a.ndim() == 0 || a.shape(0) != rows) {
    check_.Fail(ErrorKind::kValue, name, " must have ", rows, " rows, one per ", each,
                ", got shape ", a.shape());
  }
  return Dense(name, a);
}

NDArray Features::CheckShape(std::string_view name, const NDArray& a, const Shape& shape) {
  CheckTypeAndDevice(name, a);
  if (!std::ranges::equal(a.shape(), shape)) {
    check_.Fail(ErrorKind::kValue, name, " must have shape ", shape, ", got ", a.shape());
  }
  return Dense(name, a);
}

Broadcast Features::Pair(std::string_view lhs_name, const NDArray& lhs, std::string_view rhs_name,
                         const NDArray& rhs) const {
  std::optional<Broadcast> pair =
      Broadcast::Of(RowShape(lhs ? lhs : rhs), RowShape(rhs ? rhs : lhs));
  if (!pair) {
    check_.Fail(ErrorKind::kValue, "the axes after the first must broadcast, got ", lhs_name,
                " of shape ", lhs.shape(), " and ", rhs_name, " of shape ", rhs.shape());
  }
  return *std::move(pair);
}

NDArray Features::Arg(const NDArray& arg, Reducer reduce, const Shape& shape) const {
  if (reduce != Reducer::kMax && reduce != Reducer::kMin) return {};
  check_.HasElements("arg", arg);
  check_.OnDevice("arg", arg, owner_, device_);
  if (!IndexTypes::Has(arg.dtype()))
    check_.Fail(ErrorKind::kType, "arg must be int32 or int64, got ", arg.dtype());
  if (!std::ranges::equal(arg.shape(), shape)) {
    check_.Fail(ErrorKind::kValue, "arg must have shape ", shape, ", got ", arg.shape());
  }
  return Contiguous(AsDType(arg, kInt64));
}

NDArray Features::Empty(const Shape& shape) const {
  NDArray offered = ResultBuffers::Claim(shape, dtype_, device_);
  return offered ? offered : check_.Empty(shape, dtype_, device_);
}

NDArray Features::EmptyArg(const Shape& shape, Reducer reduce, bool wanted) const {
  if (!wanted) return {};
  if (reduce != Reducer::kMax && reduce != Reducer::kMin) {
    check_.Fail(ErrorKind::kValue, "return_arg needs reduce 'max' or 'min', got '",
                reduce == Reducer::kSum ? "sum" : "mean", "'");
  }
  return check_.Empty(shape, kInt64, device_);
}

namespace {
thread_local ResultBuffers* current_buffers = nullptr;
}  // namespace

ResultBuffers::ResultBuffers(std::vector<NDArray> buffers)
    : unclaimed_(std::move(buffers)), outer_(std::exchange(current_buffers, this)) {}

ResultBuffers::~ResultBuffers() { current_buffers = outer_; }

NDArray ResultBuffers::Claim(const Shape& shape, DType dtype, Device device) {
  constexpr uintptr_t kWidestVector = 64;
  if (!current_buffers || device != kCpu) return {};
  for (NDArray& buffer : current_buffers->unclaimed_) {
    if (buffer && buffer.dtype() == dtype && buffer.device() == device &&
        std::ranges::equal(buffer.shape(), shape) &&
        reinterpret_cast<uintptr_t>(buffer.raw_data()) % kWidestVector == 0)
      return std::exchange(buffer, {});
  }
  return {};
}

}  // namespace graphrt
