#include "array/dense/id_checks.h"

#include <graphrt/array/dense.h>
#include <graphrt/array/ids.h>

#include "array/core/dispatch.h"
#include "array/dense/kernels.h"

namespace graphrt {
namespace {

// Reads one id, from whichever device holds it.
int64_t IdAt(const NDArray& ids, int64_t position) {
  return *Cast(Narrow(ids, 0, position, 1).CopyTo(kCpu), kInt64).data<const int64_t>();
}

int64_t FirstWhere(BinaryOp op, const NDArray& a, const Operand& b) {
  const NDArray found = Nonzero(Binary(op, a, b));
  return found.size() > 0 ? IdAt(found, 0) : 0;  // Another thread may have written to it.
}

}  // namespace

std::pair<int64_t, int64_t> IdRange(const NDArray& ids) {
  std::pair<int64_t, int64_t> range{0, -1};
  if (ids.size() > 0) Launch(ids.device(), kernel::IdRange{ids, range.first, range.second});
  return range;
}

NDArray CheckIds(const Checker& check, std::string_view name, const NDArray& ids) {
  check.HasElements(name, ids);
  if (!IntegerTypes::Has(ids.dtype()))
    check.Fail(ErrorKind::kType, name, " must have an integer dtype, got ", ids.dtype());
  if (ids.ndim() != 1)
    check.Fail(ErrorKind::kValue, name, " must be one-dimensional, got shape ", ids.shape());
  if (IndexTypes::Has(ids.dtype())) return Contiguous(ids);
  NDArray wide = Cast(ids, kInt64);
  if (ids.dtype() == DTypeOf<uint64_t>() && IdRange(wide).first < 0) {
    const int64_t position = FirstWhere(BinaryOp::kLt, wide, Scalar(int64_t{0}));
    check.Fail(ErrorKind::kIndex, name, "[", position, "] is ",
               static_cast<uint64_t>(IdAt(wide, position)), ", which does not fit in int64");
  }
  return wide;
}

NDArray CheckIds64(const Checker& check, std::string_view name, const NDArray& ids) {
  const NDArray checked = CheckIds(check, name, ids);
  return checked.dtype() == kInt64 ? checked : Cast(checked, kInt64);
}

void CheckInRange(const Checker& check, std::string_view name, const NDArray& ids, int64_t count,
                  std::string_view of) {
  const auto [least, greatest] = IdRange(ids);
  if (least >= 0 && greatest < count) return;
  const int64_t bad = least < 0 ? least : greatest;
  check.Fail(ErrorKind::kIndex, name, "[", FirstWhere(BinaryOp::kEq, ids, Scalar(bad)), "] is ",
             bad, ", outside the range [0, ", count, ") of ", of);
}

NDArray CheckOffsets(const Checker& check, std::string_view name, const NDArray& offsets,
                     int64_t total, std::string_view of) {
  NDArray own = Cast(CheckIds(check, name, offsets), kInt64);
  const int64_t count = own.size() - 1;
  if (count < 0) check.Fail(ErrorKind::kValue, name, " must have at least one entry, got none");
  // All three conditions are read at once, since on a GPU each read is a wait.
  const NDArray falling = Binary(BinaryOp::kLt, Narrow(own, 0, 1, count), Narrow(own, 0, 0, count));
  const NDArray faults =
      Concat({falling, Binary(BinaryOp::kNe, Narrow(own, 0, 0, 1), Scalar(int64_t{0})),
              Binary(BinaryOp::kNe, Narrow(own, 0, count, 1), Scalar(total))});
  if (Nonzero(faults).size() == 0) return own;
  const NDArray falls = Nonzero(falling);
  if (falls.size() > 0) {
    const int64_t at = IdAt(falls, 0);
    check.Fail(ErrorKind::kValue, name, " must not decrease, got ", IdAt(own, at), " then ",
               IdAt(own, at + 1), " at position ", at + 1);
  }
  check.Fail(ErrorKind::kValue, name, " must run from 0 to ", total, ", ", of, ", got ",
             IdAt(own, 0), " to ", IdAt(own, count));
}

}  // namespace graphrt
