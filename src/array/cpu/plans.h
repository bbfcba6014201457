// What CPU kernels keep with a Csr or with stored weights.
#ifndef GRAPHRT_SRC_ARRAY_CPU_PLANS_H_
#define GRAPHRT_SRC_ARRAY_CPU_PLANS_H_

#include <atomic>

#include "array/cpu/spans.h"
#include "array/cpu/tiles.h"
#include "runtime/lazy.h"

namespace graphrt::cpu {

struct Plans {
  Lazy<SpanPlan> spans;
  Lazy<Tiles> tiles;
  std::atomic<bool> wanted_tiles{false};  // Whether some call could have used them.
  Lazy<NDArray> packed_weights;
};

}  // namespace graphrt::cpu

#endif  // GRAPHRT_SRC_ARRAY_CPU_PLANS_H_
