// With p an edge's weight and k its dropout factor, its score's gradient is
// p * (k * grad[dst] . values[src] - mean[dst]). Each side's pass works it out again.
#include "array/message/cuda/attention.cuh"

namespace graphrt::cuda {
namespace {

template <class T>
struct BackwardParams {
  AttentionInputs<T> in;
  bool on_src;
  Matrix<T> grad;
  const Acc<T>* stats;
  const Acc<T>* mean;
  Results<T> for_score;
  Results<Acc<T>> for_gatv2;  // The same array, which for kGatV2 has this type.
  Results<T> for_values;
  Matrix<T> for_bias;
};

template <class T, int kV, bool kGat>
__global__ void __launch_bounds__(kBlock, 1)
    AttendBackward(const __grid_constant__ BackwardParams<T> p) {
  using A = Acc<T>;
  const AttentionInputs<T>& in = p.in;
  const Group group(in.layout);
  if (group.item >= in.rows.items()) return;
  const Item work = in.rows[group.item];
  if (work.row < 0) return;
  const Quotient tile = Divide(group.tile, in.tiles_per_head);
  const int64_t head = tile.whole;
  const int64_t at = (tile.rest * group.lanes + group.lane) * kV;
  const bool has_score = kGat ? at == 0 : at < in.depth;
  const bool has_values = p.on_src && at < in.value_depth;
  const int64_t score_column = kGat ? head : head * in.depth + at;
  const int64_t value_column = head * in.value_depth + at;
  constexpr int kS = kGat ? 1 : kV;
  const auto own = !kGat && has_score
                       ? (p.on_src ? in.src : in.dst).template Load<kS>(work.row, score_column)
                       : Pack<T, kS>{};
  Pack<A, kS> score_sums{};
  Pack<A, kV> value_sums{};

  group.ForEdges(in.rows, work, in.needs_ids(), [&](const Edge(&edges)[kInFlight], int count) {
    const Ends ends = EndsOf(edges, work.row, p.on_src);
    A scores[kInFlight];
    A dots[kInFlight];
    in.template RawScores<kV, kGat>(group, head, edges, ends, scores);
    in.template Dots<kV>(group, in.values, p.grad, {}, in.value_depth, head, ends, dots);
#pragma unroll
    for (int e = 0; e < kInFlight; ++e) {
      if (e >= count) break;
      const A* stats = p.stats + ends.dst[e] * 2 * in.heads + head;
      const A weight =
          exp((kGat ? Activate(scores[e], in.slope) : scores[e]) - stats[0]) * stats[in.heads];
      const A keep = in.Keep(edges[e], head);
      A grad = weight * (keep * dots[e] - p.mean[ends.dst[e] * in.heads + head]);
      if (kGat && !(scores[e] > 0)) grad *= in.slope;
      if (p.for_bias && at == 0) p.for_bias.template Store<1>(edges[e].id, head, {{grad}});

      // These rows were just read for the dot products, so they come from cache.
      if constexpr (kGat) {
        score_sums.at[0] += grad;
      } else if (has_score) {
        const auto other =
            (p.on_src ? in.dst : in.src).template Load<kV>(edges[e].column, score_column);
#pragma unroll
        for (int i = 0; i < kV; ++i) {
          const A gate = Widen(other.at[i]) + Widen(own.at[i]) > 0 ? 1 : in.slope;
          score_sums.at[i] =
              fma(grad * in.scale, in.attn ? gate : Widen(other.at[i]), score_sums.at[i]);
        }
      }
      if (!has_values) continue;
      const auto upstream = p.grad.template Load<kV>(edges[e].column, value_column);
#pragma unroll
      for (int i = 0; i < kV; ++i)
        value_sums.at[i] = fma(weight * keep, Widen(upstream.at[i]), value_sums.at[i]);
    }
  });

#pragma unroll
  for (A& sum : score_sums.at) sum = group.SumSplits(sum);
#pragma unroll
  for (A& sum : value_sums.at) sum = group.SumSplits(sum);
  if (group.split != 0) return;
  if (has_score)
    in.attn ? p.for_gatv2.Store(work, score_column, score_sums)
            : p.for_score.Store(work, score_column, score_sums);
  if (has_values) p.for_values.Store(work, value_column, value_sums);
}

void Run(const kernel::AttentionBackward& args) {
  const RowResults for_score(RowChunks(args.csr), args.grad_score);
  const RowResults for_values(RowChunks(args.csr), args.grad_values);
  const int64_t width = Greatest(ScoreDepth(args.setup), args.grad.shape(2));
  DispatchAttention(args.setup,
                    [&]<class T, int kV, bool kGat>(Tag<T>, std::integral_constant<int, kV>,
                                                    std::bool_constant<kGat>) {
                      using A = Acc<T>;
                      const BackwardParams<T> params{{args.csr, args.setup, kV, width},
                                                     args.side == Target::kSrc,
                                                     Matrix<T>(args.grad),
                                                     Data<A>(args.stats),
                                                     Data<A>(args.mean),
                                                     for_score.As<T>(),
                                                     for_score.As<A>(),
                                                     for_values.As<T>(),
                                                     Matrix<T>(args.grad_bias)};
                      Queue(args.stats, params.in.layout.Threads(params.in.rows.items()),
                            AttendBackward<T, kV, kGat>, params);
                    });
  for_score.Finish();
  for_values.Finish();
}

GRT_CUDA_KERNEL(AttentionBackward);

}  // namespace
}  // namespace graphrt::cuda
