// A hash table finds each node's first position among the known nodes and then the ids. The
// positions that are their node's first, counted by a scan, give the numbers. Where a node lands in
// the table depends on timing, but its least position does not.
#include <graphrt/array/dense.h>
#include <graphrt/array/ids.h>

#include <bit>

#include "array/core/cuda/grid.cuh"
#include "array/sparse/kernels.h"

namespace graphrt::cuda {
namespace {

struct Sequence {
  __device__ int32_t operator[](int64_t i) const {
    return i < num_known ? known[i] : ids[i - num_known];
  }

  const int32_t* known;
  const int32_t* ids;
  int64_t num_known;
};

// Both arrays start at -1, which as a position is the greatest.
struct Table {
  __device__ int64_t FirstOf(int32_t node) const {
    uint64_t at = HashNode(node) & mask;
    while (nodes[at] != node && nodes[at] >= 0) at = (at + 1) & mask;
    return static_cast<int64_t>(firsts[at]);
  }

  int32_t* nodes;
  Unsigned* firsts;
  uint64_t mask;
};

__global__ void Insert(Table table, Sequence all, int64_t size) {
  if (ThreadId() >= size) return;
  const int32_t node = all[ThreadId()];
  uint64_t at = HashNode(node) & table.mask;
  for (int32_t held = atomicCAS(table.nodes + at, -1, node); held >= 0 && held != node;
       held = atomicCAS(table.nodes + at, -1, node)) {
    at = (at + 1) & table.mask;
  }
  atomicMin(table.firsts + at, static_cast<Unsigned>(ThreadId()));
}

__global__ void FlagFirsts(int64_t* flags, Table table, Sequence all, int64_t size) {
  if (ThreadId() < size) flags[ThreadId()] = table.FirstOf(all[ThreadId()]) == ThreadId() ? 1 : 0;
}

__global__ void Number(int32_t* local, int32_t* nodes, Table table, Sequence all, int64_t size,
                       const int64_t* before) {
  const int64_t i = ThreadId();
  if (i >= size) return;
  const int64_t first = table.FirstOf(all[i]);
  if (nodes && first == i) nodes[before[i]] = all[i];
  if (i >= all.num_known)
    local[i - all.num_known] = first < 0 ? -1 : static_cast<int32_t>(before[first]);
}

void Run(const kernel::Renumber& args) {
  const Device device = args.ids.device();
  const int64_t known = args.known.size();
  const int64_t size = known + args.ids.size();
  const int64_t stored = args.grow ? size : known;
  const auto slots =
      static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * Least(stored, args.num_nodes) + 1));
  const NDArray nodes = Full({slots}, int64_t{-1}, kInt32, device);
  const NDArray firsts = Full({slots}, int64_t{-1}, kInt64, device);
  const Table table{Data<int32_t>(nodes), Data<Unsigned>(firsts), static_cast<uint64_t>(slots - 1)};
  const Sequence all{Data<int32_t>(args.known), Data<int32_t>(args.ids), known};
  const NDArray flags = Scratch(nodes, {stored}, kInt64);
  Queue(device, stored, Insert, table, all, stored);
  Queue(device, stored, FlagFirsts, Data<int64_t>(flags), table, all, stored);
  const NDArray before = Cumsum(flags, true);
  // The distinct nodes among the known and among all, with one wait.
  const NDArray counts =
      Concat({Narrow(before, 0, known, 1), Narrow(before, 0, stored, 1)}).CopyTo(kCpu);
  args.repeats = Data<int64_t>(counts)[0] != known;
  if (args.grow) args.out.nodes = Scratch(nodes, {Data<int64_t>(counts)[1]}, kInt32);
  Queue(device, size, Number, Data<int32_t>(args.out.local),
        args.grow ? Data<int32_t>(args.out.nodes) : nullptr, table, all, size,
        Data<int64_t>(before));
}

GRT_CUDA_KERNEL(Renumber);

}  // namespace
}  // namespace graphrt::cuda
