// Which attention weights are dropped: a pure function of the seed and a counter, so that every
// pass, thread and device agrees without storing a mask.
#ifndef GRAPHRT_SRC_ARRAY_ATTENTION_DROPOUT_H_
#define GRAPHRT_SRC_ARRAY_ATTENTION_DROPOUT_H_

#include <cstdint>

#include "array/core/random.h"

namespace graphrt {

class Dropout {
 public:
  Dropout(double probability, uint64_t seed)
      : random_(seed),
        threshold_(static_cast<uint64_t>(probability * 0x1p32)),
        gain_(probability < 1 ? 1 / (1 - probability) : 0) {}

  GRT_INLINE bool active() const { return threshold_ > 0; }

  // What multiplies the weight of this edge and head.
  template <class A>
  GRT_INLINE A Factor(int64_t edge, int64_t heads, int64_t head) const {
    const uint64_t counter = static_cast<uint64_t>(edge) * heads + head;
    const bool kept = random_.Bits(counter) >> 32 >= threshold_;
    return static_cast<A>(static_cast<int>(kept)) * static_cast<A>(gain_);
  }

 private:
  Random random_;
  uint64_t threshold_;
  double gain_;
};

namespace kernel {

// The factors of every edge and head, written out.
struct DropoutFactors {
  static constexpr const char* kName = "dropout_factors";
  GRT_INLINE void operator()(int64_t i) const { factors[i] = dropout.Factor<double>(i, 1, 0); }

  double* factors;
  Dropout dropout;
};

}  // namespace kernel
}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_ATTENTION_DROPOUT_H_
