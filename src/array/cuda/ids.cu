// Id operations, and building a CSR. The only atomics are on integers, whose order does not matter.
#include <graphrt/array/ids.h>

#include <bit>

#include "array/csr.h"
#include "array/cuda/grid.cuh"
#include "array/cuda/primitives.h"
#include "array/dense_kernels.h"

namespace graphrt::cuda {
namespace {

// Kernels that end in an atomic use no more threads than fill a large GPU.
constexpr int64_t kMostThreads = 1 << 18;

__global__ void FillRange(Ids out, int64_t size, uint64_t start, uint64_t step) {
  if (ThreadId() < size) out.Set(ThreadId(), static_cast<int64_t>(start + ThreadId() * step));
}

// Every lane of the warp calls it.
__device__ void RaiseTo(Signed* bound, Signed value) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2)
    value = Greatest(value, __shfl_xor_sync(~0U, value, distance));
  if (threadIdx.x % kWarp == 0) atomicMax(bound, value);
}

// The least id is found as the greatest complement.
__global__ void FindRange(Signed* bounds, Ids ids, int64_t size) {
  int64_t complement = INT64_MIN;
  int64_t greatest = INT64_MIN;
  for (int64_t i = ThreadId(); i < size; i += kMostThreads) {
    complement = Greatest(complement, ~ids[i]);
    greatest = Greatest(greatest, ids[i]);
  }
  RaiseTo(bounds, complement);
  RaiseTo(bounds + 1, greatest);
}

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

__global__ void AddToEach(uint64_t* out, const uint64_t* in, int64_t size, uint64_t shift) {
  if (ThreadId() < size) out[ThreadId()] = in[ThreadId()] + shift;
}

__global__ void PlaceFlagged(int64_t* out, const uint8_t* flags, const int64_t* counts,
                             int64_t size) {
  if (ThreadId() < size && flags[ThreadId()] != 0) out[counts[ThreadId()] - 1] = ThreadId();
}

__global__ void FindRows(Ids out, int64_t size, const int64_t* offsets, int64_t rows) {
  if (ThreadId() < size) out.Set(ThreadId(), LastAtMost(offsets, rows, ThreadId()));
}

// Sizes and strides are in units.
template <class Unit>
__global__ void MoveUnits(Unit* out, const Unit* in, Ids index, int64_t size, int64_t width,
                          int64_t stride, bool inverse) {
  if (ThreadId() >= size) return;
  const Quotient at = Divide(ThreadId(), width);
  const int64_t picked = index[at.whole];
  out[(inverse ? picked : at.whole) * width + at.rest] =
      in[(inverse ? at.whole : picked) * stride + at.rest];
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

int BitWidth(uint64_t value) { return static_cast<int>(std::bit_width(value)); }

void Run(const kernel::Arange& args) {
  Queue(args.out, args.out.size(), FillRange, Ids(args.out), args.out.size(), args.start,
        args.step);
}

void Run(const kernel::IdRange& args) {
  const NDArray bounds = Full({2}, int64_t{INT64_MIN}, kInt64, args.ids.device());
  Queue(bounds, Least(args.ids.size(), kMostThreads), FindRange, Data<Signed>(bounds),
        Ids(args.ids), args.ids.size());
  const NDArray found = bounds.CopyTo(kCpu);
  args.least = ~Data<int64_t>(found)[0];
  args.greatest = Data<int64_t>(found)[1];
}

void Run(const kernel::NarrowIds& args) {
  Queue(args.out, Least(args.ids.size(), kMostThreads), NarrowEach, Data<int32_t>(args.out),
        Data<Signed>(args.greatest), Ids(args.ids), args.ids.size());
}

void Run(const kernel::CountIds& args) {
  Queue(args.ids, args.ids.size(), CountEach, Data<Unsigned>(args.counts), Data<int32_t>(args.ids),
        args.ids.size());
}

void Run(const kernel::Cumsum& args) {
  if (args.in.size() > 0) InclusiveSum(args.out, args.in);
}

void Run(const kernel::Sort& args) {
  const int64_t size = args.ids.size();
  const auto least = static_cast<uint64_t>(args.least);
  const NDArray keys = Scratch(args.ids, {size}, kInt64);
  Queue(keys, size, AddToEach, Data<uint64_t>(keys), Data<uint64_t>(args.ids), size, -least);
  SortPairs(args.sorted, args.order ? args.order : Scratch(keys, {size}, kInt64), keys,
            Arange(0, size, 1, kInt64, keys.device()),
            Greatest(BitWidth(args.greatest - least), 1));
  Queue(keys, size, AddToEach, Data<uint64_t>(args.sorted), Data<uint64_t>(args.sorted), size,
        least);
}

void Run(const kernel::Nonzero& args) {
  const int64_t size = args.flags.size();
  const NDArray counts = Cumsum(args.flags, true);
  args.out = Scratch(counts, {*Data<int64_t>(Select(counts, 0, size).CopyTo(kCpu))}, kInt64);
  Queue(counts, size, PlaceFlagged, Data<int64_t>(args.out), Data<uint8_t>(args.flags),
        Data<int64_t>(counts) + 1, size);
}

void Run(const kernel::RowOfEach& args) {
  Queue(args.out, args.out.size(), FindRows, Ids(args.out), args.out.size(),
        Data<int64_t>(args.offsets), args.offsets.size() - 1);
}

void Run(const kernel::MoveRows& args) {
  const int64_t bytes = RowWidth(args.in) * args.in.dtype().size();
  const int64_t stride = RowStrideBytes(args.in);
  DispatchUnit(bytes | stride | Address(args.in) | Address(args.out), [&]<class Unit>(Tag<Unit>) {
    constexpr int64_t kUnit = sizeof(Unit);
    const int64_t size = args.index.size() * (bytes / kUnit);
    Queue(args.out, size, MoveUnits<Unit>, Data<Unit>(args.out), Data<Unit>(args.in),
          Ids(args.index), size, bytes / kUnit, stride / kUnit, args.inverse);
  });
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

GRT_CUDA_KERNEL(Arange);
GRT_CUDA_KERNEL(IdRange);
GRT_CUDA_KERNEL(NarrowIds);
GRT_CUDA_KERNEL(CountIds);
GRT_CUDA_KERNEL(Cumsum);
GRT_CUDA_KERNEL(Sort);
GRT_CUDA_KERNEL(Nonzero);
GRT_CUDA_KERNEL(RowOfEach);
GRT_CUDA_KERNEL(MoveRows);
GRT_CUDA_KERNEL(BuildCsr);

}  // namespace
}  // namespace graphrt::cuda
