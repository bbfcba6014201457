// Common messages are reduced in registers as they are gathered. Any other is first written to a
// buffer, a few edges at a time, and folded from there.
#include "array/message/spmm.h"

#include <algorithm>

#include "array/core/dispatch.h"
#include "array/message/cpu/carried_reduce.h"
#include "array/message/cpu/layer_finish.h"
#include "array/message/cpu/order/plans.h"
#include "array/message/cpu/span_loop.h"
#include "array/message/cpu/tiled_heads.h"
#include "array/message/cpu/tiled_spmm.h"
#include "array/message/propagate.h"

namespace graphrt::cpu {
namespace {

bool WeightsInOrder(const kernel::Spmm& args) { return args.stored || !args.csr.edge_ids; }

// How many weights an edge has, if each scales an equal run of a source's row; otherwise 0.
int64_t HeadsOf(const kernel::Spmm& args) {
  const std::vector<Broadcast::Axis>& axes = args.broadcast.axes;
  if (args.op != MessageOp::kMul || args.reduce > Reducer::kMean) return 0;
  if (RowWidth(args.x) != args.broadcast.width) return 0;
  if (RowWidth(args.w) == 1) return 1;
  if (axes.size() == 2 && axes[1].rhs == 0 && args.reduce == Reducer::kSum) return axes[0].extent;
  return 0;
}

MessageKind KindOf(const kernel::Spmm& args, int64_t heads) {
  if (heads > 0) return heads == 1 ? MessageKind::kScaled : MessageKind::kPerHead;
  if (args.x && args.reduce > Reducer::kMean) {
    const bool scaled = args.op == MessageOp::kMul && RowWidth(args.w) == 1;
    if (scaled || (!args.w && args.arg)) return MessageKind::kExtreme;
  }
  if (args.op != MessageOp::kCopy || args.arg) return MessageKind::kOther;
  if (args.x) return MessageKind::kSource;
  const bool narrow_ids = WeightsInOrder(args) || args.csr.edge_ids.dtype() == kInt32;
  return narrow_ids ? MessageKind::kEdge : MessageKind::kOther;
}

Problem ProblemOf(const kernel::Spmm& args, int64_t heads) {
  const int64_t width = args.broadcast.width;
  const DType dtype = args.out.dtype();
  return {.message = KindOf(args, heads),
          .gathered_bytes = width * dtype.size(),
          .streamed_bytes = 2 * width * AccumulatorOf(dtype).size(),
          .has_heads_kernel = heads > 1 && TiledHeads::KernelFor(args.x, heads)};
}

void ReduceCopies(const kernel::Spmm& args, const RowResults& results, const LayerFinish& finish,
                  const SpanLoop& loop) {
  const RowReduce reduce(args.out.dtype(), ModeOf(args.reduce), 1, args.broadcast.width);
  loop.Run(
      args.broadcast.width, [] { return 0; },
      [&](int /*scratch*/, const Span& span) {
        const simd::ReduceJob job =
            args.x ? RowReduce::ByColumn(args.csr, span, args.x, results.For(span))
                   : RowReduce::ByEdge(args.csr, span, args.w, WeightsInOrder(args),
                                       results.For(span));
        reduce(job);
        finish.OfSpan(span);
      });
}

// Copies a span's weights into a buffer. Those that are out of order are thus fetched in a loop of
// their own, where their misses overlap.
class WeightFetch {
 public:
  WeightFetch(const kernel::Spmm& args, int64_t heads)
      : args_(args), heads_(heads), copy_(Pairwise::Copy(args.w.dtype(), heads)) {}

  void operator()(const SpanIds& ids, const Span& span, char* weights) const {
    const NDArray& w = args_.w;
    if (span.edges() == 0) return;
    if (!WeightsInOrder(args_))
      return copy_(weights, Scattered(w, ids.Edges(span)), {}, span.edges());
    const IndexedRows from = Sequential(w, span.first_edge());
    if (!w.is_contiguous()) return copy_(weights, from, {}, span.edges());
    Pairwise::Copy(w.dtype(), span.edges() * heads_)(weights, from, {}, 1);
  }

 private:
  const kernel::Spmm& args_;
  int64_t heads_;
  Pairwise copy_;
};

// Whether kernels can read the weights where they lie.
bool WeightsAreReady(const kernel::Spmm& args) {
  return WeightsInOrder(args) && args.w.is_contiguous() &&
         args.w.dtype() == AccumulatorOf(args.w.dtype());
}

void ReduceWeighted(const kernel::Spmm& args, int64_t heads, const RowResults& results,
                    const LayerFinish& finish, const SpanLoop& loop) {
  const Csr& csr = args.csr;
  const DType dtype = args.out.dtype();
  const RowReduce reduce(dtype, ReduceMode::kPerHead, heads, args.broadcast.width / heads);
  const auto sum = [&](const Span& span, const void* weights) {
    reduce(RowReduce::ByColumn(csr, span, args.x, results.For(span)), weights);
    finish.OfSpan(span);
  };
  if (WeightsAreReady(args)) {
    return loop.Run(
        args.broadcast.width, [] { return 0; },
        [&](int /*scratch*/, const Span& span) {
          sum(span, Sequential(args.w, span.first_edge()).base);
        });
  }
  const WeightFetch fetch(args, heads);
  loop.Run(
      args.broadcast.width,
      [&] {
        return std::pair(SpanIds(csr),
                         Buffer<char>(PlanOf(csr).most_edges, heads * AccumulatorOf(dtype).size()));
      },
      [&](const auto& scratch, const Span& span) {
        fetch(scratch.first, span, scratch.second.data());
        sum(span, scratch.second.data());
      });
}

void ReduceExtremes(const kernel::Spmm& args, const RowResults& results, const SpanLoop& loop) {
  struct Scratch {
    SpanIds ids;
    Buffer<char> weights;
    Buffer<int32_t> positions;
  };
  const Csr& csr = args.csr;
  const DType dtype = args.out.dtype();
  const int64_t width = args.broadcast.width;
  const simd::ExtremesKernel kernel = DispatchIsa([&](auto isa) {
    return simd::SelectExtremes<isa()>(dtype, args.reduce == Reducer::kMax,
                                       static_cast<bool>(args.arg), width);
  });
  const std::optional<WeightFetch> fetch =
      args.w ? std::optional(WeightFetch(args, 1)) : std::nullopt;
  const auto make = [&] {
    return Scratch{SpanIds(csr), Buffer<char>(PlanOf(csr).most_edges, AccumulatorOf(dtype).size()),
                   Buffer<int32_t>(args.arg ? PlanOf(csr).most_rows : 0, width)};
  };
  loop.Run(width, make, [&](const Scratch& own, const Span& span) {
    simd::ReduceJob job = RowReduce::ByColumn(csr, span, args.x, results.For(span));
    if (fetch) (*fetch)(own.ids, span, own.weights.data());
    job.weights = fetch ? own.weights.data() : nullptr;
    kernel(job, width, own.positions.data());
    if (!args.arg) return;
    const int64_t* edges = own.ids.Edges(span);
    for (int64_t row = 0; row < span.rows; ++row) {
      results.WriteArgs(span, row, edges + job.offsets[row] - job.offsets[0],
                        job.offsets[row + 1] - job.offsets[row], &own.positions[row * width]);
    }
  });
}

// `heads` is 0 without weights.
void ReduceInPasses(const Passes& passes, const kernel::Spmm& args, int64_t heads,
                    const RowResults& results) {
  struct Scratch {
    Buffer<simd::Carried> carried;
    Buffer<int64_t> edges;
    Buffer<char> weights;
  };
  const DType dtype = args.out.dtype();
  const CarriedReduce reduce(args.x, args.out, results,
                             heads > 0 ? ReduceMode::kPerHead : ModeOf(args.reduce),
                             std::max<int64_t>(heads, 1), args.reduce == Reducer::kMean);
  const Pairwise fetch = Pairwise::Copy(dtype, std::max<int64_t>(heads, 1));
  const bool copies_weights = heads == 1 && dtype == kFloat32 && WeightsAreReady(args);
  passes.ForEach(
      [&] {
        return Scratch{CarriedReduce::Scratch(), Buffer<int64_t>(kMaxSpan + Visits::kStep),
                       Buffer<char>(kMaxSpan, heads * AccumulatorOf(dtype).size())};
      },
      [&](const Scratch& own, const Visits& visits) {
        if (copies_weights) return reduce(visits, visits.weights.data(), own.carried);
        if (heads > 0) {
          const int64_t* edges = WeightsInOrder(args) ? visits.Positions(own.edges.data())
                                                      : visits.EdgeIds(args.csr, own.edges.data());
          fetch(own.weights.data(), Scattered(args.w, edges), {}, visits.edges());
        }
        reduce(visits, own.weights.data(), own.carried);
      },
      copies_weights ? Data<float>(args.w) : nullptr);
}

template <class A>
class AnyMessage {
 public:
  AnyMessage(const kernel::Spmm& args, const RowResults& results)
      : args_(args),
        results_(results),
        width_(args.broadcast.width),
        batch_(std::clamp<int64_t>(kBatchBytes / sizeof(A) / width_, 1, kMaxSpan)),
        ids_(args.csr),
        message_(Pairwise::Combine(args.out.dtype(), args.op, args.broadcast)),
        fold_(DispatchIsa([&](auto isa) {
          return simd::SelectFold<isa()>(DTypeOf<A>(), args.reduce, static_cast<bool>(args.arg));
        })),
        writer_(results),
        messages_(batch_, width_),
        acc_(width_),
        positions_(args.arg ? width_ : 0) {}

  void Reduce(const Span& span) const {
    const int64_t* edges = ids_.Edges(span);
    IndexedRows lhs;
    IndexedRows rhs;
    if (args_.w)
      rhs = WeightsInOrder(args_) ? Sequential(args_.w, span.edges() > 0 ? span.first_edge() : 0)
                                  : Scattered(args_.w, edges);
    lhs = args_.x ? Scattered(args_.x, ids_.Columns(span)) : rhs;

    const int64_t* offsets = span.Offsets(args_.csr);
    int64_t batch_begin = 0;
    int64_t batch_end = 0;
    for (int64_t row = 0; row < span.rows; ++row) {
      const int64_t begin = offsets[row] - offsets[0];
      const int64_t end = offsets[row + 1] - offsets[0];
      for (int64_t edge = begin; edge < end; edge = std::min(end, batch_end)) {
        if (edge == batch_end) {
          batch_begin = edge;
          batch_end = std::min(edge + batch_, span.edges());
          message_(messages_.data(), lhs, rhs, batch_end - edge, edge, span.edges());
        }
        fold_(acc_.data(), positions_.data(), &messages_[(edge - batch_begin) * width_],
              static_cast<int32_t>(edge - begin),
              static_cast<int32_t>(std::min(end, batch_end) - edge), width_);
      }
      WriteRow(span, row, edges + begin, end - begin);
    }
  }

 private:
  static constexpr int64_t kBatchBytes = 8 << 10;  // A quarter of L1.

  void WriteRow(const Span& span, int64_t row, const int64_t* edges, int64_t count) const {
    A* acc = acc_.data();
    const int64_t width = width_;
    if (count == 0) std::fill_n(acc, width, 0);
    writer_.WriteSpan(span, row, 1, acc);
    if (args_.arg) results_.WriteArgs(span, row, edges, count, positions_.data());
  }

  const kernel::Spmm& args_;
  const RowResults& results_;
  int64_t width_;
  int64_t batch_;
  SpanIds ids_;
  Pairwise message_;
  simd::FoldKernel fold_;
  RowWriter writer_;
  Buffer<A> messages_;
  Buffer<A> acc_;
  Buffer<int32_t> positions_;
};

void ReduceAnyMessage(const kernel::Spmm& args, const RowResults& results, const SpanLoop& loop) {
  TypeSet<float, double>::Dispatch(AccumulatorOf(args.out.dtype()), [&]<class A>(Tag<A>) {
    loop.Run(
        2 * args.broadcast.width, [&] { return AnyMessage<A>(args, results); },
        [](const AnyMessage<A>& worker, const Span& span) { worker.Reduce(span); });
  });
}

// `x` is from the route.
void Follow(const Route& route, Strategy strategy, const kernel::Spmm& given, const NDArray& x,
            const LayerTerms* terms, const SpanLoop& loop) {
  const int64_t heads = HeadsOf(given);
  const Csr& csr = route.csr();
  const NDArray w = given.stored ? route.InOrder(*given.stored) : given.w;
  const kernel::Spmm args{
      csr, x, w, given.op, given.reduce, given.broadcast, given.out, given.arg, given.stored};
  const RowResults results(csr, args.out, args.reduce, args.arg);
  const LayerFinish finish(csr, terms);
  switch (strategy) {
    case Strategy::kSlicedTiles:
      TiledSpmm(TilesOf(csr), args, results);
      break;
    case Strategy::kRowTiles:
      TiledHeads(csr, args.x, heads)
          .Sum(results, [&] { return SpanIds(csr); }, WeightFetch(args, heads));
      break;
    case Strategy::kPasses:
      ReduceInPasses({csr, route.pass_columns}, args, heads, results);
      break;
    case Strategy::kCopy:
      ReduceCopies(args, results, finish, loop);
      break;
    case Strategy::kWeighted:
      ReduceWeighted(args, heads, results, finish, loop);
      break;
    case Strategy::kExtremes:
      ReduceExtremes(args, results, loop);
      break;
    case Strategy::kGeneral:
      ReduceAnyMessage(args, results, loop);
      break;
  }
  results.Finish();
  const bool by_span = strategy == Strategy::kCopy || strategy == Strategy::kWeighted;
  by_span ? finish.OfHubs() : finish.OfAll();
}

void Reduce(const kernel::Spmm& args, const LayerTerms* terms) {
  const Route route(args.csr, ProblemOf(args, HeadsOf(args)), args.x);
  Follow(route, route.strategy, args, route.ByColumn(args.x), terms, SpanLoop(route.csr()));
}

}  // namespace

template <>
void Run(const kernel::Spmm& args) {
  Reduce(args, nullptr);
}

template <>
void Run(const kernel::SpmmTogether& args) {
  const kernel::Spmm& first = args.calls.front();
  Problem problem = ProblemOf(first, 0);
  problem.message = MessageKind::kOther;  // Tiles and passes do not go span by span.
  const Route route(first.csr, problem, first.x);
  const NDArray x = route.ByColumn(first.x);
  SpanLoop::InStep(route.csr(), args.calls.size(), [&](size_t k, const SpanLoop& loop) {
    const kernel::Spmm& call = args.calls[k];
    Follow(route, RowByRow(ProblemOf(call, HeadsOf(call))), call, x, nullptr, loop);
  });
}

template <>
void Run(const kernel::Propagate& args) {
  Reduce(args.sum, &args.terms);
}

template <>
void Run(const kernel::Prepare& args) {
  constexpr int64_t kUsualRowBytes = 512;  // The features are not known yet.
  const Route route(args.csr,
                    {.message = MessageKind::kSource,
                     .graph = {.reused = true},
                     .gathered_bytes = kUsualRowBytes,
                     .gathered_lines = 8},
                    {});
  route.InOrder(args.stored);
  if (route.strategy != Strategy::kSlicedTiles) return;
  const Tiles& tiles = TilesOf(args.csr);
  if (args.stored.rows && RowWidth(args.stored.rows) == 1) PackedWeights(tiles, args.stored);
}

}  // namespace graphrt::cpu
