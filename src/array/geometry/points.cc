#include "array/geometry/points.h"

#include <graphrt/array/dense.h>
#include <graphrt/array/ids.h>

#include <algorithm>

#include "array/core/each.h"
#include "array/sparse/csr.h"

namespace graphrt::array {

int64_t FirstTrue(const NDArray& flags) {
  const NDArray where = Nonzero(flags);
  return where.size() > 0 ? IdRange(where).first : -1;
}

Points::Points(const Checker& check, std::string_view name, const NDArray& given,
               std::string_view offsets_name, const NDArray& given_offsets) {
  check.HasElements(name, given);
  if (given.dtype() != kFloat32 && given.dtype() != kFloat64)
    check.Fail(ErrorKind::kType, name, " must be float32 or float64, got ", given.dtype());
  if (given.ndim() != 2 || given.shape(1) == 0 || given.shape(0) > INT32_MAX) {
    check.Fail(ErrorKind::kValue, name,
               " must have shape (points, axes), with an axis or more and ", "at most ", INT32_MAX,
               " points, got ", given.shape());
  }
  bounds = {0, given.shape(0)};
  if (given_offsets) {
    const NDArray own =
        CheckOffsets(check, offsets_name, given_offsets, given.shape(0), Cat("the rows of ", name));
    if (own.size() > INT32_MAX) check.Fail(ErrorKind::kValue, offsets_name, " are too many");
    const NDArray host = own.CopyTo(kCpu);
    bounds.assign(Data<int64_t>(host), Data<int64_t>(host) + host.size());
  }
  rows = NDArray::Empty(ToShape(given.shape()), kFloat64, ResultDevice(given.device()));
  Copy(rows, given);
  const NDArray found = NDArray::Empty({size()}, kBool, device());
  ForEach(device(), size(), kernel::FindNonFinite{Data<bool>(found), Data<double>(rows), dims()},
          dims());
  if (const int64_t bad = FirstTrue(found); bad >= 0)
    check.Fail(ErrorKind::kValue, name, "[", bad, "] has a coordinate that is NaN or infinite");
  Index();
}

Points::Points(NDArray coordinates, Shape host_bounds)
    : rows(std::move(coordinates)), bounds(std::move(host_bounds)) {
  Index();
}

void Points::Index() {
  offsets = ToDevice(bounds, device());
  structure_of = RowOfEach(offsets, size(), kInt32);
}

int64_t Points::Largest() const {
  int64_t largest = 0;
  for (int64_t s = 0; s < structures(); ++s) largest = std::max(largest, SizeOf(s));
  return largest;
}

void Points::Normalize(const Checker& check, std::string_view name) const {
  const NDArray is_zero = NDArray::Empty({size()}, kBool, device());
  ForEach(device(), size(), kernel::Normalize{Data<bool>(is_zero), Data<double>(rows), dims()},
          8 * dims());
  if (const int64_t bad = FirstTrue(is_zero); bad >= 0)
    check.Fail(ErrorKind::kValue, name, "[", bad, "] is a zero vector, which has no cosine");
}

}  // namespace graphrt::array
