// Attention goes span by span, with a span's scores and weights in buffers that stay in cache. A
// hub's chunks are each normalised alone, and weighed against each other at the end.
#include "array/attention/attention.h"

#include <algorithm>
#include <optional>

#include "array/attention/dropout.h"
#include "array/message/arithmetic.h"
#include "array/message/cpu/order/plans.h"
#include "array/message/cpu/row_softmax.h"
#include "array/message/cpu/tiled_heads.h"

namespace graphrt::cpu {
namespace {

// One dot product for each head.
Broadcast PerHead(int64_t heads, int64_t depth) {
  return {{heads}, heads, {{heads, depth, depth}}};
}

// The edges of one span, whose rows are the nodes on `side`.
struct SpanEdges {
  const Span& span;
  Target side;
  const int64_t* rows;
  const int64_t* nodes;
  const int64_t* columns;
  const int64_t* edges;

  int64_t count() const { return span.edges(); }
  IndexedRows On(Target target, const NDArray& a) const {
    return target == side ? OnRows(span, a, rows, nodes) : Scattered(a, columns);
  }
};

// What both directions do: the scores, and the dropout.
template <class A>
class Scorer {
 public:
  Scorer(const Csr& csr, const kernel::AttentionSetup& setup)
      : csr_(csr),
        setup_(setup),
        heads_(setup.inputs.src.shape(1)),
        ids_(csr),
        dropout_(setup.dropout, setup.seed),
        pair_(PairOf(setup, heads_)),
        fetch_(Pairwise::Copy(setup.inputs.src.dtype(), heads_)),
        bias_(setup.inputs.bias ? PlanOf(csr).most_edges : 0, heads_) {}

  SpanEdges EdgesOf(const Span& span, Target side, bool with_ids = false) const {
    const bool needs_ids = with_ids || setup_.inputs.bias || dropout_.active();
    const int64_t* rows = ids_.RowIds(span);
    return {span,
            side,
            rows,
            ids_.Nodes(span, rows),
            ids_.Columns(span),
            needs_ids ? ids_.Edges(span) : nullptr};
  }

  // `slopes` may be null; for kGat it receives the activation's derivative.
  void Score(const SpanEdges& at, A* scores, A* slopes) const {
    const AttentionArrays& in = setup_.inputs;
    const int64_t size = at.count() * heads_;
    pair_(scores, at.On(Target::kSrc, in.src), at.On(Target::kDst, in.dst), at.count());
    if (setup_.score == Score::kDot) {
      const auto scale = static_cast<A>(setup_.scale);
      for (int64_t i = 0; i < size; ++i) scores[i] *= scale;
    }
    if (in.bias) {
      A* bias = bias_.data();
      fetch_(bias, OnEdges(csr_, in.bias, at.edges), {}, at.count());
      for (int64_t i = 0; i < size; ++i) scores[i] += bias[i];
    }
    if (setup_.score != Score::kGat) return;
    const auto slope = static_cast<A>(setup_.negative_slope);
    for (int64_t i = 0; slopes && i < size; ++i) slopes[i] = scores[i] > 0 ? 1 : slope;
    for (int64_t i = 0; i < size; ++i) scores[i] = Activate(scores[i], slope);
  }

  void Drop(const SpanEdges& at, A* weights) const {
    if (!dropout_.active()) return;
    const Dropout dropout = dropout_;
    for (int64_t i = 0; i < at.count(); ++i, weights += heads_) {
      for (int64_t head = 0; head < heads_; ++head)
        weights[head] *= dropout.Factor<A>(at.edges[i], heads_, head);
    }
  }

 private:
  static Pairwise PairOf(const kernel::AttentionSetup& setup, int64_t heads) {
    const NDArray& src = setup.inputs.src;
    if (setup.score == Score::kGat)
      return Pairwise::Combine(src.dtype(), MessageOp::kAdd, Broadcast::Flat(heads));
    return Pairwise::Dot(src.dtype(), PerHead(heads, src.shape(2)), src.shape(2), setup.inputs.attn,
                         setup.negative_slope);
  }

  const Csr& csr_;
  const kernel::AttentionSetup& setup_;
  int64_t heads_;
  SpanIds ids_;
  Dropout dropout_;
  Pairwise pair_;
  Pairwise fetch_;
  Buffer<A> bias_;
};

template <class A>
void Forward(const kernel::Attention& args, bool tiled) {
  struct Worker {
    Scorer<A> scorer;
    RowSoftmax<A> softmax;
    Buffer<A> weights;
    Buffer<A> stats;
  };
  const Csr& csr = args.csr;
  const NDArray& values = args.setup.inputs.values;
  const int64_t heads = values.shape(1);
  const int64_t depth = values.shape(2);
  const RowReduce sum(values.dtype(), ReduceMode::kPerHead, heads, depth);
  const RowResults results(csr, args.out);
  const Buffer<A> chunk_stats(PlanOf(csr).chunks, 2 * heads);
  const RowStore store_stats(DTypeOf<A>(), 2 * heads);
  const int64_t* nodes = Data<int64_t>(PlanOf(csr).nodes);

  const auto make = [&] {
    return Worker{{csr, args.setup},
                  {csr, heads},
                  Buffer<A>(PlanOf(csr).most_edges, heads),
                  Buffer<A>(PlanOf(csr).most_rows, 2 * heads)};
  };
  const auto weigh = [&](const Worker& worker, const Span& span, void* buffer) {
    const SpanEdges at = worker.scorer.EdgesOf(span, Target::kDst);
    auto* weights = static_cast<A*>(buffer);
    worker.scorer.Score(at, weights, nullptr);
    worker.softmax.Normalise(
        span, at.rows, weights,
        span.is_chunk() ? &chunk_stats[span.chunk * 2 * heads] : worker.stats.data());
    if (!span.is_chunk()) store_stats(OnRows(span, args.stats), worker.stats.data(), span.rows);
    worker.scorer.Drop(at, weights);
  };
  if (tiled) {
    TiledHeads(csr, values, heads).Sum(results, make, weigh);
  } else {
    ForEachSpan(csr, heads * (depth + 8), make, [&](const Worker& worker, const Span& span) {
      weigh(worker, span, worker.weights.data());
      sum(RowReduce::ByColumn(csr, span, values, results.For(span)), worker.weights.data());
    });
  }
  ForEachHub(csr, heads * (depth + 8), [&](const Hub& hub) {
    RowSoftmax<A>::MergeChunks(
        &chunk_stats[hub.first_chunk * 2 * heads], hub.chunks, heads,
        Data<A>(args.stats) + (nodes ? nodes[hub.row] : hub.row) * 2 * heads);
    for (int64_t chunk = hub.first_chunk; chunk < hub.first_chunk + hub.chunks; ++chunk) {
      A* partial = reinterpret_cast<A*>(results.Chunk(chunk));
      for (int64_t head = 0; head < heads; ++head) {
        const A share = chunk_stats[(chunk * 2 + 1) * heads + head];
        for (int64_t j = 0; j < depth; ++j) partial[head * depth + j] *= share;
      }
    }
  });
  results.Finish();
}

// With p an edge's weight and k its dropout factor, its score's gradient is
// p * (k * grad[dst] . values[src] - mean[dst]).
template <class A>
class BackwardWorker {
 public:
  BackwardWorker(const kernel::AttentionBackward& args, const RowResults& for_score,
                 const std::optional<RowResults>& for_values)
      : args_(args),
        in_(args.setup.inputs),
        for_score_(for_score),
        for_values_(for_values),
        heads_(in_.values.shape(1)),
        scorer_(args.csr, args.setup),
        softmax_(args.csr, heads_),
        dot_(Pairwise::Dot(in_.values.dtype(), PerHead(heads_, in_.values.shape(2)),
                           in_.values.shape(2))),
        subtract_(Pairwise::Combine(DTypeOf<A>(), MessageOp::kSub, Broadcast::Flat(heads_))),
        store_(in_.values.dtype(), heads_),
        sum_values_(in_.values.dtype(), ReduceMode::kPerHead, heads_, in_.values.shape(2)),
        sum_score_(ScoreSum()),
        most_(PlanOf(args.csr).most_edges * heads_),
        buffers_(4, most_),
        row_sums_(PlanOf(args.csr).most_rows, heads_) {}

  void Visit(const Span& span) const {
    const SpanEdges at = scorer_.EdgesOf(span, args_.side, static_cast<bool>(args_.grad_bias));
    const int64_t size = at.count() * heads_;
    A* weights = buffers_.data();
    A* slopes = weights + most_;
    A* dots = slopes + most_;
    A* grads = dots + most_;
    scorer_.Score(at, weights, slopes);
    softmax_.Apply(at.count(), weights, at.On(Target::kDst, args_.stats));
    dot_(dots, at.On(Target::kSrc, in_.values), at.On(Target::kDst, args_.grad), at.count());
    scorer_.Drop(at, dots);
    subtract_(grads, Buffered(dots, heads_), at.On(Target::kDst, args_.mean), at.count());
    for (int64_t i = 0; i < size; ++i) grads[i] *= weights[i];
    for (int64_t i = 0; args_.setup.score == Score::kGat && i < size; ++i) grads[i] *= slopes[i];
    if (args_.grad_bias) store_(OnEdges(args_.csr, args_.grad_bias, at.edges), grads, at.count());
    SumIntoScoreInput(span, grads);
    if (!for_values_) return;
    scorer_.Drop(at, weights);
    sum_values_(RowReduce::ByColumn(args_.csr, span, args_.grad, for_values_->For(span)), weights);
  }

 private:
  RowReduce ScoreSum() const {
    if (args_.setup.score == Score::kGat) return {DTypeOf<A>(), ReduceMode::kSum, 1, heads_};
    const ReduceMode mode =
        args_.setup.score == Score::kDot ? ReduceMode::kPerHead : ReduceMode::kGated;
    return {in_.src.dtype(), mode, heads_, in_.src.shape(2)};
  }

  void SumIntoScoreInput(const Span& span, A* grads) const {
    const Sink sink = for_score_.For(span);
    if (args_.setup.score == Score::kGat) {
      sum_score_(RowReduce::InOrder(args_.csr, span, Buffered(grads, heads_),
                                    sink.wide ? sink : BufferSink(row_sums_.data(), heads_)));
      if (!sink.wide) store_(sink.rows, row_sums_.data(), span.rows);
      return;
    }
    if (args_.setup.score == Score::kDot) {
      const auto scale = static_cast<A>(args_.setup.scale);
      for (int64_t i = 0; i < span.edges() * heads_; ++i) grads[i] *= scale;
    }
    const bool on_src = args_.side == Target::kSrc;
    simd::ReduceJob job = RowReduce::ByColumn(args_.csr, span, on_src ? in_.dst : in_.src, sink);
    job.own = OnRows(span, on_src ? in_.src : in_.dst);
    job.slope = args_.setup.negative_slope;
    sum_score_(job, grads);
  }

  const kernel::AttentionBackward& args_;
  const AttentionArrays& in_;
  const RowResults& for_score_;
  const std::optional<RowResults>& for_values_;
  int64_t heads_;
  Scorer<A> scorer_;
  RowSoftmax<A> softmax_;
  Pairwise dot_;
  Pairwise subtract_;
  RowStore store_;
  RowReduce sum_values_;
  RowReduce sum_score_;
  int64_t most_;
  Buffer<A> buffers_;
  Buffer<A> row_sums_;
};

template <class A>
void Backward(const kernel::AttentionBackward& args) {
  const RowResults for_score(args.csr, args.grad_score);
  std::optional<RowResults> for_values;
  if (args.grad_values) for_values.emplace(args.csr, args.grad_values);
  ForEachSpan(
      args.csr, 2 * RowWidth(args.grad) + 8,
      [&] { return BackwardWorker<A>(args, for_score, for_values); },
      [](const BackwardWorker<A>& worker, const Span& span) { worker.Visit(span); });
  for_score.Finish();
  if (for_values) for_values->Finish();
}

// With the arrays that `side` gathers as the route wants them.
kernel::AttentionSetup Routed(kernel::AttentionSetup setup, Target side, const Route& route) {
  AttentionArrays& in = setup.inputs;
  if (side == Target::kSrc) {
    in.dst = route.ByColumn(in.dst);
  } else {
    in.src = route.ByColumn(in.src);
    in.values = setup.score == Score::kGatV2 ? in.src : route.ByColumn(in.values);
  }
  return setup;
}

Route RouteFor(const Csr& csr, const NDArray& gathered, bool has_heads_kernel) {
  return {csr,
          {.message = MessageKind::kAttention,
           .gathered_bytes = RowWidth(gathered) * gathered.dtype().size(),
           .has_heads_kernel = has_heads_kernel},
          gathered};
}

}  // namespace

template <>
void Run(const kernel::Attention& given) {
  const NDArray& values = given.setup.inputs.values;
  // Under kGatV2, the scores have just brought the values into cache, so tiles would not help.
  const Route route = RouteFor(
      given.csr, values,
      given.setup.score != Score::kGatV2 && TiledHeads::KernelFor(values, values.shape(1)));
  const kernel::AttentionSetup setup = Routed(given.setup, Target::kDst, route);
  const kernel::Attention args{route.csr(), setup, given.out, given.stats};
  const bool tiled = route.strategy == Strategy::kRowTiles;
  args.stats.dtype() == kFloat64 ? Forward<double>(args, tiled) : Forward<float>(args, tiled);
}

template <>
void Run(const kernel::AttentionBackward& given) {
  const bool on_src = given.side == Target::kSrc;
  const Route route = RouteFor(given.csr, on_src ? given.grad : given.setup.inputs.values, false);
  const auto of_dst = [&](const NDArray& a) { return on_src ? route.ByColumn(a) : a; };
  const kernel::AttentionBackward args{
      route.csr(),        given.side,          Routed(given.setup, given.side, route),
      of_dst(given.grad), of_dst(given.stats), of_dst(given.mean),
      given.grad_score,   given.grad_values,   given.grad_bias};
  args.stats.dtype() == kFloat64 ? Backward<double>(args) : Backward<float>(args);
}

}  // namespace graphrt::cpu
