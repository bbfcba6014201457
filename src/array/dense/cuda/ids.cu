// Id operations. The only atomics are on integers, whose order does not matter.
#include <graphrt/array/ids.h>

#include "array/core/cuda/grid.cuh"
#include "array/core/cuda/primitives.h"
#include "array/dense/kernels.h"
#include "runtime/cuda/retire.h"

namespace graphrt::cuda {
namespace {

__global__ void FillRange(Ids out, int64_t size, uint64_t start, uint64_t step) {
  if (ThreadId() < size) out.Set(ThreadId(), static_cast<int64_t>(start + ThreadId() * step));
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
  const int device = args.out.device().device_id;
  const bool pinned = args.in.device().is_host();
  if (pinned) NoteUse(device, args.in, Access::kRead);
  DispatchUnit(bytes | stride | Address(args.in) | Address(args.out), [&]<class Unit>(Tag<Unit>) {
    constexpr int64_t kUnit = sizeof(Unit);
    const int64_t size = args.index.size() * (bytes / kUnit);
    Queue(args.out, size, MoveUnits<Unit>, Data<Unit>(args.out), Data<Unit>(args.in),
          Ids(args.index), size, bytes / kUnit, stride / kUnit, args.inverse);
  });
  if (pinned) KeepWhileInUse(device, args.in);
}

GRT_CUDA_KERNEL(Arange);
GRT_CUDA_KERNEL(IdRange);
GRT_CUDA_KERNEL(Cumsum);
GRT_CUDA_KERNEL(Sort);
GRT_CUDA_KERNEL(Nonzero);
GRT_CUDA_KERNEL(RowOfEach);
GRT_CUDA_KERNEL(MoveRows);

}  // namespace
}  // namespace graphrt::cuda
