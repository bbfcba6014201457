// Softmax over the rows of one span, whose scores lie in a buffer. Edge softmax and attention share
// it.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CPU_ROW_SOFTMAX_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CPU_ROW_SOFTMAX_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "array/message/cpu/steps.h"

namespace graphrt::cpu {

// One per worker. A row's statistics are 2 * width numbers: its greatest scores, then the
// reciprocals of its sums of exponentials. Both are 0 where a row is empty or fully masked.
template <class A>
class RowSoftmax {
 public:
  RowSoftmax(const Csr& csr, int64_t width)
      : csr_(csr),
        width_(width),
        max_(DTypeOf<A>(), ReduceMode::kMax, 1, width),
        sum_(DTypeOf<A>(), ReduceMode::kSum, 1, width),
        subtract_(Pairwise::Combine(DTypeOf<A>(), MessageOp::kSub, Broadcast::Flat(width))),
        multiply_(Pairwise::Combine(DTypeOf<A>(), MessageOp::kMul, Broadcast::Flat(width))),
        exp_(DispatchIsa([](auto isa) { return simd::SelectExp<isa()>(DTypeOf<A>()); })),
        fused_(
            DispatchIsa([=](auto isa) { return simd::SelectSoftmax<isa()>(DTypeOf<A>(), width); })),
        spare_(PlanOf(csr).most_edges, width) {}

  // Replaces the scores by their softmax within the span, and writes its rows' statistics.
  void Normalise(const Span& span, const int64_t* rows, A* scores, A* stats) const {
    const int64_t width = width_;
    if (fused_) return fused_(span.Offsets(csr_), span.rows, width, scores, stats);
    max_(RowReduce::InOrder(csr_, span, Buffered(scores, width), BufferSink(stats, 2 * width)));
    for (A* row = stats; row < stats + span.rows * 2 * width; row += 2 * width) {
      for (int64_t j = 0; j < width; ++j)
        row[j] = row[j] == -std::numeric_limits<A>::infinity() ? 0 : row[j];
    }
    const IndexedRows by_row = Buffered(stats, 2 * width, rows);
    Exponentiate(span.edges(), scores, by_row);
    sum_(RowReduce::InOrder(csr_, span, Buffered(spare_.data(), width),
                            BufferSink(stats + width, 2 * width)));
    for (A* row = stats + width; row < stats + span.rows * 2 * width; row += 2 * width) {
      for (int64_t j = 0; j < width; ++j) row[j] = row[j] == 0 ? 0 : 1 / row[j];
    }
    Scale(span.edges(), scores, by_row);
  }

  // The same from known statistics, which `stats` picks for each edge.
  void Apply(int64_t edges, A* scores, const IndexedRows& stats) const {
    Exponentiate(edges, scores, stats);
    Scale(edges, scores, stats);
  }

  // Combines the statistics of a hub's chunks into `total`. In each chunk's, the reciprocal is
  // replaced by the chunk's share of the whole.
  static void MergeChunks(A* chunks, int64_t count, int64_t width, A* total) {
    for (int64_t j = 0; j < width; ++j) {
      const auto greatest_of = [&](int64_t c) { return chunks[c * 2 * width + j]; };
      const auto share_of = [&](int64_t c) -> A& { return chunks[(c * 2 + 1) * width + j]; };
      A greatest = -std::numeric_limits<A>::infinity();
      for (int64_t c = 0; c < count; ++c)
        greatest = share_of(c) == 0 ? greatest : std::max(greatest, greatest_of(c));
      A sum = 0;
      for (int64_t c = 0; c < count; ++c) {
        if (share_of(c) != 0)
          sum += share_of(c) = std::exp(greatest_of(c) - greatest) / share_of(c);
      }
      total[j] = sum == 0 ? 0 : greatest;
      total[width + j] = sum == 0 ? 0 : 1 / sum;
      for (int64_t c = 0; c < count; ++c) share_of(c) *= total[width + j];
    }
  }

 private:
  void Exponentiate(int64_t edges, const A* scores, const IndexedRows& stats) const {
    subtract_(spare_.data(), Buffered(scores, width_), stats, edges);
    exp_(spare_.data(), edges * width_);
  }

  void Scale(int64_t edges, A* scores, IndexedRows stats) const {
    if (edges == 0) return;
    stats.base += width_ * sizeof(A);
    stats.prefetch = 0;
    multiply_(scores, Buffered(spare_.data(), width_), stats, edges);
  }

  const Csr& csr_;
  int64_t width_;
  RowReduce max_;
  RowReduce sum_;
  Pairwise subtract_;
  Pairwise multiply_;
  simd::ExpKernel exp_;
  simd::SoftmaxKernel fused_;  // The same arithmetic, a row at a time.
  Buffer<A> spare_;
};

}  // namespace graphrt::cpu

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CPU_ROW_SOFTMAX_H_
