#include "array/sparse/sparse.h"

#include <graphrt/array/dense.h>
#include <graphrt/array/ids.h>

#include "array/dense/kernels.h"
#include "array/sparse/kernels.h"

namespace graphrt::array {
namespace {

constexpr int64_t kSearchCost = 32;

struct Runs {
  NDArray starts;
  NDArray offsets;
};

// `cols` may be null.
Runs Measure(const Csr& csr, const NDArray& rows, const NDArray& cols) {
  const NDArray starts = NewEmpty(csr.offsets, {rows.size()});
  const NDArray lengths = EmptyLike(starts);
  ForEach(rows.device(), rows.size(),
          kernel::MeasureRuns{Data<int64_t>(starts), Data<int64_t>(lengths), CsrView(csr),
                              Data<int32_t>(rows), Data<int32_t>(cols)},
          cols ? kSearchCost : 4);
  return {starts, Cumsum(lengths, true)};
}

Entries Read(const Csr& csr, const Runs& runs) {
  const int64_t total = Total(runs.offsets);
  Entries out{RowOfEach(runs.offsets, total, runs.starts.size() > INT32_MAX ? kInt64 : kInt32),
              NewEmpty(csr.offsets, {total}, kInt32), NewEmpty(csr.offsets, {total})};
  ForEach(csr.offsets.device(), total,
          kernel::ReadRuns{Data<int32_t>(out.cols), Data<int64_t>(out.edge_ids), CsrView(csr),
                           Ids(out.rows), Data<int64_t>(runs.starts), Data<int64_t>(runs.offsets)});
  return out;
}

[[noreturn]] void FailRepeated(const Checker& check, std::string_view name, const NDArray& nodes) {
  const NDArray host = nodes.CopyTo(kCpu);
  const NDArray sorted = Argsort(host);
  const int64_t* order = Data<int64_t>(sorted);
  const int32_t* node = Data<int32_t>(host);
  while (node[order[0]] != node[order[1]]) ++order;
  check.Fail(ErrorKind::kValue, name, " must be distinct, but ", name, "[", order[0], "] and ",
             name, "[", order[1], "] are both ", node[order[0]]);
}

}  // namespace

NDArray WhereFound(const NDArray& ids) {
  return Nonzero(Binary(BinaryOp::kGe, ids, Scalar(int64_t{0})));
}

void Clear(const NDArray& flags, const NDArray& index) {
  ForEach(flags.device(), index.size(), kernel::ClearFlags{Data<bool>(flags), Ids(index)});
}

int64_t Total(const NDArray& offsets) {
  if (offsets.device().is_host()) return Data<int64_t>(offsets)[offsets.size() - 1];
  return *Data<int64_t>(Select(offsets, 0, -1).CopyTo(kCpu));
}

NDArray EdgeIdsInOrder(const Csr& csr) {
  return csr.edge_ids ? Cast(csr.edge_ids, kInt64)
                      : Arange(0, csr.num_edges, 1, kInt64, csr.offsets.device());
}

Entries SliceRows(const Csr& csr, const NDArray& rows) { return Read(csr, Measure(csr, rows, {})); }

Entries Slice(const Checker& check, const Csr& csr, const NDArray& rows, std::string_view cols_name,
              const NDArray& cols) {
  const Runs runs = Measure(csr, rows, {});
  if (rows.device().is_host()) {
    Entries out;
    bool repeats = false;
    cpu::Run(kernel::Slice{out, repeats, csr, runs.starts, runs.offsets, cols});
    if (repeats) FailRepeated(check, cols_name, cols);
    return out;
  }
  const Entries all = Read(csr, runs);
  const NDArray local = Renumber(check, cols_name, cols, all.cols, csr.num_cols, false).local;
  const NDArray kept = WhereFound(local);
  return {Take(all.rows, kept), Take(local, kept), Take(all.edge_ids, kept)};
}

NDArray FindFirst(const Csr& csr, const NDArray& rows, const NDArray& cols) {
  NDArray ids = NewEmpty(csr.offsets, {rows.size()});
  ForEach(
      ids.device(), ids.size(),
      kernel::FindFirst{Data<int64_t>(ids), CsrView(csr), Data<int32_t>(rows), Data<int32_t>(cols)},
      kSearchCost);
  return ids;
}

Found FindAll(const Csr& csr, const NDArray& rows, const NDArray& cols) {
  const Runs runs = Measure(csr, rows, cols);
  return {Read(csr, runs).edge_ids, runs.offsets};
}

Merged Merge(const Csr& csr, bool with_edge_ids) {
  const Device device = csr.offsets.device();
  const NDArray rows = RowOfEach(csr.offsets, csr.num_edges, kInt32);
  const NDArray starts = Full({csr.num_edges + 1}, true, kBool, device);
  ForEach(device, std::max<int64_t>(csr.num_edges - 1, 0),
          kernel::MarkRuns{Data<bool>(starts), Data<int32_t>(rows), Data<int32_t>(csr.indices)}, 1);
  const NDArray offsets = Nonzero(starts);
  const int64_t runs = offsets.size() - 1;
  const Entries first{NewEmpty(rows, {runs}), NewEmpty(rows, {runs}),
                      with_edge_ids ? NewEmpty(offsets, {runs}) : NDArray()};
  ForEach(device, runs,
          kernel::ReadFirsts{Data<int32_t>(first.rows), Data<int32_t>(first.cols),
                             Data<int64_t>(first.edge_ids), CsrView(csr), Data<int32_t>(rows),
                             Data<int64_t>(offsets)});
  return {first, offsets};
}

Renumbered Renumber(const Checker& check, std::string_view name, const NDArray& known,
                    const NDArray& ids, int64_t num_nodes, bool grow) {
  Renumbered out{EmptyLike(ids), known};
  bool repeats = false;
  if (known.size() + ids.size() > 0)
    Launch(ids.device(), kernel::Renumber{out, repeats, known, ids, num_nodes, grow});
  if (repeats) FailRepeated(check, name, known);
  return out;
}

Renumbered RenumberInTrees(const Checker& check, const NDArray& known, const NDArray& ids,
                           const Trees& trees) {
  if (known.size() + ids.size() >= INT32_MAX)
    check.Fail(ErrorKind::kMemory, "the seeds' trees have more nodes than a graph can hold");
  Renumbered out{EmptyLike(ids), known, trees.of_known};
  if (ids.size() > 0) Launch(ids.device(), kernel::RenumberInTrees{out, known, ids, trees});
  return out;
}

void CheckDistinct(const Checker& check, std::string_view name, const NDArray& nodes,
                   int64_t num_nodes) {
  Renumber(check, name, nodes, Narrow(nodes, 0, 0, 0), num_nodes, false);
}

}  // namespace graphrt::array
