#include "array/sparse/csr.h"

#include <graphrt/array/dense.h>
#include <graphrt/runtime/registry.h>

#include <atomic>

#include "array/dense/kernels.h"

namespace graphrt {
namespace {
std::atomic<bool> force_wide_ids{false};
}  // namespace

Csr BuildCsr(const NDArray& rows, const NDArray& cols, int64_t num_rows, int64_t num_cols) {
  // The graph would keep a grouping that does not exist until the capture is replayed.
  if (const Device device = rows.device(); device.device_type == kDLCUDA) {
    cuda::BackendFor(device.device_id)
        .RefuseCapture(device.device_id,
                       "group a graph's edges; make the same call once before capturing");
  }
  Csr csr{.num_cols = num_cols,
          .num_edges = rows.size(),
          .offsets = NDArray::Empty({num_rows + 1}, kInt64, rows.device()),
          .indices = cols};
  if (rows.size() == 0) {
    Zero(csr.offsets);
  } else {
    Launch(rows.device(),
           kernel::BuildCsr{csr, rows, cols, rows.size() > INT32_MAX || force_wide_ids});
  }
  return csr;
}

std::vector<CopiedIds> CopyIds(const Checker& check, const std::vector<IdsToCopy>& all) {
  const Device device = ResultDevice(all.front().ids.device());
  const NDArray greatest = Full({std::ssize(all)}, int64_t{-1}, kInt64, device);
  std::vector<CopiedIds> copies;
  for (const IdsToCopy& given : all) {
    const NDArray copy = check.Empty({given.ids.size()}, kInt32, device);
    if (copy.size() > 0)
      Launch(device, kernel::NarrowIds{copy, given.ids, Select(greatest, 0, std::ssize(copies))});
    copies.push_back({copy, -1});
  }
  const NDArray found = greatest.CopyTo(kCpu);
  for (size_t i = 0; i < all.size(); ++i) {
    copies[i].greatest = Data<int64_t>(found)[i];
    if (copies[i].greatest < all[i].count) continue;
    CheckInRange(check, all[i].name, all[i].ids, all[i].count, all[i].of);
    check.Fail(ErrorKind::kValue, all[i].name, " changed while it was being read");
  }
  return copies;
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

// Gives graphs built from now on the 64-bit edge ids that otherwise need 2^31 edges.
GRT_REGISTER("testing.force_wide_edge_ids(on)", [](bool on) { force_wide_ids = on; });

}  // namespace graphrt
