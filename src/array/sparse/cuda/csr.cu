// Building a CSR, and reading one. The only atomics are on integers, whose order does not matter.
#include <graphrt/array/ids.h>

#include "array/core/cuda/each.cuh"
#include "array/core/cuda/primitives.h"
#include "array/sparse/kernels.h"

namespace graphrt::cuda {
namespace {

__global__ void NarrowEach(int32_t* out, Signed* bound, Ids ids, int64_t size) {
  int64_t greatest = -1;
  for (int64_t i = ThreadId(); i < size; i += kMostThreads) {
    const int64_t id = ids[i];
    out[i] = static_cast<int32_t>(id);
    greatest = Greatest<int64_t>(greatest, id >> 31 != 0 ? INT64_MAX : id);
  }
  RaiseTo(bound, greatest);
}

__global__ void CountEach(Unsigned* counts, const int32_t* ids, int64_t size) {
  if (ThreadId() < size) atomicAdd(counts + ids[ThreadId()], Unsigned{1});
}

__global__ void MakeKeys(int64_t* keys, const int32_t* rows, const int32_t* cols, int64_t size,
                         int column_bits) {
  const int64_t i = ThreadId();
  if (i < size) keys[i] = int64_t{rows[i]} << column_bits | (cols ? cols[i] : 0);
}

__global__ void TakeColumns(int32_t* columns, const int64_t* keys, int64_t size, int column_bits) {
  if (ThreadId() < size)
    columns[ThreadId()] =
        static_cast<int32_t>(keys[ThreadId()] & ((int64_t{1} << column_bits) - 1));
}

__global__ void FindOffsets(int64_t* offsets, int64_t count, const int64_t* keys, int64_t size,
                            int column_bits) {
  if (ThreadId() >= count) return;
  const int64_t before = (ThreadId() << column_bits) - 1;
  offsets[ThreadId()] = keys[0] > before ? 0 : LastAtMost(keys, size, before) + 1;
}

void Run(const kernel::NarrowIds& args) {
  Queue(args.out, Least(args.ids.size(), kMostThreads), NarrowEach, Data<int32_t>(args.out),
        Data<Signed>(args.greatest), Ids(args.ids), args.ids.size());
}

void Run(const kernel::CountIds& args) {
  Queue(args.ids, args.ids.size(), CountEach, Data<Unsigned>(args.counts), Data<int32_t>(args.ids),
        args.ids.size());
}

// It always sorts: to learn that the edges are in order already, the host would have to wait.
void Run(const kernel::BuildCsr& args) {
  Csr& csr = args.csr;
  const int64_t edges = csr.num_edges;
  const int column_bits = args.cols ? BitWidth(csr.num_cols - 1) : 0;
  const DType id_type = args.wide_ids ? kInt64 : kInt32;
  const NDArray keys = Scratch(args.rows, {edges}, kInt64);
  const NDArray sorted = Scratch(args.rows, {edges}, kInt64);
  csr.edge_ids = Scratch(args.rows, {edges}, id_type);
  Queue(keys, edges, MakeKeys, Data<int64_t>(keys), Data<int32_t>(args.rows),
        Data<int32_t>(args.cols), edges, column_bits);
  SortPairs(sorted, csr.edge_ids, keys, Arange(0, edges, 1, id_type, keys.device()),
            Greatest(column_bits + BitWidth(csr.num_rows() - 1), 1));
  Queue(keys, csr.offsets.size(), FindOffsets, Data<int64_t>(csr.offsets), csr.offsets.size(),
        Data<int64_t>(sorted), edges, column_bits);
  if (!args.cols) return;
  csr.indices = Scratch(args.rows, {edges}, kInt32);
  Queue(keys, edges, TakeColumns, Data<int32_t>(csr.indices), Data<int64_t>(sorted), edges,
        column_bits);
}

GRT_CUDA_KERNEL(NarrowIds);
GRT_CUDA_KERNEL(CountIds);
GRT_CUDA_KERNEL(BuildCsr);
GRT_CUDA_ITEMS(kernel::MeasureRuns, kernel::ReadRuns, kernel::ReadPositions, kernel::FindFirst,
               kernel::MarkRuns, kernel::ReadFirsts, kernel::SumRuns<float>,
               kernel::SumRuns<double>, kernel::ClearFlags);

}  // namespace
}  // namespace graphrt::cuda
