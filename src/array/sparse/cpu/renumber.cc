// Renumbering nodes, and slicing a Csr's columns, through a map from node to number. The map lasts
// for one call, and is sized by that call's work, not by the graph.
#include <graphrt/array/dense.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <vector>

#include "array/core/cpu/buffer.h"
#include "array/sparse/kernels.h"

namespace graphrt::cpu {
namespace {

// In both maps, a node that was never stored has -1.

class DenseMap {
 public:
  explicit DenseMap(int64_t num_nodes) : numbers_(num_nodes) {
    std::fill_n(numbers_.data(), num_nodes, -1);
  }

  int32_t Find(int32_t node) const { return numbers_[node]; }
  int32_t& Slot(int32_t node) const { return numbers_[node]; }
  void Prefetch(int32_t node) const { FetchEarly(&numbers_[node]); }

 private:
  Buffer<int32_t> numbers_;
};

// Open addressing, at most a quarter full, so that most searches end at their first probe.
class HashMap {
 public:
  explicit HashMap(int64_t most)
      : mask_(std::bit_ceil<uint64_t>(4 * most + 1) - 1), entries_(mask_ + 1) {
    std::fill_n(entries_.data(), mask_ + 1, Entry{-1, -1});
  }

  int32_t Find(int32_t node) const { return Probe(node).number; }
  int32_t& Slot(int32_t node) const {
    Entry& entry = Probe(node);
    entry.node = node;
    return entry.number;
  }
  void Prefetch(int32_t node) const { FetchEarly(&entries_[HashNode(node) & mask_]); }

 private:
  struct Entry {
    int32_t node;
    int32_t number;
  };

  Entry& Probe(int32_t node) const {
    uint64_t at = HashNode(node) & mask_;
    while (entries_[at].node != node && entries_[at].node >= 0) at = (at + 1) & mask_;
    return entries_[at];
  }

  uint64_t mask_;
  Buffer<Entry> entries_;
};

// Calls `body` with a map that has numbered the `known` nodes, unless one repeats. `more` may be
// added, in `uses` uses.
template <class Body>
bool WithMap(const NDArray& known, int64_t num_nodes, int64_t more, int64_t uses,
             const Body& body) {
  constexpr int64_t kFillsPerHash = 32;  // Clearing this many numbers costs one hashed use.
  const auto run = [&](const auto& map) {
    const int32_t* nodes = Data<int32_t>(known);
    for (int64_t i = 0; i < known.size(); ++i) {
      if (std::exchange(map.Slot(nodes[i]), static_cast<int32_t>(i)) >= 0) return false;
    }
    body(map);
    return true;
  };
  return num_nodes <= kFillsPerHash * (known.size() + uses) ? run(DenseMap(num_nodes))
                                                            : run(HashMap(known.size() + more));
}

// Without a branch, since about every other id is new. `nodes` has room for one too many.
template <class Map>
int32_t Grow(const Map& map, const int32_t* ids, int64_t size, int32_t* __restrict local,
             int32_t* __restrict nodes, int32_t count) {
  constexpr int64_t kAhead = 24;
  for (int64_t i = 0; i < size; ++i) {
    map.Prefetch(ids[std::min(i + kAhead, size - 1)]);
    int32_t& slot = map.Slot(ids[i]);
    const int32_t is_new = slot >> 31;  // All ones, or none.
    const int32_t number = slot + (is_new & (count + 1));
    nodes[count] = ids[i];
    count -= is_new;
    local[i] = slot = number;
  }
  return count;
}

// The visited entries are cut into pieces, whatever their rows. One pass notes which entries of
// each piece are kept, and a second copies those.
class Slicer {
 public:
  explicit Slicer(const kernel::Slice& args)
      : args_(args),
        csr_(args.csr),
        visited_(array::Total(args.offsets)),
        pieces_((visited_ + kPiece - 1) / kPiece),
        workers_(WorkersFor(2 * visited_)),
        kept_(visited_),
        before_(pieces_ + 1) {}

  template <class Map>
  void Run(const Map& map) {
    ParallelFor(pieces_, workers_, [&](int64_t piece, int) {
      Kept* const first = &kept_[piece * kPiece];
      Kept* next = first;
      ForEachRun(piece, [&](int32_t row, int64_t begin, int64_t end) {
        for (int64_t at = begin; at < end; ++at) {
          const int32_t col = map.Find(csr_.cols[at]);
          *next = {row, col, at};
          next += col >= 0 ? 1 : 0;
        }
      });
      before_[piece + 1] = next - first;
    });
    std::partial_sum(before_.begin(), before_.end(), before_.begin());
    const array::Entries& out = args_.out = {NDArray::Empty({before_.back()}, kInt32),
                                             NDArray::Empty({before_.back()}, kInt32),
                                             NDArray::Empty({before_.back()}, kInt64)};
    ParallelFor(pieces_, workers_, [&](int64_t piece, int) {
      const Kept* from = &kept_[piece * kPiece];
      int32_t* rows = Data<int32_t>(out.rows);
      int32_t* cols = Data<int32_t>(out.cols);
      int64_t* edge_ids = Data<int64_t>(out.edge_ids);
      const Ids ids = csr_.ids;
      for (int64_t i = before_[piece], end = before_[piece + 1]; i < end; ++i, ++from) {
        rows[i] = from->row;
        cols[i] = from->col;
        edge_ids[i] = ids[from->position];
      }
    });
  }

 private:
  static constexpr int64_t kPiece = 1 << 14;

  struct Kept {
    int32_t row;
    int32_t col;
    int64_t position;
  };

  template <class Visit>
  void ForEachRun(int64_t piece, const Visit& visit) const {
    constexpr int64_t kAhead = 8;
    const int64_t* offsets = Data<int64_t>(args_.offsets);
    const int64_t* starts = Data<int64_t>(args_.starts);
    const int64_t rows = args_.starts.size();
    const int64_t end = std::min(visited_, (piece + 1) * kPiece);
    int64_t at = piece * kPiece;
    for (int64_t row = LastAtMost(offsets, rows, at); at < end; ++row) {
      FetchEarly(csr_.cols + starts[std::min(row + kAhead, rows - 1)]);
      const int64_t shift = starts[row] - offsets[row];
      const int64_t stop = std::min(end, offsets[row + 1]);
      visit(static_cast<int32_t>(row), at + shift, stop + shift);
      at = stop;
    }
  }

  const kernel::Slice& args_;
  CsrView csr_;
  int64_t visited_;
  int64_t pieces_;
  int workers_;
  Buffer<Kept> kept_;
  std::vector<int64_t> before_;
};

}  // namespace

template <>
void Run(const kernel::Renumber& args) {
  constexpr int64_t kStep = 1 << 22;  // Between checks for Ctrl-C.
  const int64_t size = args.ids.size();
  const int32_t* ids = Data<int32_t>(args.ids);
  int32_t* local = Data<int32_t>(args.out.local);
  args.repeats =
      !WithMap(args.known, args.num_nodes, args.grow ? size : 0, size, [&](const auto& map) {
        if (!args.grow) {
          return ParallelRanges(size, 2, [&](int64_t begin, int64_t end) {
            for (int64_t i = begin; i < end; ++i) local[i] = map.Find(ids[i]);
          });
        }
        auto count = static_cast<int32_t>(args.known.size());
        const NDArray nodes = NDArray::Empty({std::min(count + size, args.num_nodes) + 1}, kInt32);
        std::copy_n(Data<int32_t>(args.known), count, Data<int32_t>(nodes));
        for (int64_t at = 0; at < size; at += kStep) {
          CheckInterrupt();
          count = Grow(map, ids + at, std::min(kStep, size - at), local + at, Data<int32_t>(nodes),
                       count);
        }
        args.out.nodes = Narrow(nodes, 0, 0, count);
      });
}

template <>
void Run(const kernel::Slice& args) {
  args.repeats = !WithMap(args.cols, args.csr.num_cols, 0, array::Total(args.offsets),
                          [&](const auto& map) { Slicer(args).Run(map); });
}

}  // namespace graphrt::cpu
