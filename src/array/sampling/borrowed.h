// Sampling from someone else's CSR arrays, which may change at any time. Each id is read once, and
// checked before it is used, so a call costs nothing for the rows that it does not visit.
#ifndef GRAPHRT_SRC_ARRAY_SAMPLING_BORROWED_H_
#define GRAPHRT_SRC_ARRAY_SAMPLING_BORROWED_H_

#include <cstdint>
#include <optional>

#include "array/sampling/neighbor_kernels.h"
#include "array/sampling/time_kernels.h"

namespace graphrt {
namespace array {

// Contiguous int32 or int64, on one device.
struct BorrowedCsr {
  // Checks all that needs no reading.
  BorrowedCsr(const Checker& check, const NDArray& given_offsets, const NDArray& given_indices,
              int64_t columns);

  int64_t num_rows() const { return offsets.size() - 1; }

  NDArray offsets;
  NDArray indices;
  int64_t num_cols;
};

// As NeighborSampler. With `times`, each row must be in their order, and `cutoffs` has their keys.
struct BorrowedSampler {
  Entries Draw(const NDArray& nodes, int64_t fanout, Random random, const NDArray& trees) const;

  Checker check;
  BorrowedCsr csr;
  NDArray prob;
  bool replace;
  NDArray excluded;  // Int64, distinct and rising; or null.
  std::optional<Times> times;
  NDArray cutoffs;
  bool takes_latest;
};

// As Walk, along the rows, from checked int32 starts.
NDArray WalkBorrowed(const Checker& check, const BorrowedCsr& csr, const NDArray& starts,
                     int64_t length, double p, double q, Random random);

}  // namespace array

// What is out of range is reported, and replaced by something harmless.
struct BorrowedView {
  enum Fault : uint8_t { kOffsets, kIndices, kTimes, kFaults };

  BorrowedView(const array::BorrowedCsr& csr, const NDArray& flags)
      : offsets(csr.offsets),
        indices(csr.indices),
        num_edges(csr.indices.size()),
        num_cols(csr.num_cols),
        faults(Data<int32_t>(flags)) {}

  GRT_INLINE void Row(int64_t row, int64_t& begin, int64_t& end) const {
    begin = ReadOnce(offsets, row);
    end = ReadOnce(offsets, row + 1);
    if (begin >= 0 && begin <= end && end <= num_edges) return;
    Raise(faults + kOffsets);
    begin = end = 0;
  }

  GRT_INLINE int32_t Column(int64_t at) const {
    const int64_t col = ReadOnce(indices, at);
    if (col >= 0 && col < num_cols) return static_cast<int32_t>(col);
    Raise(faults + kIndices);
    return 0;
  }

  GRT_INLINE static int64_t ReadOnce(Ids ids, int64_t i) {
    return ids.wide ? static_cast<const volatile int64_t*>(ids.data)[i]
                    : static_cast<const volatile int32_t*>(ids.data)[i];
  }

  Ids offsets;
  Ids indices;
  int64_t num_edges;
  int64_t num_cols;
  int32_t* faults;
};

namespace kernel {

struct BorrowRows {
  static constexpr const char* kName = "sample";
  GRT_INLINE void operator()(int64_t i) const {
    int64_t begin = 0;
    int64_t end = 0;
    csr.Row(nodes[i], begin, end);
    begins[i] = begin;
    ends[i] = end;
  }
  void Prefetch(int64_t i) const { csr.offsets.Prefetch(nodes[i]); }

  int64_t* begins;
  int64_t* ends;
  BorrowedView csr;
  const int32_t* nodes;
};

struct BorrowColumns {
  static constexpr const char* kName = "sample";
  GRT_INLINE void operator()(int64_t i) const { cols[i] = csr.Column(positions[i]); }
  void Prefetch(int64_t i) const { csr.indices.Prefetch(positions[i]); }

  int32_t* cols;
  BorrowedView csr;
  const int64_t* positions;
};

struct BorrowedTimes {
  GRT_INLINE int64_t Of(int64_t at) const { return of_nodes ? csr.Column(at) : at; }

  BorrowedView csr;
  TimeView times;
  bool of_nodes;
  const int64_t* cutoffs;
  const int32_t* trees;
};

// Moves the end of each row to that of its past.
struct BorrowPast {
  static constexpr const char* kName = "sample";
  GRT_INLINE void operator()(int64_t i) const {
    if (begins[i] == ends[i]) return;
    const auto key = [&](int64_t at) { return line.times.Key(line.Of(at)); };
    if (key(begins[i]) > key(ends[i] - 1)) Raise(line.csr.faults + BorrowedView::kTimes);
    const int64_t cutoff = line.cutoffs[line.trees[i]];
    ends[i] = FirstThat(begins[i], ends[i], [&](int64_t at) { return key(at) > cutoff; });
  }
  void Prefetch(int64_t i) const {
    for (const int64_t at : {begins[i], (begins[i] + ends[i]) / 2, ends[i] - 1})
      line.of_nodes ? line.csr.indices.Prefetch(at) : line.times.Prefetch(at);
  }

  const int64_t* begins;
  int64_t* ends;
  BorrowedTimes line;
};

struct ConfirmBorrowed {
  static constexpr const char* kName = "sample";
  GRT_INLINE void operator()(int64_t i) const {
    if (line.times.IsMissing(drawn[i]) ||
        line.times.Key(drawn[i]) > line.cutoffs[line.trees[rows[i]]])
      Raise(line.csr.faults + BorrowedView::kTimes);
  }
  void Prefetch(int64_t i) const { line.times.Prefetch(drawn[i]); }

  BorrowedTimes line;
  Ids drawn;  // The edges, or their sources.
  const int32_t* rows;
};

// One step of each walk. A biased one draws by rejection, and after many tries weighs every edge.
struct StepBorrowed {
  static constexpr const char* kName = "random_walk";
  static constexpr int kMostTries = 64;

  GRT_INLINE void operator()(int64_t i) const {
    int64_t* path = paths + i * width + step;
    int64_t begin = 0;
    int64_t end = 0;
    if (path[0] >= 0) csr.Row(path[0], begin, end);
    const Random own = random.For(i).For(step);
    if (begin == end) {
      path[1] = -1;
    } else if (step == 0 || (back == near && near == far)) {
      path[1] = csr.Column(begin + own.Below(0, end - begin));
    } else {
      path[1] = Biased(path[-1], begin, end, own);
    }
  }
  void Prefetch(int64_t i) const {
    if (paths[i * width + step] >= 0) csr.offsets.Prefetch(paths[i * width + step]);
  }

  GRT_INLINE int64_t Biased(int64_t previous, int64_t begin, int64_t end, Random own) const {
    for (int64_t k = 0; k < kMostTries; ++k) {
      const int64_t node = csr.Column(begin + own.Below(2 * k, end - begin));
      const double height = own.Fraction(2 * k + 1);
      const bool is_sure = node != previous && (height < near) == (height < far);
      if (height < (is_sure ? near : Weight(previous, node))) return node;
    }
    double total = 0;
    int64_t chosen = 0;
    for (int64_t at = begin; at < end; ++at) {
      const int64_t node = csr.Column(at);
      const double weight = Weight(previous, node);
      total += weight;
      if (own.Fraction(int64_t{2} * kMostTries + at - begin) * total <= weight) chosen = node;
    }
    return chosen;
  }

  GRT_INLINE double Weight(int64_t previous, int64_t node) const {
    if (node == previous || near == far) return node == previous ? back : near;
    int64_t begin = 0;
    int64_t end = 0;
    for (csr.Row(previous, begin, end); begin < end; ++begin) {
      if (csr.indices[begin] == node) return near;
    }
    return far;
  }

  int64_t* paths;
  int64_t width;
  int64_t step;
  BorrowedView csr;
  double back;  // The greatest of these three is 1.
  double near;
  double far;
  Random random;
};

}  // namespace kernel
}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_SAMPLING_BORROWED_H_
