// One layer of a sample, with sizes bounded in advance and one wait.
//
// The entries are the layer's nodes, and then `fanout` slots for each, some of them empty. A hash
// table finds the first entry of each node. One scan then counts both the edges and the firsts,
// which packs the edges and numbers the sources.
#include <graphrt/array/dense.h>

#include "array/core/cuda/grid.cuh"
#include "array/core/cuda/primitives.h"
#include "array/sampling/cuda/weighted.cuh"

namespace graphrt::cuda {
namespace {

// Counts of edges and of firsts, side by side, so that one addition does both.
constexpr Unsigned kOneEdge = Unsigned{1} << 32;

constexpr Unsigned kFree = ~Unsigned{0};
constexpr uint32_t kEmpty = ~0U;

// What the host reads. The last two start at -1.
struct Outcome {
  Unsigned total;
  Signed nodes_are_sound;
  Signed report;
};

struct Entries {
  __device__ uint32_t FirstOf(int64_t entry) const {
    return static_cast<uint32_t>(table[places[entry]]);
  }
  __device__ Unsigned Before(int64_t entry) const {
    return within_block[entry] + (entry < kBlock ? 0 : block_totals[entry / kBlock - 1]);
  }

  int64_t count;
  int64_t num_known;
  int32_t* known;
  int64_t* positions;  // Of the slots.
  uint32_t* places;    // In the table, or kEmpty.
  Unsigned* table;     // A node in the high half, and its first entry in the low.
  uint64_t mask;
  Unsigned* within_block;
  Unsigned* block_totals;
  Outcome* outcome;  // Its total is the last block's.
};

// A node that is out of range is replaced by 0, so that the steps before the wait are safe.
__global__ void TakeNodes(Entries all, Ids given, int64_t num_nodes, int64_t* dst_nodes) {
  const int64_t i = ThreadId();
  if (i >= all.num_known) return;
  const int64_t node = dst_nodes[i] = given[i];
  const bool sound = node >= 0 && node < num_nodes;
  all.known[i] = sound ? static_cast<int32_t>(node) : 0;
  if (!sound) all.outcome->nodes_are_sound = 0;
}

__global__ void GRT_REGISTERS(128)
    DrawSlots(const __grid_constant__ kernel::DrawUniform draw, int64_t count) {
  const int64_t i = ThreadId();
  if (i >= count) return;
  const int64_t first = i * draw.hop.fanout;
  const int64_t drawn = draw.hop.Slots(i);
  draw.Draw(i, first, drawn);
  for (int64_t k = drawn; k < draw.hop.fanout; ++k) draw.positions[first + k] = -1;
}

__global__ void Insert(Entries all, const int32_t* columns) {
  const int64_t i = ThreadId();
  if (i >= all.count) return;
  const int64_t position = i < all.num_known ? 0 : all.positions[i - all.num_known];
  if (position < 0) {
    if (position < -1) atomicMin(&all.outcome->report, Signed{position});
    all.places[i] = kEmpty;
    return;
  }
  const int32_t node = i < all.num_known ? all.known[i] : columns[position];
  const Unsigned own = static_cast<Unsigned>(node) << 32 | static_cast<Unsigned>(i);
  uint64_t at = HashNode(node) & all.mask;
  Unsigned held = atomicCAS(all.table + at, kFree, own);
  while (held != kFree && held >> 32 != own >> 32) {
    at = (at + 1) & all.mask;
    held = atomicCAS(all.table + at, kFree, own);
  }
  if (held != kFree && own < held) atomicMin(all.table + at, own);
  all.places[i] = static_cast<uint32_t>(at);
}

__global__ void CountInBlocks(Entries all) {
  __shared__ Unsigned warp_totals[kBlock / kWarp];
  const int64_t i = ThreadId();
  const bool filled = i < all.count && all.places[i] != kEmpty;
  const bool is_first = filled && all.FirstOf(i) == i;
  if (i < all.num_known && !is_first) all.outcome->nodes_are_sound = 0;
  const unsigned edges = __ballot_sync(kWholeWarp, filled && i >= all.num_known);
  const unsigned firsts = __ballot_sync(kWholeWarp, is_first);
  const auto count = [=](unsigned lanes) {
    return __popc(edges & lanes) * kOneEdge + __popc(firsts & lanes);
  };
  const unsigned warp = threadIdx.x / kWarp;
  if (threadIdx.x % kWarp == 0) warp_totals[warp] = count(kWholeWarp);
  __syncthreads();
  Unsigned earlier = 0;
  for (unsigned other = 0; other < warp; ++other) earlier += warp_totals[other];
  if (i < all.count) all.within_block[i] = earlier + count((1U << threadIdx.x % kWarp) - 1);
  if (threadIdx.x == kBlock - 1) all.block_totals[blockIdx.x] = earlier + count(kWholeWarp);
}

struct Packed {
  int32_t* src;
  int32_t* dst;
  int64_t* edge_ids;
  int64_t* src_nodes;
};

__global__ void PackLayer(Entries all, Packed out, Ids edge_ids, int64_t fanout) {
  const int64_t i = ThreadId();
  if (i >= all.count || all.places[i] == kEmpty) return;
  const Unsigned held = all.table[all.places[i]];
  const auto first = static_cast<uint32_t>(held);
  const auto number = static_cast<int32_t>(all.Before(first));
  if (first == i) out.src_nodes[number] = static_cast<int64_t>(held >> 32);
  if (i < all.num_known) return;
  const Unsigned edge = all.Before(i) >> 32;
  out.src[edge] = number;
  out.dst[edge] = static_cast<int32_t>(Divide(i - all.num_known, fanout).whole);
  out.edge_ids[edge] = edge_ids[all.positions[i - all.num_known]];
}

void Draw(const kernel::DrawLayer& args, const NDArray& known, const NDArray& positions) {
  Hop hop = args.hop;
  hop.nodes = Data<int32_t>(known);
  if (args.prob) {
    return DrawWithWarps(
        {Data<int64_t>(positions), nullptr, hop, nullptr, EdgeValues(args.prob), &known});
  }
  const bool hashes = !hop.replace && hop.fanout > kernel::DrawUniform::kMostCompared;
  const NDArray tables = hashes ? Scratch(known, {positions.size(), 2}, kInt64) : NDArray();
  Queue(known, known.size(), DrawSlots,
        kernel::DrawUniform{Data<int64_t>(positions), nullptr, Data<int64_t>(tables), hop, nullptr},
        known.size());
}

void Run(const kernel::DrawLayer& args) {
  const NDArray& on = args.nodes;
  const int64_t count = on.size() * (args.hop.fanout + 1);
  const int64_t blocks = (count + kBlock - 1) / kBlock;
  const auto places =
      static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * Least(count, args.num_nodes)));
  const NDArray known = Scratch(on, {on.size()}, kInt32);
  const NDArray positions = Scratch(on, {count - on.size()}, kInt64);
  const NDArray place_of_each = Scratch(on, {count}, kInt32);
  const NDArray within_block = Scratch(on, {count}, kInt64);
  // The blocks' totals, the rest of the outcome, and the table.
  const NDArray words = Scratch(on, {blocks + 2 + places}, kInt64);
  auto* totals = Data<Unsigned>(words);
  const Entries all{count,
                    on.size(),
                    Data<int32_t>(known),
                    Data<int64_t>(positions),
                    Data<uint32_t>(place_of_each),
                    totals + blocks + 2,
                    static_cast<uint64_t>(places - 1),
                    Data<Unsigned>(within_block),
                    totals,
                    reinterpret_cast<Outcome*>(totals + blocks - 1)};
  array::Layer& out = args.out;
  out.dst_nodes = args.new_ids(on.size());
  FillBytes(words, 0xff);
  Queue(on, on.size(), TakeNodes, all, Ids(on), args.num_nodes, Data<int64_t>(out.dst_nodes));
  Draw(args, known, positions);
  Queue(on, count, Insert, all, args.hop.csr.cols);
  Queue(on, count, CountInBlocks, all);
  InclusiveSum(Narrow(words, 0, 0, blocks), Narrow(words, 0, 0, blocks));

  const Outcome outcome = *Data<Outcome>(Narrow(words, 0, blocks - 1, 3).CopyTo(kCpu));
  if (outcome.nodes_are_sound == 0) return;
  args.report = outcome.report;
  const auto edges = static_cast<int64_t>(outcome.total >> 32);
  out.edges = {Scratch(on, {edges}, kInt32), Scratch(on, {edges}, kInt32)};
  out.edge_ids = args.new_ids(edges);
  out.src_nodes = args.new_ids(static_cast<uint32_t>(outcome.total));
  Queue(on, count, PackLayer, all,
        Packed{Data<int32_t>(out.edges.src), Data<int32_t>(out.edges.dst),
               Data<int64_t>(out.edge_ids), Data<int64_t>(out.src_nodes)},
        args.hop.csr.ids, args.hop.fanout);
}

GRT_CUDA_KERNEL(DrawLayer);

}  // namespace
}  // namespace graphrt::cuda
