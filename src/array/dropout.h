// Which attention weights are dropped: a pure function of the seed and a counter, so that every
// pass, thread and device agrees without storing a mask.
#ifndef GRAPHRT_SRC_ARRAY_DROPOUT_H_
#define GRAPHRT_SRC_ARRAY_DROPOUT_H_

#include <cstdint>

#include "array/half.h"

namespace graphrt {

// The draws are those of SplitMix64 (Steele, Lea and Flood, 2014), started from the mixed seed.
class Dropout {
 public:
  Dropout(double probability, uint64_t seed)
      : key_(Mix(seed)),
        threshold_(static_cast<uint64_t>(probability * 0x1p32)),
        gain_(probability < 1 ? 1 / (1 - probability) : 0) {}

  GRT_INLINE bool active() const { return threshold_ > 0; }

  // What multiplies the weight of this edge and head.
  template <class A>
  GRT_INLINE A Factor(int64_t edge, int64_t heads, int64_t head) const {
    const uint64_t counter = static_cast<uint64_t>(edge) * heads + head + 1;
    const bool kept = Mix(key_ + counter * 0x9e3779b97f4a7c15U) >> 32 >= threshold_;
    return static_cast<A>(static_cast<int>(kept)) * static_cast<A>(gain_);
  }

 private:
  GRT_INLINE static uint64_t Mix(uint64_t z) {
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27) * 0x94d049bb133111ebU;
    return z ^ z >> 31;
  }

  uint64_t key_;
  uint64_t threshold_;
  double gain_;
};

}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_DROPOUT_H_
