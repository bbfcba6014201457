// What CPU kernels keep with a Csr or with stored weights.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CPU_ORDER_PLANS_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CPU_ORDER_PLANS_H_

#include <atomic>

#include "array/message/cpu/order/clusters.h"
#include "array/message/cpu/order/spans.h"
#include "array/message/cpu/order/strategy.h"
#include "array/message/cpu/order/tiles.h"
#include "runtime/lazy.h"

namespace graphrt::cpu {

struct Plans : KernelCache::Entry {
  Lazy<SpanPlan> spans;
  Lazy<Tiles> tiles;
  std::atomic<bool> reused{false};  // As in GraphShape.
  Lazy<std::optional<Clusters>> clusters;
  std::atomic<int> uses{0};  // The calls that wanted clusters, until they are looked for.
  Lazy<NDArray> packed_weights;
  Lazy<NDArray> clustered_weights;
};

// A choice, and what a kernel must use in place of its own arguments to follow it.
class Route : public Choice {
 public:
  // ChooseStrategy for this machine. It fills in what `csr` and `gathered`, which may be null, say
  // about the problem.
  Route(const Csr& csr, Problem problem, const NDArray& gathered);

  const Csr& csr() const { return clusters_ ? clusters_->csr : csr_; }

  // For any array that has a row for each column. Null stays null.
  NDArray ByColumn(const NDArray& a) const;

  NDArray InOrder(const StoredWeights& stored) const;

 private:
  const Csr& csr_;
  const Clusters* clusters_ = nullptr;
};

}  // namespace graphrt::cpu

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CPU_ORDER_PLANS_H_
