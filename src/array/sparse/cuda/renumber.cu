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

constexpr Unsigned kFree = ~Unsigned{0};

struct Sequence {
  // A node in the low half, and its tree in the high.
  __device__ Unsigned operator[](int64_t i) const {
    const int32_t* trees = i < num_known ? known_trees : id_trees;
    const int64_t at = i < num_known ? i : i - num_known;
    const auto node = static_cast<Unsigned>((i < num_known ? known : ids)[at]);
    return trees ? node | static_cast<Unsigned>(trees[at]) << 32 : node;
  }

  const int32_t* known;
  const int32_t* ids;
  int64_t num_known;
  const int32_t* known_trees;
  const int32_t* id_trees;
};

// Both arrays start at -1, which as a position is the greatest.
struct Table {
  __device__ uint64_t Home(Unsigned key) const {
    return HashNode(static_cast<int32_t>(key + HashNode(static_cast<int32_t>(key >> 32)))) & mask;
  }

  __device__ int64_t FirstOf(Unsigned key) const {
    uint64_t at = Home(key);
    while (keys[at] != key && keys[at] != kFree) at = (at + 1) & mask;
    return static_cast<int64_t>(firsts[at]);
  }

  Unsigned* keys;
  Unsigned* firsts;
  uint64_t mask;
};

__global__ void Insert(Table table, Sequence all, int64_t size) {
  if (ThreadId() >= size) return;
  const Unsigned key = all[ThreadId()];
  uint64_t at = table.Home(key);
  for (Unsigned held = atomicCAS(table.keys + at, kFree, key); held != kFree && held != key;
       held = atomicCAS(table.keys + at, kFree, key)) {
    at = (at + 1) & table.mask;
  }
  atomicMin(table.firsts + at, static_cast<Unsigned>(ThreadId()));
}

__global__ void FlagFirsts(int64_t* flags, Table table, Sequence all, int64_t size) {
  if (ThreadId() < size) flags[ThreadId()] = table.FirstOf(all[ThreadId()]) == ThreadId() ? 1 : 0;
}

__global__ void Number(int32_t* local, int32_t* nodes, int32_t* trees, Table table, Sequence all,
                       int64_t size, const int64_t* before) {
  const int64_t i = ThreadId();
  if (i >= size) return;
  const int64_t first = table.FirstOf(all[i]);
  if (nodes && first == i) nodes[before[i]] = static_cast<int32_t>(all[i]);
  if (trees && first == i) trees[before[i]] = static_cast<int32_t>(all[i] >> 32);
  if (i >= all.num_known)
    local[i - all.num_known] = first < 0 ? -1 : static_cast<int32_t>(before[first]);
}

// The arrays of `trees` may be null.
void Renumber(const kernel::Renumber& args, const array::Trees& trees) {
  const Device device = args.ids.device();
  const int64_t known = args.known.size();
  const int64_t size = known + args.ids.size();
  const int64_t stored = args.grow ? size : known;
  const auto slots =
      static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * Least(stored, args.num_nodes) + 1));
  const NDArray words = Full({2, slots}, int64_t{-1}, kInt64, device);
  const Table table{Data<Unsigned>(words), Data<Unsigned>(words) + slots,
                    static_cast<uint64_t>(slots - 1)};
  const Sequence all{Data<int32_t>(args.known), Data<int32_t>(args.ids), known,
                     Data<int32_t>(trees.of_known), Data<int32_t>(trees.of_ids)};
  const NDArray flags = Scratch(words, {stored}, kInt64);
  Queue(device, stored, Insert, table, all, stored);
  Queue(device, stored, FlagFirsts, Data<int64_t>(flags), table, all, stored);
  const NDArray before = Cumsum(flags, true);
  // The distinct nodes among the known and among all, with one wait.
  const NDArray counts =
      Concat({Narrow(before, 0, known, 1), Narrow(before, 0, stored, 1)}).CopyTo(kCpu);
  args.repeats = Data<int64_t>(counts)[0] != known;
  array::Renumbered& out = args.out;
  if (args.grow) out.nodes = Scratch(words, {Data<int64_t>(counts)[1]}, kInt32);
  if (trees.of_ids) out.trees = EmptyLike(out.nodes);
  Queue(device, size, Number, Data<int32_t>(out.local),
        args.grow ? Data<int32_t>(out.nodes) : nullptr, Data<int32_t>(out.trees), table, all, size,
        Data<int64_t>(before));
}

void Run(const kernel::Renumber& args) { Renumber(args, {}); }

void Run(const kernel::RenumberInTrees& args) {
  bool repeats = false;
  Renumber({args.out, repeats, args.known, args.ids, INT32_MAX, true}, args.trees);
}

GRT_CUDA_KERNEL(Renumber);
GRT_CUDA_KERNEL(RenumberInTrees);

}  // namespace
}  // namespace graphrt::cuda
