#include "array/sampling/borrowed.h"

#include <graphrt/array/dense.h>

#include <algorithm>

namespace graphrt::array {
namespace {

NDArray NoFaults(Device device) { return Zeros({BorrowedView::kFaults}, kInt32, device); }

void CheckFaults(const Checker& check, const BorrowedCsr& csr, const NDArray& faults) {
  const NDArray host = faults.CopyTo(kCpu);
  const int32_t* found = Data<int32_t>(host);
  if (found[BorrowedView::kOffsets] != 0)
    check.Fail(ErrorKind::kValue, "indptr must rise, within the ", csr.indices.size(), " indices");
  if (found[BorrowedView::kIndices] != 0) {
    check.Fail(ErrorKind::kIndex, "indices holds an id outside the range [0, ", csr.num_cols,
               ") of the nodes");
  }
  if (found[BorrowedView::kTimes] != 0)
    check.Fail(ErrorKind::kValue, "each row of a CsrView must be in order of time, with no NaN");
}

}  // namespace

BorrowedCsr::BorrowedCsr(const Checker& check, const NDArray& given_offsets,
                         const NDArray& given_indices, int64_t columns)
    : offsets(CheckIds(check, "indptr", given_offsets)),
      indices(CheckIds(check, "indices", given_indices)),
      num_cols(columns) {
  check.OnDevice("indices", indices, "indptr", offsets.device());
  if (offsets.size() == 0) check.Fail(ErrorKind::kValue, "indptr must not be empty");
  if (num_cols == 0 && indices.size() > 0)
    check.Fail(ErrorKind::kIndex, "indices holds ids, and there are no nodes");
}

Entries BorrowedSampler::Draw(const NDArray& nodes, int64_t fanout, Random random,
                              const NDArray& trees) const {
  const Device device = nodes.device();
  const NDArray faults = NoFaults(device);
  const BorrowedView view(csr, faults);
  const NDArray bounds = NewEmpty(nodes, {2, nodes.size()}, kInt64);
  int64_t* const begins = Data<int64_t>(bounds);
  int64_t* const ends = begins + nodes.size();
  ForEach(device, nodes.size(), kernel::BorrowRows{begins, ends, view, Data<int32_t>(nodes)},
          kMiss);
  const auto line = [&](const Times& own) {
    return kernel::BorrowedTimes{view, TimeView(own), own.of_nodes, Data<int64_t>(cutoffs),
                                 Data<int32_t>(trees)};
  };
  if (times)
    ForEach(device, nodes.size(), kernel::BorrowPast{begins, ends, line(*times)}, 6 * kMiss);
  const Hop hop{CsrView(),
                Data<int32_t>(nodes),
                Data<int64_t>(excluded),
                excluded ? excluded.size() : 0,
                fanout < 0 ? INT64_MAX : fanout,
                replace && fanout >= 0,
                random,
                Data<int32_t>(trees),
                ends,
                times && takes_latest,
                begins};
  Entries drawn = DrawPositions(check, hop, nodes, prob);
  drawn.cols = EmptyLike(drawn.rows);
  ForEach(device, drawn.cols.size(),
          kernel::BorrowColumns{Data<int32_t>(drawn.cols), view, Data<int64_t>(drawn.edge_ids)},
          kMiss);
  if (times) {
    ForEach(
        device, drawn.cols.size(),
        kernel::ConfirmBorrowed{line(*times), Ids(times->of_nodes ? drawn.cols : drawn.edge_ids),
                                Data<int32_t>(drawn.rows)},
        kMiss / 2);
  }
  CheckFaults(check, csr, faults);
  return drawn;
}

NDArray WalkBorrowed(const Checker& check, const BorrowedCsr& csr, const NDArray& starts,
                     int64_t length, double p, double q, Random random) {
  const Device device = starts.device();
  NDArray paths = check.Empty({starts.size(), length + 1}, kInt64, device);
  if (starts.size() == 0) return paths;
  Copy(Select(paths, 1, 0), starts);
  const NDArray faults = NoFaults(device);
  const double least = std::min({p, 1.0, q});
  for (int64_t step = 0; step < length; ++step) {
    CheckInterrupt();
    ForEach(device, starts.size(),
            kernel::StepBorrowed{Data<int64_t>(paths), length + 1, step, BorrowedView(csr, faults),
                                 least / p, least, least / q, random},
            (p == 1 && q == 1 ? 2 : 32) * kMiss);
  }
  CheckFaults(check, csr, faults);
  return paths;
}

}  // namespace graphrt::array
