// The steps of random walks. Each depends only on the seed, the walk, the step and the walk so far.
#ifndef GRAPHRT_SRC_ARRAY_SAMPLING_WALK_KERNELS_H_
#define GRAPHRT_SRC_ARRAY_SAMPLING_WALK_KERNELS_H_

#include <cfloat>
#include <cstdint>

#include "array/core/random.h"
#include "array/sparse/edge_values.h"
#include "array/sparse/kernels.h"

namespace graphrt::kernel {

// The running sums of a row's weights, over the greatest so that none overflows. If one is bad, the
// last sum is -1 less its edge id.
struct AccumulateWeights {
  static constexpr const char* kName = "random_walk";
  GRT_INLINE void operator()(int64_t row) const {
    const int64_t begin = csr.offsets[row];
    const int64_t end = csr.offsets[row + 1];
    double greatest = DBL_MIN;
    for (int64_t at = begin; at < end; ++at) {
      const double weight = sums[at] = prob[csr.ids[at]];
      greatest = weight > greatest ? weight : greatest;
      if (EdgeValues::IsWeight(weight)) continue;
      sums[end - 1] = static_cast<double>(-1 - csr.ids[at]);
      return;
    }
    double sum = 0;
    for (int64_t at = begin; at < end; ++at) sums[at] = sum += sums[at] / greatest;
  }

  double* sums;
  CsrView csr;
  EdgeValues prob;
};

// Takes steps [first, last) of `together` walks in turn, so that their cache misses overlap. A walk
// that meets a bad weight goes on as -2 less its edge id.
struct Walk {
  static constexpr const char* kName = "random_walk";

  GRT_INLINE void operator()(int64_t group) const {
    const int64_t end = (group + 1) * together < count ? (group + 1) * together : count;
    for (int64_t step = first; step < last; ++step) {
      for (int64_t walk = group * together; walk < end; ++walk)
        paths[walk * width + step + 1] = Next(paths + walk * width, step, random.For(walk));
    }
  }

  GRT_INLINE int64_t Next(const int64_t* path, int64_t step, Random own) const {
    const int64_t node = path[step];
    if (node < 0) return node;
    const int64_t begin = csr.offsets[node];
    const int64_t end = csr.offsets[node + 1];
    if (begin == end) return -1;
    if (sums && sums[end - 1] <= 0) return static_cast<int64_t>(sums[end - 1]) - 1;
    if (Restarts(own, step)) return path[0];
    const bool plain = !biased || step == 0 || Restarts(own, step - 1);
    if (plain) return Propose(begin, end, own, 3 * step + 1);
    return Biased(begin, end, path[step - 1], own.For(3 * step + 2));
  }

  GRT_INLINE bool Restarts(Random own, int64_t step) const {
    return restart > 0 && own.Fraction(3 * step) < restart;
  }

  GRT_INLINE int64_t Propose(int64_t begin, int64_t end, Random own, int64_t draw) const {
    if (!sums) return csr.cols[begin + own.Below(draw, end - begin)];
    const double total = sums[end - 1];
    const double target = own.Fraction(draw) * total;
    return csr.cols[FirstThat(begin, end,
                              [&](int64_t at) { return sums[at] > target || sums[at] == total; })];
  }

  GRT_INLINE double Bias(int64_t previous, int64_t next) const {
    if (next == previous) return back;
    return near == far || csr.Find(previous, next) >= 0 ? near : far;
  }

  // By rejection. After about as many tries as a scan would cost, it scans: each way is exact.
  GRT_INLINE int64_t Biased(int64_t begin, int64_t end, int64_t previous, Random own) const {
    for (int64_t tries = 1; tries <= end - begin + 4; ++tries) {
      const int64_t next = Propose(begin, end, own, 2 * tries);
      const double bar = own.Fraction(2 * tries + 1);
      if ((next != previous && bar < near && bar < far) || bar < Bias(previous, next)) return next;
    }
    const auto weight = [&](int64_t at) {
      return (sums ? sums[at] - (at > begin ? sums[at - 1] : 0) : 1) * Bias(previous, csr.cols[at]);
    };
    double target = 0;
    for (int64_t at = begin; at < end; ++at) target += weight(at);
    target *= own.Fraction(0);
    int64_t next = Propose(begin, end, own, 1);  // Stands only if every weight underflows.
    for (int64_t at = begin; at < end && target >= 0; ++at) {
      const double share = weight(at);
      if (share > 0) next = csr.cols[at];
      target -= share;
    }
    return next;
  }

  int64_t* paths;
  int64_t count;
  int64_t width;
  int64_t together;
  int64_t first;
  int64_t last;
  CsrView csr;
  const double* sums;  // Null for equal weights.
  double restart;
  bool biased;
  // node2vec's factors for a return, a neighbour of the previous node and any other; at most 1.
  double back;
  double near;
  double far;
  Random random;
};

}  // namespace graphrt::kernel

#endif  // GRAPHRT_SRC_ARRAY_SAMPLING_WALK_KERNELS_H_
