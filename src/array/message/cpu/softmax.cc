// A span of whole rows is done in one visit. A hub's chunks are visited twice: once for what each
// contributes to the row's totals, and once with those totals.
#include "array/message/softmax.h"

#include <algorithm>

#include "array/core/dispatch.h"
#include "array/message/cpu/row_softmax.h"

namespace graphrt::cpu {
namespace {

template <class A>
class SoftmaxWorker {
 public:
  explicit SoftmaxWorker(const kernel::Softmax& args)
      : args_(args),
        width_(RowWidth(args.in)),
        ids_(args.csr),
        fetch_(Pairwise::Copy(args.in.dtype(), width_)),
        store_(args.in.dtype(), width_),
        softmax_(args.csr, width_),
        sum_(DTypeOf<A>(), ReduceMode::kSum, 1, width_),
        subtract_(Pairwise::Combine(DTypeOf<A>(), MessageOp::kSub, Broadcast::Flat(width_))),
        values_(PlanOf(args.csr).most_edges * (args.grad ? 3 : 1), width_),
        totals_(PlanOf(args.csr).most_rows * 2, width_) {}

  // `totals` is null for whole rows. For a chunk it is written if `measure`, and otherwise read.
  void Visit(const Span& span, A* totals, bool measure) const {
    if (span.edges() == 0) return;
    const int64_t* edges = ids_.Edges(span);
    const int64_t* rows = ids_.RowIds(span);
    const bool known = totals && !measure;
    if (!totals) totals = totals_.data();
    A* values = values_.data();
    fetch_(values, OnEdges(args_.csr, args_.in, edges), {}, span.edges());
    if (args_.grad) {
      Differentiate(span, edges, Buffered(totals, 2 * width_, rows), known);
    } else if (known) {
      softmax_.Apply(span.edges(), values, Buffered(totals, 2 * width_, rows));
    } else {
      softmax_.Normalise(span, rows, values, totals);
    }
    if (!measure) store_(OnEdges(args_.csr, args_.out, edges), values, span.edges());
  }

 private:
  // p * (grad - the row's sum of p * grad).
  void Differentiate(const Span& span, const int64_t* edges, const IndexedRows& totals,
                     bool known) const {
    const int64_t size = span.edges() * width_;
    A* p = values_.data();
    A* grad = p + size;
    A* spare = grad + size;
    fetch_(grad, OnEdges(args_.csr, args_.grad, edges), {}, span.edges());
    if (!known) {
      for (int64_t i = 0; i < size; ++i) spare[i] = p[i] * grad[i];
      sum_(RowReduce::InOrder(args_.csr, span, Buffered(spare, width_),
                              {{totals.base, totals.stride, Iota<int64_t>()}, true}));
    }
    subtract_(spare, Buffered(grad, width_), totals, span.edges());
    for (int64_t i = 0; i < size; ++i) p[i] *= spare[i];
  }

  const kernel::Softmax& args_;
  int64_t width_;
  SpanIds ids_;
  Pairwise fetch_;
  RowStore store_;
  RowSoftmax<A> softmax_;
  RowReduce sum_;
  Pairwise subtract_;
  Buffer<A> values_;
  Buffer<A> totals_;
};

template <class A>
void Softmax(const kernel::Softmax& args) {
  const int64_t width = RowWidth(args.in);
  const Buffer<A> chunks(PlanOf(args.csr).chunks, 2 * width);
  const auto make = [&] { return SoftmaxWorker<A>(args); };
  const auto totals_of = [&](const Span& span) {
    return span.is_chunk() ? &chunks[span.chunk * 2 * width] : nullptr;
  };
  ForEachSpan(args.csr, 4 * width, make, [&](const SoftmaxWorker<A>& worker, const Span& span) {
    worker.Visit(span, totals_of(span), span.is_chunk());
  });
  if (PlanOf(args.csr).hubs.empty()) return;
  ForEachHub(args.csr, 8 * width, [&](const Hub& hub) {
    A* own = &chunks[hub.first_chunk * 2 * width];
    std::vector<A> total(2 * width);
    if (!args.grad) RowSoftmax<A>::MergeChunks(own, hub.chunks, width, total.data());
    for (int64_t c = 0; args.grad && c < hub.chunks; ++c) {
      for (int64_t j = 0; j < width; ++j) total[j] += own[c * 2 * width + j];
    }
    for (int64_t c = 0; c < hub.chunks; ++c) std::ranges::copy(total, own + c * 2 * width);
  });
  ForEachSpan(args.csr, 4 * width, make, [&](const SoftmaxWorker<A>& worker, const Span& span) {
    if (span.is_chunk()) worker.Visit(span, totals_of(span), false);
  });
}

}  // namespace

template <>
void Run(const kernel::Softmax& args) {
  args.in.dtype() == kFloat64 ? Softmax<double>(args) : Softmax<float>(args);
}

}  // namespace graphrt::cpu
