// The items behind times.h.
#ifndef GRAPHRT_SRC_ARRAY_SAMPLING_TIME_KERNELS_H_
#define GRAPHRT_SRC_ARRAY_SAMPLING_TIME_KERNELS_H_

#include <cstdint>

#include "array/core/random.h"
#include "array/sampling/times.h"
#include "array/sparse/edge_values.h"
#include "array/sparse/kernels.h"

namespace graphrt {

// Sets a flag that other threads may be setting too.
GRT_INLINE void Raise(int32_t* flag) {  // NOLINT(readability-non-const-parameter)
#ifdef __CUDA_ARCH__
  *flag = 1;
#else
  __atomic_store_n(flag, 1, __ATOMIC_RELAXED);
#endif
}

class TimeView {
 public:
  explicit TimeView(const array::Times& times)
      : values_(times.values),
        floats_(times.are_floats()),
        unsigned_(times.values.dtype().code == kDLUInt),
        dates_(times.are_dates) {}

  // NaN, NaT, or a uint64 beyond int64.
  GRT_INLINE bool IsMissing(int64_t i) const {
    if (floats_) return !(values_[i] <= 0 || values_[i] > 0);
    return unsigned_ ? values_.Whole(i) < 0 : dates_ && values_.Whole(i) == INT64_MIN;
  }

  GRT_INLINE int64_t Key(int64_t i) const { return floats_ ? KeyOf(values_[i]) : values_.Whole(i); }

  // The greatest key of either kind that is no later.
  GRT_INLINE int64_t Key(int64_t i, bool of_floats) const {
    if (floats_ == of_floats) return Key(i);
    const double real = values_[i];
    if (of_floats) {
      const bool rounded_up = real >= 0x1p63 || static_cast<int64_t>(real) > values_.Whole(i);
      return KeyOf(real) - (rounded_up ? 1 : 0);
    }
    if (!(real > -0x1p63 && real < 0x1p63)) return real > 0 ? INT64_MAX : INT64_MIN;
    const auto whole = static_cast<int64_t>(real);
    return whole - (static_cast<double>(whole) > real ? 1 : 0);
  }

  void Prefetch(int64_t i) const { values_.Prefetch(i); }

 private:
  GRT_INLINE static int64_t KeyOf(double real) {
    const auto bits = BitCast<int64_t>(real);
    return bits < 0 ? -(bits & INT64_MAX) : bits;
  }

  EdgeValues values_;
  bool floats_;
  bool unsigned_;
  bool dates_;
};

struct TimelineView {
  explicit TimelineView(const array::Timeline& line)
      : csr(line.index.csr),
        keys(Data<int64_t>(line.index.keys)),
        cutoffs(Data<int64_t>(line.cutoffs)),
        times(line.times),
        of_nodes(line.times.of_nodes),
        stale(Data<int32_t>(line.stale)) {}

  GRT_INLINE void MarkStale() const { Raise(stale); }

  CsrView csr;
  const int64_t* keys;
  const int64_t* cutoffs;
  TimeView times;
  bool of_nodes;
  int32_t* stale;
};

namespace kernel {

struct ReadTimes {
  static constexpr const char* kName = "sample";
  GRT_INLINE void operator()(int64_t i) const {
    keys[i] = times.Key(i, of_floats);
    missing[i] = times.IsMissing(i);
  }

  int64_t* keys;
  bool* missing;
  TimeView times;
  bool of_floats;
};

// Each item compares one of `step` consecutive positions.
struct ProbeTimes {
  static constexpr const char* kName = "sample";
  GRT_INLINE void operator()(int64_t i) const {
    const int64_t at = i * step + (step > 1 ? Random(0).Below(i, step) : 0);
    if (line.times.Key(line.of_nodes ? line.csr.cols[at] : line.csr.ids[at]) != line.keys[at])
      line.MarkStale();
  }

  TimelineView line;
  int64_t step;
};

struct LocateInTime {
  static constexpr const char* kName = "sample";
  GRT_INLINE void operator()(int64_t i) const {
    const int64_t edge = edges[i];
    const int64_t key = line.times.Key(line.of_nodes ? src[edge] : edge);
    const int64_t* row = line.csr.offsets + dst[edge];
    edges[i] = FirstThat(row[0], row[1] - 1, [&](int64_t at) {
      return line.keys[at] > key || (line.keys[at] == key && line.csr.ids[at] >= edge);
    });
    if (line.csr.ids[edges[i]] != edge) line.MarkStale();
  }

  int64_t* edges;
  TimelineView line;
  const int32_t* src;
  const int32_t* dst;
};

// Each item bisects the rows of kTogether nodes in step, so that on the CPU their misses overlap.
template <int kTogether>
struct FindEnds {
  static constexpr const char* kName = "sample";
  GRT_INLINE void operator()(int64_t group) const {
    int64_t low[kTogether];   // NOLINT(modernize-avoid-c-arrays): a GPU has no std::array.
    int64_t size[kTogether];  // NOLINT(modernize-avoid-c-arrays)
    const int64_t first = group * kTogether;
    const int64_t own = count - first < kTogether ? count - first : kTogether;
    int64_t longest = 0;
    for (int64_t k = 0; k < own; ++k) {
      const int64_t* row = line.csr.offsets + nodes[first + k];
      low[k] = row[0];
      size[k] = row[1] - row[0];
      longest |= size[k];
    }
    // A search that has ended reads the first key, and stays where it is.
    for (; longest > 0; longest /= 2) {
      for (int64_t k = 0; k < own; ++k) {
        const int64_t middle = (low[k] + size[k] / 2) & -int64_t{size[k] > 0};
        const int64_t is_past = line.keys[middle] <= line.cutoffs[trees[first + k]] ? 1 : 0;
        low[k] += (size[k] - size[k] / 2) & -is_past;
        size[k] /= 2;
      }
    }
    for (int64_t k = 0; k < own; ++k) ends[first + k] = low[k];
  }

  int64_t* ends;
  int64_t count;
  TimelineView line;
  const int32_t* nodes;
  const int32_t* trees;
};

struct ConfirmTimes {
  static constexpr const char* kName = "sample";
  GRT_INLINE void operator()(int64_t i) const {
    if (line.times.Key(drawn[i]) > line.cutoffs[trees[i]] || line.times.IsMissing(drawn[i]))
      line.MarkStale();
  }
  void Prefetch(int64_t i) const { line.times.Prefetch(drawn[i]); }

  TimelineView line;
  Ids drawn;  // The edges, or their sources.
  const int32_t* trees;
};

}  // namespace kernel
}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_SAMPLING_TIME_KERNELS_H_
