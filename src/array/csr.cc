#include "array/csr.h"

#include <graphrt/array/dense.h>

#include "array/dense_kernels.h"

namespace graphrt {

Csr BuildCsr(const NDArray& rows, const NDArray& cols, int64_t num_rows, int64_t num_cols) {
  Csr csr{.num_cols = num_cols,
          .num_edges = rows.size(),
          .offsets = Checker("Graph").Empty({num_rows + 1}, kInt64, rows.device()),
          .indices = cols};
  if (rows.size() == 0) {
    Zero(csr.offsets);
  } else {
    Launch(rows.device(), kernel::BuildCsr{csr, rows, cols});
  }
  return csr;
}

std::pair<NDArray, int64_t> CopyIds(const Checker& check, std::string_view name, const NDArray& ids,
                                    int64_t count, std::string_view of) {
  NDArray copy = check.Empty({ids.size()}, kInt32, ids.device());
  int64_t greatest = -1;
  if (ids.size() > 0) Launch(ids.device(), kernel::NarrowIds{copy, ids, greatest});
  if (greatest >= count) {
    check.InRange(name, ids, count, of);
    check.Fail(ErrorKind::kValue, name, " changed while it was being read");
  }
  return {std::move(copy), greatest};
}

NDArray CountIds(const NDArray& ids, int64_t count) {
  NDArray counts = Zeros({count}, kInt64, ids.device());
  Launch(ids.device(), kernel::CountIds{counts, ids});
  return counts;
}

NDArray RowLengths(const NDArray& offsets) {
  const int64_t rows = offsets.size() - 1;
  return Binary(BinaryOp::kSub, Narrow(offsets, 0, 1, rows), Narrow(offsets, 0, 0, rows));
}

NDArray RowOfEach(const NDArray& offsets, int64_t total, DType dtype) {
  NDArray rows = NewEmpty(offsets, {total}, dtype);
  Launch(offsets.device(), kernel::RowOfEach{rows, offsets});
  return rows;
}

}  // namespace graphrt
