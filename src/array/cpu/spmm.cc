// Common messages are reduced in registers as they are gathered. Any other is first written to a
// buffer, a few edges at a time, and folded from there.
#include <algorithm>
#include <optional>

#include "array/cpu/carried_reduce.h"
#include "array/cpu/steps.h"
#include "array/cpu/tiled_heads.h"
#include "array/dispatch.h"
#include "array/message_kernels.h"

namespace graphrt::cpu {
namespace {

bool WeightsInOrder(const kernel::Spmm& args) { return args.stored || !args.csr.edge_ids; }

// How many weights an edge has, if each scales an equal run of a source's row.
std::optional<int64_t> HeadsOf(const kernel::Spmm& args) {
  const std::vector<Broadcast::Axis>& axes = args.broadcast.axes;
  if (args.op != MessageOp::kMul || args.reduce > Reducer::kMean) return std::nullopt;
  if (RowWidth(args.x) != args.broadcast.width) return std::nullopt;
  if (RowWidth(args.w) == 1) return 1;
  if (axes.size() == 2 && axes[1].rhs == 0 && args.reduce == Reducer::kSum) return axes[0].extent;
  return std::nullopt;
}

void ReduceCopies(const kernel::Spmm& args, const RowResults& results) {
  const RowReduce reduce(args.out.dtype(), ModeOf(args.reduce), 1, args.broadcast.width);
  ForEachSpan(
      args.csr, args.broadcast.width, [] { return 0; },
      [&](int /*scratch*/, const Span& span) {
        simd::ReduceJob job = args.x
                                  ? RowReduce::ByColumn(args.csr, span, args.x, results.For(span))
                                  : RowReduce::ByEdge(args.csr, span, args.w, WeightsInOrder(args),
                                                      results.For(span));
        job.mean = args.reduce == Reducer::kMean && !span.is_chunk();
        reduce(job);
      });
}

// Weights that are out of order are fetched in a loop of their own, where their misses overlap.
void ReduceWeighted(const kernel::Spmm& args, int64_t heads, const RowResults& results) {
  const Csr& csr = args.csr;
  const DType dtype = args.out.dtype();
  const DType wide = AccumulatorOf(dtype);
  const RowReduce reduce(dtype, ReduceMode::kPerHead, heads, args.broadcast.width / heads);
  const auto sum = [&](const Span& span, const void* weights) {
    simd::ReduceJob job = RowReduce::ByColumn(csr, span, args.x, results.For(span));
    job.mean = args.reduce == Reducer::kMean && !span.is_chunk();
    reduce(job, weights);
  };
  const bool in_a_run = WeightsInOrder(args) && args.w.is_contiguous();
  const Pairwise fetch = Pairwise::Copy(dtype, heads);
  const auto fetch_span = [&](const SpanIds& ids, const Span& span, char* weights) {
    if (span.edges() == 0) return;
    if (in_a_run)
      return Pairwise::Copy(dtype, span.edges() * heads)(weights, Nearby(args.w, span.first_edge()),
                                                         {}, 1);
    fetch(weights,
          WeightsInOrder(args) ? Nearby(args.w, span.first_edge())
                               : Scattered(args.w, ids.Edges(span)),
          {}, span.edges());
  };
  // One weight for each edge has been offered to TiledSpmm, which also takes means.
  if (heads > 1) {
    if (const TiledHeads tiled(csr, args.x, heads); tiled)
      return tiled.Sum(results, [&] { return SpanIds(csr); }, fetch_span);
  }
  if (in_a_run && dtype == wide) {
    return ForEachSpan(
        csr, args.broadcast.width, [] { return 0; },
        [&](int /*scratch*/, const Span& span) {
          sum(span, Nearby(args.w, span.first_edge()).base);
        });
  }
  ForEachSpan(
      csr, args.broadcast.width,
      [&] {
        return std::pair(SpanIds(csr), Buffer<char>(PlanOf(csr).most_edges, heads * wide.size()));
      },
      [&](const auto& scratch, const Span& span) {
        fetch_span(scratch.first, span, scratch.second.data());
        sum(span, scratch.second.data());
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
  const bool along =
      heads == 1 && dtype == kFloat32 && WeightsInOrder(args) && args.w.is_contiguous();
  passes.ForEach(
      [&] {
        return Scratch{CarriedReduce::Scratch(), Buffer<int64_t>(kMaxSpan + Visits::kStep),
                       Buffer<char>(kMaxSpan, heads * AccumulatorOf(dtype).size())};
      },
      [&](const Scratch& own, const Visits& visits) {
        if (along) return reduce(visits, visits.weights.data(), own.carried);
        if (heads > 0) {
          const int64_t* edges = WeightsInOrder(args) ? visits.Positions(own.edges.data())
                                                      : visits.EdgeIds(args.csr, own.edges.data());
          fetch(own.weights.data(), Scattered(args.w, edges), {}, visits.edges());
        }
        reduce(visits, own.weights.data(), own.carried);
      },
      along ? Data<float>(args.w) : nullptr);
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
        store_(args.out.dtype(), width_),
        messages_(batch_, width_),
        acc_(width_),
        positions_(args.arg ? width_ : 0) {}

  void Reduce(const Span& span) const {
    const int64_t* edges = ids_.Edges(span);
    Rows lhs;
    Rows rhs;
    if (args_.w)
      rhs = WeightsInOrder(args_) ? Nearby(args_.w, span.edges() > 0 ? span.first_edge() : 0)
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
      FinishRow(span, row, edges + begin, end - begin);
    }
  }

 private:
  static constexpr int64_t kBatchBytes = 8 << 10;  // A quarter of L1.

  void FinishRow(const Span& span, int64_t row, const int64_t* edges, int64_t count) const {
    A* acc = acc_.data();
    const int64_t width = width_;
    if (count == 0) std::fill_n(acc, width, 0);
    if (args_.reduce == Reducer::kMean && !span.is_chunk() && count > 1) {
      for (int64_t j = 0; j < width; ++j) acc[j] /= static_cast<A>(count);
    }
    const Sink sink = results_.For(span);
    if (sink.wide) {
      std::copy_n(acc, width, reinterpret_cast<A*>(sink.data + row * sink.stride));
    } else {
      store_({sink.data, sink.stride, &row}, acc, 1);
    }
    if (int64_t* arg = results_.ArgsFor(span)) {
      const int32_t* positions = positions_.data();
      for (int64_t j = 0; j < width; ++j)
        arg[row * width + j] = count > 0 ? edges[positions[j]] : -1;
    }
  }

  const kernel::Spmm& args_;
  const RowResults& results_;
  int64_t width_;
  int64_t batch_;
  SpanIds ids_;
  Pairwise message_;
  simd::FoldKernel fold_;
  RowStore store_;
  Buffer<A> messages_;
  Buffer<A> acc_;
  Buffer<int32_t> positions_;
};

}  // namespace

template <>
void Run(const kernel::Spmm& args) {
  const RowResults results(args.csr, args.out, args.reduce, args.arg);
  const bool narrow_ids = args.x || WeightsInOrder(args) || args.csr.edge_ids.dtype() == kInt32;
  const bool copies = args.op == MessageOp::kCopy && !args.arg;
  const std::optional<int64_t> heads = HeadsOf(args);
  const int64_t tiled_bytes =
      args.x && (copies || heads == 1) ? args.broadcast.width * args.x.dtype().size() : 0;
  const Passes passes =
      CarriedReduce::PassesFor(args.csr, args.x && (copies || heads) ? args.x : NDArray());
  if (const Tiles* tiles = TilesFor(args.csr, tiled_bytes)) {
    TiledSpmm(*tiles, args, results);
  } else if (passes &&
             (heads.value_or(1) == 1 || !TiledHeads(args.csr, args.x, heads.value_or(1)))) {
    ReduceInPasses(passes, args, heads.value_or(0), results);
  } else if (copies && narrow_ids) {
    ReduceCopies(args, results);
  } else if (heads) {
    ReduceWeighted(args, *heads, results);
  } else {
    TypeSet<float, double>::Dispatch(AccumulatorOf(args.out.dtype()), [&]<class A>(Tag<A>) {
      ForEachSpan(
          args.csr, 2 * args.broadcast.width, [&] { return AnyMessage<A>(args, results); },
          [](const AnyMessage<A>& worker, const Span& span) { worker.Reduce(span); });
    });
  }
  results.Finish();
}

}  // namespace graphrt::cpu
