// Drawing pairs of nodes that no edge joins.
#ifndef GRAPHRT_SRC_ARRAY_SAMPLING_NEGATIVE_KERNELS_H_
#define GRAPHRT_SRC_ARRAY_SAMPLING_NEGATIVE_KERNELS_H_

#include <cstdint>

#include "array/core/random.h"
#include "array/sampling/neighbor_kernels.h"
#include "array/sparse/kernels.h"

namespace graphrt::kernel {

// Whether a pair, numbered as destination * num_src + source, is neither an edge nor a loop.
struct FreePairs {
  GRT_INLINE bool operator[](int64_t pair) const {
    const int64_t dst = pair / num_src;
    const int64_t src = pair - dst * num_src;
    return !(square && src == dst) && csr.Find(dst, src) < 0;
  }

  CsrView csr;
  int64_t num_src;
  bool square;
};

// Gives each free pair a random key, and any other -1.
struct ShufflePairs {
  static constexpr const char* kName = "negative_sample";
  GRT_INLINE void operator()(int64_t pair) const {
    keys[pair] = is_free[pair] ? static_cast<int64_t>(random.Bits(pair) >> 1) : -1;
  }

  int64_t* keys;
  FreePairs is_free;
  Random random;
};

// Draws among all pairs, and gives -1 for one that is not free.
struct DrawPairs {
  static constexpr const char* kName = "negative_sample";
  GRT_INLINE void operator()(int64_t i) const {
    const int64_t pair = random.Below(i, num_pairs);
    pairs[i] = is_free[pair] ? pair : -1;
  }

  int64_t* pairs;
  int64_t num_pairs;
  FreePairs is_free;
  Random random;
};

// Draws a row of `count` for one source. One with too few gets -1 less their number, first.
struct DrawNonNeighbors {
  static constexpr const char* kName = "negative_sample";
  GRT_INLINE void operator()(int64_t i) const {
    const int64_t degree = outgoing.offsets[sources[i] + 1] - outgoing.offsets[sources[i]];
    2 * (degree + count + 1) <= num_dst ? Reject(i) : Select(i);
  }

  // At least every other draw is kept.
  GRT_INLINE void Reject(int64_t i) const {
    int64_t* out = drawn + i * count;
    int64_t* table = tables ? tables + 2 * i * count : nullptr;
    for (int64_t k = 0; table && k < 2 * count; ++k) table[k] = -1;
    const Random own = random.For(i);
    for (int64_t k = 0, draw = 0; k < count; ++draw) {
      const int64_t node = own.Below(draw, num_dst);
      if ((square && node == sources[i]) || outgoing.Find(sources[i], node) >= 0) continue;
      bool is_new = !table || DrawUniform::Insert(table, 2 * count, node);
      for (int64_t j = 0; !table && j < k; ++j) is_new &= out[j] != node;
      if (is_new) out[k++] = node;
    }
  }

  // The destinations are at most twice the row and the result, so it goes through them all. It
  // keeps the first `count` of a shuffle that grows by one at a time.
  GRT_INLINE void Select(int64_t i) const {
    int64_t* out = drawn + i * count;
    const Random own = random.For(i);
    const int64_t end = outgoing.offsets[sources[i] + 1];
    int64_t seen = 0;
    for (int64_t node = 0, at = outgoing.offsets[sources[i]]; node < num_dst; ++node) {
      while (at < end && outgoing.cols[at] < node) ++at;
      if ((square && node == sources[i]) || (at < end && outgoing.cols[at] == node)) continue;
      const int64_t place = own.Below(seen, seen + 1);
      if (seen < count && place < seen) out[seen] = out[place];
      if (place < count) out[place] = node;
      ++seen;
    }
    if (seen < count) out[0] = -1 - seen;
  }

  int64_t* drawn;
  int64_t* tables;  // Two for each draw, if there are too many to compare.
  int64_t count;
  const int32_t* sources;
  CsrView outgoing;
  int64_t num_dst;
  bool square;
  Random random;
};

}  // namespace graphrt::kernel

#endif  // GRAPHRT_SRC_ARRAY_SAMPLING_NEGATIVE_KERNELS_H_
