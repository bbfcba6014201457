// What CPU kernels keep with a Csr or with stored weights.
#ifndef GRAPHRT_SRC_ARRAY_CPU_PLANS_H_
#define GRAPHRT_SRC_ARRAY_CPU_PLANS_H_

#include "array/cpu/spans.h"
#include "runtime/lazy.h"

namespace graphrt::cpu {

struct Plans {
  Lazy<SpanPlan> spans;
};

}  // namespace graphrt::cpu

#endif  // GRAPHRT_SRC_ARRAY_CPU_PLANS_H_
