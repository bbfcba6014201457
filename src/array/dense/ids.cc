#include <graphrt/array/ids.h>

#include <limits>
#include <utility>

#include "array/core/checks.h"
#include "array/core/dispatch.h"
#include "array/core/packed_types.h"
#include "array/dense/id_checks.h"
#include "array/dense/kernels.h"
#include "array/dense/take.h"

namespace graphrt {
namespace {

struct Sorted {
  NDArray ids;
  NDArray order;
};

Sorted SortIds(const Checker& check, const NDArray& given, bool with_order) {
  // A copy, because the sort reads each id twice and relies on finding it the same.
  const NDArray ids = Cast(CheckIds(check, "ids", given), kInt64);
  Sorted sorted{EmptyLike(ids), with_order ? EmptyLike(ids) : NDArray()};
  // A narrow range saves passes, but on a GPU it would cost a wait.
  const auto [least, greatest] =
      ids.device().is_host() ? IdRange(ids) : std::pair<int64_t, int64_t>(INT64_MIN, INT64_MAX);
  if (ids.size() > 0)
    Launch(ids.device(), kernel::Sort{sorted.ids, sorted.order, ids, least, greatest});
  return sorted;
}

// True at the first of each run of equal ids.
NDArray RunStarts(const NDArray& sorted) {
  const int64_t pairs = sorted.size() - 1;
  if (pairs < 0) return NewEmpty(sorted, {0}, kBool);
  const NDArray differs =
      Binary(BinaryOp::kNe, Narrow(sorted, 0, 1, pairs), Narrow(sorted, 0, 0, pairs));
  return Pad(differs, {1, 0}, PadMode::kConstant, true);
}

// A GPU reads pinned rows where they lie, so `x` may be larger than its memory.
void CheckPinned(const Checker& check, const NDArray& x, Device gpu) {
  const cuda::Backend& backend = cuda::BackendFor(gpu.device_id);
  const auto is_pinned = [&](uintptr_t address) {
    return backend.Locate(reinterpret_cast<void*>(address), gpu.device_id) ==
           Device(kDLCUDAHost, 0);
  };
  const ByteRange range = SpannedBytes(x);
  if (x.size() > 0 && !(is_pinned(range.begin) && is_pinned(range.end - 1))) {
    check.Fail(ErrorKind::kValue, "index must be on the same device as x, ", x.device(), ", got ",
               gpu, "; a GPU can gather from host memory only if that is pinned");
  }
  if (!HasDenseRows(x)) {
    check.Fail(ErrorKind::kValue, "pinned x must have contiguous rows, got shape ", x.shape(),
               " with strides ", x.strides());
  }
}

// An index of -1, as a transform gives for an edge that it added, gets a row of `fill`.
NDArray GatherOrFill(const NDArray& x, const NDArray& index, Scalar fill) {
  const Checker check("gather");
  check.HasRows("x", x);
  const NDArray ids = CheckIds64(check, "index", index);
  check.OnDevice("index", ids, "x", x.device());
  if (const auto [least, greatest] = IdRange(ids); least < -1 || greatest >= x.shape(0)) {
    check.Fail(ErrorKind::kIndex, "index holds ", least < -1 ? least : greatest,
               ", which is neither -1 nor in the range [0, ", x.shape(0), ") of the rows of x");
  }
  Shape one_row = ToShape(x.shape());
  one_row[0] = 1;
  if (x.dtype().code == kDLInt || x.dtype().code == kDLUInt || x.dtype().code == kDLBool) {
    const double held = *Data<double>(Cast(Full({1}, fill, x.dtype()), kFloat64));
    if (const double given = *Data<double>(Full({1}, fill, kFloat64)); given != held)
      check.Fail(ErrorKind::kValue, "fill must be a value that ", x.dtype(), " holds, got ", given);
  }
  const NDArray rows = Concat({Full(one_row, fill, x.dtype(), x.device()), x});
  return Gather(rows, Binary(BinaryOp::kAdd, ids, Scalar(int64_t{1})));
}

}  // namespace

NDArray array::Take(const NDArray& a, const NDArray& index, const Checker& check) {
  Shape shape = ToShape(a.shape());
  shape[0] = index.size();
  NDArray out = check.EmptyAs(a, shape, index.device());
  if (out.size() > 0)
    Launch(index.device(), kernel::MoveRows{out, HasDenseRows(a) ? a : Clone(a), index});
  return out;
}

void array::Put(const NDArray& out, const NDArray& index, const NDArray& values) {
  if (values.size() > 0) Launch(out.device(), kernel::MoveRows{out, values, index, true});
}

NDArray Arange(int64_t start, int64_t stop, int64_t step, DType dtype, Device device) {
  const Checker check("arange");
  if (step == 0) check.Fail(ErrorKind::kValue, "step must not be 0");
  if (!IntegerTypes::Has(dtype) && !FloatTypes::Has(dtype)) {
    check.Fail(ErrorKind::kType, "dtype must be an integer or a float, got ", dtype);
  }
  const bool rising = step > 0;
  const auto distance =
      rising ? static_cast<uint64_t>(stop) - start : static_cast<uint64_t>(start) - stop;
  const uint64_t stride = rising ? step : -static_cast<uint64_t>(step);
  const uint64_t count = (rising ? start < stop : start > stop) ? (distance - 1) / stride + 1 : 0;
  if (!std::in_range<int64_t>(count))
    check.Fail(ErrorKind::kMemory, count, " numbers are too many");
  if (count > 0 && dtype.is_integer()) {
    const auto last = static_cast<int64_t>(start + (count - 1) * step);
    IntegerTypes::Dispatch(dtype, [&]<class T>(Tag<T>) {
      if (std::in_range<T>(start) && std::in_range<T>(last)) return;
      check.Fail(ErrorKind::kValue, "the numbers from ", start, " to ", last, " do not fit in ",
                 dtype);
    });
  }
  NDArray out =
      check.Empty({static_cast<int64_t>(count)}, dtype == kInt32 ? kInt32 : kInt64, device);
  Launch(device, kernel::Arange{out, start, step});
  return out.dtype() == dtype ? out : Cast(out, dtype);
}

NDArray Cumsum(const NDArray& ids, bool prepend_zero) {
  const Checker check("cumsum");
  check.HasElements("ids", ids);
  const NDArray counts = CheckIds64(check, "ids", ids.dtype() == kBool ? Cast(ids, kInt64) : ids);
  const int64_t skip = prepend_zero ? 1 : 0;
  NDArray out = check.Empty({counts.size() + skip}, kInt64, counts.device());
  Zero(Narrow(out, 0, 0, skip));
  Launch(counts.device(), kernel::Cumsum{Narrow(out, 0, skip, counts.size()), counts});
  return out;
}

NDArray Sort(const NDArray& ids) { return SortIds(Checker("sort"), ids, false).ids; }

NDArray Argsort(const NDArray& ids) { return SortIds(Checker("argsort"), ids, true).order; }

NDArray Unique(const NDArray& ids) {
  const Checker check("unique");
  const NDArray sorted = SortIds(check, ids, false).ids;
  return array::Take(sorted, Nonzero(RunStarts(sorted)));
}

std::pair<NDArray, NDArray> UniqueWithInverse(const NDArray& ids) {
  const Checker check("unique");
  const Sorted sorted = SortIds(check, ids, true);
  const NDArray starts = RunStarts(sorted.ids);
  NDArray distinct = array::Take(sorted.ids, Nonzero(starts));
  if (starts.size() > 0) Zero(Narrow(starts, 0, 0, 1));
  Launch(ids.device(), kernel::MoveRows{sorted.ids, Cumsum(starts), sorted.order, true});
  return {std::move(distinct), sorted.ids};
}

NDArray Nonzero(const NDArray& a) {
  const Checker check("nonzero");
  check.HasElements("a", a);
  if (!NumberTypes::Has(a.dtype()))
    check.Fail(ErrorKind::kType, "a must hold numbers, got ", a.dtype());
  if (a.ndim() != 1)
    check.Fail(ErrorKind::kValue, "a must be one-dimensional, got shape ", a.shape());
  NDArray out;
  Launch(a.device(), kernel::Nonzero{out, a.dtype() == kBool ? Contiguous(a) : Cast(a, kBool)});
  return out;
}

NDArray Repeat(const NDArray& a, int64_t count) {
  Checker("repeat").HasRows("a", a);
  return Repeat(a, BroadcastTo(Full({}, count, kInt64, a.device()), {a.shape(0)}));
}

NDArray Repeat(const NDArray& a, const NDArray& counts) {
  const Checker check("repeat");
  check.HasRows("a", a);
  const NDArray checked =
      Clone(CheckIds(check, "counts", counts));  // So that they stay as checked.
  check.OnDevice("counts", checked, "a", a.device());
  if (checked.size() != a.shape(0)) {
    check.Fail(ErrorKind::kValue, "counts must have one entry for each of ", a.shape(0),
               " rows, got ", checked.size());
  }
  if (const int64_t least = IdRange(checked).first; least < 0) {
    check.Fail(ErrorKind::kValue, "counts must not be negative, got ", least);
  }
  const NDArray offsets = Cumsum(checked, true);
  const auto [wrapped, total] = IdRange(offsets);
  if (wrapped < 0) check.Fail(ErrorKind::kMemory, "counts add up to more than 2^63");
  const NDArray rows = check.Empty({total}, kInt64, a.device());
  Launch(a.device(), kernel::RowOfEach{rows, offsets});
  return array::Take(a, rows, check);
}

NDArray Gather(const NDArray& x, const NDArray& index) {
  const Checker check("gather");
  check.HasRows("x", x);
  const NDArray ids = CheckIds(check, "index", index);
  if (x.device().is_host() && ids.device().device_type == kDLCUDA) {
    CheckPinned(check, x, ids.device());
  } else {
    check.OnDevice("index", ids, "x", x.device());
  }
  CheckInRange(check, "index", ids, x.shape(0), "the rows of x");
  return array::Take(x, ids, check);
}

GRT_REGISTER("array.arange(start, stop, step, dtype, device)", Arange);
GRT_REGISTER("array.cumsum(ids, prepend_zero)", Cumsum);
GRT_REGISTER("array.sort(ids)", Sort);
GRT_REGISTER("array.argsort(ids)", Argsort);
GRT_REGISTER("array.unique(ids)", Unique);
GRT_REGISTER("array.unique_inverse(ids)", UniqueWithInverse);
GRT_REGISTER("array.nonzero(a)", Nonzero);
GRT_REGISTER("array.gather(x, index, fill)",
             [](const NDArray& x, const NDArray& index, const std::optional<Scalar>& fill) {
               return fill ? GatherOrFill(x, index, *fill) : Gather(x, index);
             },
             {Value()});
GRT_REGISTER("array.repeat(a, counts)", [](const NDArray& a, const Value& counts) {
  if (counts.tag() == kGRTArray) return Repeat(a, counts.As<NDArray>());
  if (counts.tag() != kGRTInt) Fail(ErrorKind::kType, "repeat: counts must be an int or an array");
  return Repeat(a, counts.As<int64_t>());
});

}  // namespace graphrt
