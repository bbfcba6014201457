// Adds a layer's terms to the rows of a sum, as they are completed.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CPU_LAYER_FINISH_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CPU_LAYER_FINISH_H_

#include "array/message/cpu/order/spans.h"
#include "array/message/cpu/simd/finish.h"

namespace graphrt::cpu {

// Without `terms`, it does nothing.
class LayerFinish {
 public:
  LayerFinish(const Csr& csr, const LayerTerms* terms) : csr_(csr), terms_(terms) {}

  // For the strategies that go row by row: after each span, and at the end.
  void OfSpan(const Span& span) const {
    if (terms_ && !span.is_chunk()) Rows(span.first_row, span.first_row + span.rows);
  }
  void OfHubs() const {
    if (!terms_) return;
    ForEachHub(csr_, terms_->width, [&](const Hub& hub) { Rows(hub.row, hub.row + 1); });
  }

  // For the others. They serve graphs with many edges to a row, where one more pass is nothing.
  void OfAll() const {
    if (!terms_) return;
    ParallelRanges(csr_.num_rows(), terms_->width,
                   [&](int64_t begin, int64_t end) { Rows(begin, end); });
  }

 private:
  void Rows(int64_t begin, int64_t end) const {
    const int64_t* nodes = Data<int64_t>(PlanOf(csr_).nodes);
    DispatchIsa([&](auto isa) { simd::FinishLayer<isa()>(*terms_, nodes, begin, end); });
  }

  const Csr& csr_;
  const LayerTerms* terms_;
};

}  // namespace graphrt::cpu

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CPU_LAYER_FINISH_H_
