// Drawing pairs of nodes that no edge joins.
#ifndef GRAPHRT_SRC_ARRAY_SAMPLING_NEGATIVE_KERNELS_H_
#define GRAPHRT_SRC_ARRAY_SAMPLING_NEGATIVE_KERNELS_H_

#include <cstdint>

#include "array/core/random.h"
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

}  // namespace graphrt::kernel

#endif  // GRAPHRT_SRC_ARRAY_SAMPLING_NEGATIVE_KERNELS_H_
