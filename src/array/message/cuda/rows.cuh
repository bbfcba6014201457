// How a Csr's rows are shared among groups of lanes.
//
// An item of work is a row of at most kChunkEdges edges, or one chunk of a hub. The host never
// learns where the hubs are. Instead the edges are seen as windows of kChunkEdges: a row's own item
// takes its first chunk, and as at most one later chunk can start in a window, each window gets an
// item that looks for it. Likewise two slots for each window hold every chunk's partial result.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CUDA_ROWS_CUH_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CUDA_ROWS_CUH_

#include <bit>

#include "array/message/cuda/features.cuh"
#include "array/sparse/csr.h"

namespace graphrt::cuda {

struct Item {
  int64_t row;  // -1 if there is nothing to do.
  int64_t begin;
  int64_t end;
  int64_t row_begin;
  int64_t row_end;

  __device__ bool in_hub() const { return row_end - row_begin > kChunkEdges; }

  // Of the row's chunk that starts at edge `start`.
  __device__ int64_t Slot(int64_t start) const {
    return start / kChunkEdges * 2 + (start == row_begin ? 1 : 0);
  }
  __device__ int64_t slot() const { return Slot(begin); }
};

struct RowChunks {
  explicit RowChunks(const Csr& csr)
      : offsets(Data<int64_t>(csr.offsets)),
        columns(Data<int32_t>(csr.indices)),
        edge_ids(csr.edge_ids),
        count(csr.num_rows()),
        windows(csr.num_edges > kChunkEdges ? (csr.num_edges + kChunkEdges - 1) / kChunkEdges : 0) {
  }

  __host__ __device__ int64_t items() const { return windows + count; }
  int64_t slots() const { return 2 * windows; }

  // The windows come first, so that the longest items start first.
  __device__ Item operator[](int64_t item) const {
    const bool own = item >= windows;
    const int64_t row = own ? item - windows : LastAtMost(offsets, count, item * kChunkEdges);
    const int64_t first = offsets[row];
    const int64_t end = offsets[row + 1];
    const int64_t begin =
        own ? first
            : first + (item * kChunkEdges - first + kChunkEdges - 1) / kChunkEdges * kChunkEdges;
    const bool exists = own || (begin > first && begin < end);
    return {exists ? row : -1, begin, Least(end, begin + kChunkEdges), first, end};
  }

  // Each hub is found from exactly one window: that of its second chunk.
  __device__ Item HubAt(int64_t window) const {
    Item item = (*this)[window];
    if (item.begin != item.row_begin + kChunkEdges) item.row = -1;
    return item;
  }

  const int64_t* offsets;
  const int32_t* columns;
  Ids edge_ids;
  int64_t count;
  int64_t windows;
};

// A group is `lanes` threads side by side along a row, times `splits` that take turns at its edges.
// Each item gets `tiles` groups. Both are powers of two, and a group lies within a warp.
struct Layout {
  // For rows of `packs` packs. Narrow ones are split, so that no row is left to one thread.
  static Layout For(int64_t packs, int64_t parts = 1) {
    constexpr int kLeastGroup = 8;
    const auto lanes = static_cast<int>(std::bit_ceil<uint64_t>(Least<int64_t>(packs, kWarp)));
    return {lanes, Greatest(kLeastGroup / lanes, 1),
            parts * Greatest<int64_t>((packs + lanes - 1) / lanes, 1)};
  }

  int64_t Threads(int64_t items) const { return items * tiles * lanes * splits; }

  int lanes;
  int splits;
  int64_t tiles;
};

struct Edge {
  int64_t position;  // In the canonical order.
  int64_t id;
  int32_t column;
};

// How many edges a thread loads before it uses any, which is what hides the latency of memory.
inline constexpr int kInFlight = 4;

// The calling thread's place. Every thread of a group takes the same branches around its shuffles.
struct Group {
  __device__ explicit Group(const Layout& layout) : lanes(layout.lanes), splits(layout.splits) {
    const int size = lanes * splits;
    const int rank = static_cast<int>(threadIdx.x) & (size - 1);
    lane = rank & (lanes - 1);
    split = rank >> (__ffs(lanes) - 1);
    mask = (~0U >> (kWarp - size)) << (threadIdx.x % kWarp - rank);
    const Quotient place = Divide(ThreadId() >> (__ffs(size) - 1), layout.tiles);
    item = place.whole;
    tile = place.rest;
  }

  // The value of the thread whose rank differs in the bits of `distance`.
  template <class T>
  __device__ T Partner(T value, int distance) const {
    return __shfl_xor_sync(mask, value, distance);
  }

  // Every thread gets the same bits.
  template <class A>
  __device__ A SumLanes(A value) const {
    for (int distance = 1; distance < lanes; distance *= 2) value += Partner(value, distance);
    return value;
  }
  template <class A>
  __device__ A SumSplits(A value) const {
    for (int distance = lanes; distance < lanes * splits; distance *= 2)
      value += Partner(value, distance);
    return value;
  }

  // Calls visit(edges, count) with this split's next edges, in order. Entries from `count` on are
  // real edges too, and so may be loaded from, but must not be used. Ids are 0 unless `with_ids`.
  template <class Visit>
  __device__ void ForEdges(const RowChunks& rows, const Item& work, bool with_ids,
                           const Visit& visit) const {
    const auto load = [&](int64_t position) {
      position = Least(position, work.end - 1);
      return Edge{position, with_ids ? rows.edge_ids[position] : 0,
                  rows.columns ? rows.columns[position] : 0};
    };
    // A wide group reads a run of indices side by side, and passes them round.
    const bool shared = lanes >= kInFlight;
    const int run = Greatest(lanes, kInFlight) * splits;
    for (int64_t base = work.begin; base < work.end; base += run) {
      const Edge mine = shared ? load(base + split * lanes + lane) : Edge{};
      const int left = static_cast<int>(Least<int64_t>(work.end - base, run));
      for (int first = 0; first < left; first += kInFlight * splits) {
        Edge edges[kInFlight];
        int count = 0;
#pragma unroll
        for (int i = 0; i < kInFlight; ++i) {
          const int at = first + i * splits + split;
          count += at < left ? 1 : 0;
          if (shared) {
            edges[i] = {Least(base + at, work.end - 1),
                        with_ids ? __shfl_sync(mask, mine.id, at, run) : 0,
                        __shfl_sync(mask, mine.column, at, run)};
          } else {
            edges[i] = load(base + at);
          }
        }
        visit(edges, count);
      }
    }
  }

  int lanes;
  int splits;
  int lane;
  int split;
  unsigned mask;
  int64_t item;
  int64_t tile;
};

// Where items put their results: a whole row's in the result, and a chunk's in its slot.
template <class A>
struct Slots {
  A* values;
  int64_t* args;  // Null without an arg.
  int64_t* out_args;
  int64_t width;
};

template <class T>
struct Results {
  template <int kV>
  __device__ void Store(const Item& work, int64_t column, const Pack<Acc<T>, kV>& values) const {
    if (!work.in_hub()) return out.Store(work.row, column, values);
#pragma unroll
    for (int i = 0; i < kV; ++i)
      slots.values[work.slot() * slots.width + column + i] = values.at[i];
  }

  __device__ void StoreArg(const Item& work, int64_t column, int64_t edge) const {
    (work.in_hub() ? slots.args + work.slot() * slots.width
                   : slots.out_args + work.row * slots.width)[column] = edge;
  }

  Matrix<T> out;
  Slots<Acc<T>> slots;
};

// Owns the slots of one result. `out` and `arg` may be null.
class RowResults {
 public:
  RowResults(const RowChunks& rows, const NDArray& out, const NDArray& arg = {});

  template <class T>
  Results<T> As() const {
    return {Matrix<T>(out_),
            {Data<Acc<T>>(values_), Data<int64_t>(args_), Data<int64_t>(arg_), width_}};
  }

  // Combines each hub's chunks, in order.
  void Finish(Reducer reduce = Reducer::kSum) const;

 private:
  RowChunks rows_;
  NDArray out_;
  NDArray arg_;
  int64_t width_;
  NDArray values_;
  NDArray args_;
};

}  // namespace graphrt::cuda

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CUDA_ROWS_CUH_
