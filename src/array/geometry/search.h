// One query's search, for any device. A first pass counts its neighbours, and a second writes them.
//
// `Lanes` has the arithmetic that the CPU does in vectors. ScalarLanes shows what it means.
#ifndef GRAPHRT_SRC_ARRAY_GEOMETRY_SEARCH_H_
#define GRAPHRT_SRC_ARRAY_GEOMETRY_SEARCH_H_

#include <cstdint>
#include <type_traits>

#include "array/geometry/images.h"
#include "array/geometry/tree.h"

namespace graphrt {

// NOLINTBEGIN(modernize-avoid-c-arrays): a GPU has no std::array.

// Distances here are squared.
struct SearchJob {
  TreeView tree;
  const double* points;  // With a cell, these two have been moved.
  const double* queries;
  int64_t dims;
  const int32_t* order;  // In which to take the queries.
  const int32_t* structure_of;
  ImagesView images;
  Ids self;  // The point that is each query.
  bool drops_self;
  double r;
  double reach;  // The greatest distance that is kept.
  int64_t cap;   // The most neighbours that are.

  // The first pass. It gives up when a running total, which is a little low, passes `most`.
  int64_t* counts;
  int64_t* total;
  int64_t most;

  // The second.
  const int64_t* offsets;
  int32_t* src;
  int32_t* shifts;
  void* distances;
  bool is_float32;
  bool is_cosine;
  double longest;  // Rounding must not carry a distance beyond it.
};

GRT_INLINE int LowestBit(unsigned mask) {
#ifdef __CUDA_ARCH__
  return __ffs(static_cast<int>(mask)) - 1;
#else
  return __builtin_ctz(mask);
#endif
}

// Restores a heap below one entry. `before(a, b)` orders two places, and the last is on top.
template <class Before, class Swap>
GRT_INLINE void SiftDown(int64_t at, int64_t size, const Before& before, const Swap& swap) {
  for (int64_t child = 2 * at + 1; child < size; at = child, child = 2 * at + 1) {
    child += before(child, child + 1 < size ? child + 1 : child) ? 1 : 0;
    if (!before(at, child)) return;
    swap(at, child);
  }
}

template <class T>
GRT_INLINE void Exchange(T& a, T& b) {
  const T old = a;
  a = b;
  b = old;
}

// The distance to an interval, which is NaN if its bounds are. V may be a vector.
template <class V>
GRT_INLINE V GapTo(V low, V high, double coordinate) {
  const V gap = low - coordinate > coordinate - high ? low - coordinate : coordinate - high;
  return gap < 0 ? V{} : gap;
}

struct ScalarLanes {
  // These two write each distance, and give a bit for each that is at most `limit`.
  GRT_INLINE static unsigned Boxes(const double* boxes, const double* at, int64_t dims,
                                   double limit, double* out) {
    unsigned mask = 0;
    for (int i = 0; i < kChildren; ++i) {
      out[i] = SumOfSquares(dims, [&](int64_t axis) {
        const double* low = boxes + axis * 2 * kChildren + i;
        return GapTo(low[0], low[kChildren], at[axis]);
      });
      mask |= out[i] <= limit ? 1U << i : 0;
    }
    return mask;
  }

  GRT_INLINE static unsigned Leaf(const double* leaf, const double* at, int64_t dims, double limit,
                                  double* out) {
    unsigned mask = 0;
    for (int i = 0; i < kLeafSize; ++i) {
      out[i] =
          SumOfSquares(dims, [&](int64_t axis) { return leaf[axis * kLeafSize + i] - at[axis]; });
      mask |= out[i] <= limit ? 1U << i : 0;
    }
    return mask;
  }

  GRT_INLINE static double Between(const double* a, const double* b, int64_t dims) {
    return SumOfSquares(dims, [&](int64_t axis) { return a[axis] - b[axis]; });
  }

  // Of a leaf's distances.
  GRT_INLINE static unsigned Within(const double* distances, double limit) {
    unsigned mask = 0;
    for (int i = 0; i < kLeafSize; ++i) mask |= distances[i] <= limit ? 1U << i : 0;
    return mask;
  }

  // Writes the ids of a leaf that are in `mask`, but for one, and gives their number.
  GRT_INLINE static int Append(int32_t* out, const int32_t* ids, unsigned mask, int32_t except) {
    int count = 0;
    for (; mask != 0; mask &= mask - 1) {
      if (ids[LowestBit(mask)] != except) out[count++] = ids[LowestBit(mask)];
    }
    return count;
  }

  GRT_INLINE static int Count(unsigned mask) {
    int count = 0;
    for (; mask != 0; mask &= mask - 1) ++count;
    return count;
  }

  GRT_INLINE static void Sort(int32_t* ids, int64_t size) {
    const auto before = [=](int64_t a, int64_t b) { return ids[a] < ids[b]; };
    const auto swap = [=](int64_t a, int64_t b) { Exchange(ids[a], ids[b]); };
    for (int64_t at = size / 2 - 1; at >= 0; --at) SiftDown(at, size, before, swap);
    for (int64_t last = size - 1; last > 0; --last) {
      swap(0, last);
      SiftDown(0, last, before, swap);
    }
  }
};

// What the two passes share. A candidate is a point whose distance, as the tree has it, is at most
// `limit`. That is its true distance to within `margin`, which is 0 without a cell.
template <class Lanes>
struct Query {
  GRT_INLINE void Start(const SearchJob& given, int64_t query) {
    job = &given;
    id = query;
    structure = given.structure_of[query];
    at = given.queries + query * given.dims;
    self = given.drops_self ? static_cast<int32_t>(given.self[query]) : -1;
    lattice = given.images.lattices ? given.images.lattices + structure : nullptr;
    margin = lattice ? given.images.Margin(*lattice, at, given.r) : 0;
    limit = given.reach + margin;
  }

  GRT_INLINE double DistanceTo(int32_t point) const {
    return lattice ? job->images.Distance(*lattice, id, point)
                   : Lanes::Between(job->points + point * job->dims, at, job->dims);
  }

  GRT_INLINE bool Reaches(int32_t point, double distance) const {
    return distance <= job->reach - margin || DistanceTo(point) <= job->reach;
  }

  // Those of a leaf's candidates that need no second look.
  GRT_INLINE unsigned Sure(unsigned mask, const double* distances) const {
    return margin == 0 ? mask : Lanes::Within(distances, job->reach - margin) & mask;
  }

  const SearchJob* job;
  int64_t id;
  int64_t structure;
  const double* at;
  int32_t self;
  const Lattice* lattice;
  double margin;
  double limit;  // Negative once nothing more is wanted.
};

template <class Lanes>
struct Counter : Query<Lanes> {
  static constexpr int64_t kReportEvery = 256;

  GRT_INLINE void Start(const SearchJob& given, int64_t query, double* /*keys*/) {
    Query<Lanes>::Start(given, query);
    count = this->self >= 0 && given.reach >= 0 ? -1 : 0;
    reported = 0;
  }

  GRT_INLINE static bool WantsNearest() { return false; }
  GRT_INLINE bool Skips(double /*bound*/, int32_t /*least_id*/) const { return this->limit < 0; }

  GRT_INLINE void TakeLeaf(unsigned mask, const double* distances, const int32_t* ids) {
    const unsigned sure = this->Sure(mask, distances);
    count += Lanes::Count(sure);
    Take(mask ^ sure, distances, ids);
  }

  GRT_INLINE void Take(unsigned mask, const double* distances, const int32_t* ids) {
    for (; mask != 0; mask &= mask - 1)
      count += this->Reaches(ids[LowestBit(mask)], distances[LowestBit(mask)]) ? 1 : 0;
    if (count >= this->job->cap || (count >= reported + kReportEvery && IsTooMany()))
      this->limit = -1;
  }

  GRT_INLINE bool IsTooMany() {
    const int64_t more = count - reported;
    reported = count;
#ifdef __CUDA_ARCH__
    using Word = unsigned long long;
    const auto before =
        static_cast<int64_t>(atomicAdd(reinterpret_cast<Word*>(this->job->total), Word(more)));
#else
    const int64_t before = __atomic_fetch_add(this->job->total, more, __ATOMIC_RELAXED);
#endif
    return before + more > this->job->most;
  }

  GRT_INLINE void Finish() const {
    this->job->counts[this->id] = count < this->job->cap ? count : this->job->cap;
  }

  int64_t count;
  int64_t reported;
};

// Fills a query's row. One that has reached the cap may have more neighbours than room, and keeps
// the nearest in a heap, with their distances in `keys`.
template <class Lanes>
struct Writer : Query<Lanes> {
  GRT_INLINE void Start(const SearchJob& given, int64_t query, double* scratch) {
    Query<Lanes>::Start(given, query);
    row = given.src + given.offsets[query];
    room = given.offsets[query + 1] - given.offsets[query];
    keys = room == given.cap ? scratch : nullptr;
    size = 0;
    if (room == 0) this->limit = -1;
  }

  GRT_INLINE bool WantsNearest() const { return keys != nullptr; }

  // Among many points at one distance, only those with lower ids can still get in.
  GRT_INLINE bool Skips(double bound, int32_t least_id) const {
    if (bound > this->limit) return true;
    return keys && size == room && (this->margin == 0 ? bound : 0) == keys[0] && least_id > row[0];
  }

  // The first pass made the same decisions, so the row has room.
  GRT_INLINE void TakeLeaf(unsigned mask, const double* distances, const int32_t* ids) {
    if (keys) return Take(mask, distances, ids);
    const unsigned sure = this->Sure(mask, distances);
    size += Lanes::Append(row + size, ids, sure, this->self);
    Take(mask ^ sure, distances, ids);
  }

  GRT_INLINE void Take(unsigned mask, const double* distances, const int32_t* ids) {
    for (; mask != 0; mask &= mask - 1) {
      const int32_t point = ids[LowestBit(mask)];
      const double distance = distances[LowestBit(mask)];
      if (point == this->self) continue;
      if (keys) {
        Offer(point, this->margin == 0 ? distance : this->DistanceTo(point));
      } else if (size < room && this->Reaches(point, distance)) {
        row[size++] = point;
      }
    }
  }

  GRT_INLINE void Offer(int32_t point, double distance) {
    const auto before = [this](int64_t a, int64_t b) {
      return (keys[a] < keys[b]) | ((keys[a] == keys[b]) & (row[a] < row[b]));
    };
    const auto swap = [this](int64_t a, int64_t b) {
      Exchange(keys[a], keys[b]);
      Exchange(row[a], row[b]);
    };
    const bool is_full = size == room;
    if (is_full ? distance > keys[0] || (distance == keys[0] && point > row[0])
                : distance > this->job->reach) {
      return;
    }
    const int64_t place = is_full ? 0 : size++;
    keys[place] = distance;
    row[place] = point;
    if (size < room) return;
    for (int64_t top = is_full ? 0 : room / 2 - 1; top >= 0; --top)
      SiftDown(top, room, before, swap);
    this->limit = keys[0] + this->margin;
  }

  GRT_INLINE void Finish() const {
    constexpr int kBatch = 64;  // Roots are taken apart from the loads, so that they fill vectors.
    const SearchJob& own = *this->job;
    Lanes::Sort(row, size);
    for (int64_t done = 0; done < size; done += kBatch) {
      const int count = size - done < kBatch ? static_cast<int>(size - done) : kBatch;
      const int64_t edge = row + done - own.src;
      double squares[kBatch];
      if (this->lattice) {
        own.images.Resolve<kBatch>(*this->lattice, this->id, count, row + done,
                                   own.shifts + 3 * edge, squares);
      } else {
        for (int i = 0; i < count; ++i) squares[i] = this->DistanceTo(row[done + i]);
      }
      own.is_float32 ? WriteRoots(static_cast<float*>(own.distances) + edge, squares, count)
                     : WriteRoots(static_cast<double*>(own.distances) + edge, squares, count);
    }
  }

  template <class T>
  GRT_INLINE void WriteRoots(T* __restrict__ out, const double* squares, int count) const {
    const bool is_cosine = this->job->is_cosine;
    const double longest = this->job->longest;
    for (int i = 0; i < count; ++i) {
      const double root = is_cosine ? squares[i] / 2 : __builtin_sqrt(squares[i]);
      out[i] = static_cast<T>(root < longest ? root : longest);
    }
  }

  int32_t* row;
  int64_t room;
  double* keys;
  int64_t size;
};

// Depth first, and for a heap the nearest child first. With kDims 0, the job has their number.
template <class Lanes, int kDims, class Pass>
GRT_INLINE void SearchTree(Pass& pass) {
  const SearchJob& job = *pass.job;
  const TreeView& tree = job.tree;
  const int64_t dims = kDims > 0 ? kDims : job.dims;
  const int top = tree.Height(pass.structure);
  unsigned pending[kMostLevels];
  int64_t nodes[kMostLevels];
  double bounds[kMostLevels][kChildren];
  int64_t index = 0;  // Of the node, among those of its level and structure.
  const auto open = [&](int level) {
    nodes[level] = tree.Start(level, pass.structure) + index;
    pending[level] = Lanes::Boxes(tree.boxes + nodes[level] * dims * 2 * kChildren, pass.at, dims,
                                  pass.limit, bounds[level]);
  };
  if (top > 0) open(top);
  for (int level = top; level > 0 && level <= top;) {
    if (pending[level] == 0) {
      ++level;
      index /= kChildren;
      continue;
    }
    const double* own = bounds[level];
    int child = LowestBit(pending[level]);
    for (unsigned rest = pass.WantsNearest() ? pending[level] : 0; rest != 0; rest &= rest - 1)
      child = own[LowestBit(rest)] < own[child] ? LowestBit(rest) : child;
    pending[level] &= pass.WantsNearest() && own[child] > pass.limit ? 0 : ~(1U << child);
    if (pass.Skips(own[child], tree.least_ids[nodes[level] * kChildren + child])) continue;
    if (level > 1) {
      index = index * kChildren + child;
      open(--level);
      continue;
    }
    const int64_t leaf = tree.starts[pass.structure] + index * kChildren + child;
    double distances[kLeafSize];
    pass.TakeLeaf(
        Lanes::Leaf(tree.leaves + leaf * dims * kLeafSize, pass.at, dims, pass.limit, distances),
        distances, tree.ids + leaf * kLeafSize);
  }
}

// NOLINTEND(modernize-avoid-c-arrays)

namespace kernel {

// For a GPU: a thread for each query. `keys` has one for each edge, if there is a cap.
template <bool kWrites>
struct SearchEach {
  static constexpr const char* kName = "search";
  GRT_INLINE void operator()(int64_t i) const {
    using Pass = std::conditional_t<kWrites, Writer<ScalarLanes>, Counter<ScalarLanes>>;
    const int64_t query = job.order[i];
    Pass pass;
    pass.Start(job, query, keys ? keys + job.offsets[query] : nullptr);
    SearchTree<ScalarLanes, 0>(pass);
    pass.Finish();
  }

  SearchJob job;
  double* keys;
};

// With no cutoff, a query finds all the points of its structure, up to the cap.
struct CountAll {
  static constexpr const char* kName = "search";
  GRT_INLINE void operator()(int64_t i) const {
    const int64_t count = offsets[structure_of[i] + 1] - offsets[structure_of[i]] - dropped;
    counts[i] = count < cap ? count : cap;
  }

  int64_t* counts;
  const int32_t* structure_of;
  const int64_t* offsets;
  int64_t dropped;
  int64_t cap;
};

}  // namespace kernel
}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_GEOMETRY_SEARCH_H_
