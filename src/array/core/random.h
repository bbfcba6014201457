// Random numbers as a pure function of a key and a counter, so that every thread and device agrees.
// They are those of SplitMix64 (Steele, Lea and Flood, 2014), started from the mixed seed.
#ifndef GRAPHRT_SRC_ARRAY_CORE_RANDOM_H_
#define GRAPHRT_SRC_ARRAY_CORE_RANDOM_H_

#include <cstdint>

#include "array/core/half.h"

namespace graphrt {

class Random {
 public:
  GRT_INLINE explicit Random(uint64_t seed) : key_(Mix(seed)) {}

  // An independent sequence for each `part`, such as a layer or a node.
  GRT_INLINE Random For(uint64_t part) const { return Random(Bits(part)); }

  GRT_INLINE uint64_t Bits(uint64_t draw) const {
    return Mix(key_ + (draw + 1) * 0x9e3779b97f4a7c15U);
  }

  // In [0, count), with a bias of at most count / 2^64.
  GRT_INLINE int64_t Below(uint64_t draw, int64_t count) const {
    return static_cast<int64_t>(__uint128_t{Bits(draw)} * static_cast<uint64_t>(count) >> 64);
  }

  // In [0, 1).
  GRT_INLINE double Fraction(uint64_t draw) const {
    return static_cast<double>(static_cast<int64_t>(Bits(draw) >> 11)) * 0x1p-53;
  }

 private:
  GRT_INLINE static uint64_t Mix(uint64_t z) {
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27) * 0x94d049bb133111ebU;
    return z ^ z >> 31;
  }

  uint64_t key_;
};

}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_CORE_RANDOM_H_
