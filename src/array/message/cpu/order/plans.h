// What CPU kernels keep with a Csr or with stored weights.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CPU_ORDER_PLANS_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CPU_ORDER_PLANS_H_

#include <atomic>

#include "array/message/cpu/order/spans.h"
#include "array/message/cpu/order/strategy.h"
#include "array/message/cpu/order/tiles.h"
#include "runtime/lazy.h"

namespace graphrt::cpu {

struct Plans : KernelCache::Entry {
  Lazy<SpanPlan> spans;
  Lazy<Tiles> tiles;
  std::atomic<bool> reused{false};  // As in GraphShape.
  Lazy<NDArray> packed_weights;
};

// ChooseStrategy for this machine, with `problem.graph` filled in from the Csr.
Choice StrategyFor(const Csr& csr, Problem problem);

}  // namespace graphrt::cpu

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CPU_ORDER_PLANS_H_
