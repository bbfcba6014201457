// With p an edge's weight and k its dropout factor, its score's gradient is
// p * (k * grad[dst] . values[src] - mean[dst]). One pass gives all of a side's gradients, and
// reads each far row once.
#include "array/attention/cuda/attention.cuh"

namespace graphrt::cuda {
namespace {

// All that an edge needs of one head of its destination, so that it takes one load.
template <class A>
struct alignas(16) Summary {
  A shift;
  A reciprocal;
  A mean;
  A score;  // Under kGat, its term of the score.
};

template <class T>
struct SummaryParams {
  Layout layout;
  int64_t count;
  int64_t heads;
  Pairing<T> grad_and_out;
  Matrix<T> scores;
  const Acc<T>* stats;
  Summary<Acc<T>>* summaries;
};

template <class T, int kV>
__global__ void GRT_REGISTERS(64) Summarise(const __grid_constant__ SummaryParams<T> p) {
  const Group group(p.layout);
  const int64_t head = group.tile;
  const int32_t row[1] = {static_cast<int32_t>(group.item)};
  const bool exists = group.item < p.count;
  Dots<T, kV, 1> dots;
  for (int64_t at = group.lane * kV; at < p.grad_and_out.depth; at += group.lanes * kV) {
    dots.Load(p.grad_and_out, row[0], row, exists ? 1 : 0, head, at);
    dots.Add();
  }
  group.SumLanes(dots.sums);
  if (!exists || group.lane != 0) return;
  const Acc<T>* stats = p.stats + group.item * 2 * p.heads + head;
  p.summaries[group.item * p.heads + head] = {stats[0], stats[p.heads], dots.sums[0],
                                              p.scores ? p.scores(row[0], head) : 0};
}

template <class T>
struct BackwardParams {
  AttentionInputs<T> in;
  bool on_src;
  Pairing<T> valued;  // The values and the result's gradient.
  const Summary<Acc<T>>* summaries;
  Results<T> for_score;
  Results<Acc<T>> for_gatv2;  // The same array, which for kGatV2 has this type.
  Results<T> for_values;
  Matrix<T> for_bias;
};

template <class T, int kV, bool kGat>
__global__ void GRT_REGISTERS(128) AttendBackward(const __grid_constant__ BackwardParams<T> p) {
  using A = Acc<T>;
  constexpr int kN = sizeof(A) == 8 || (!kGat && kV == 8) ? kInFlight / 4 : kInFlight / 2;
  const AttentionInputs<T>& in = p.in;
  const Group group(in.layout);
  const Item work = in.rows[group.item];
  const Quotient tile = Divide(group.tile, in.tiles_per_head);
  const int64_t head = tile.whole;
  const int64_t at = (tile.rest * group.lanes + group.lane) * kV;
  Pack<A, kGat ? 1 : kV> score_sums{};
  Pack<A, kV> value_sums{};

  group.ForEdges<kN, Pace::kInStep>(work, [&](const Batch<kN>& edges) {
    int32_t far[kN];
    A scores[kN];
    A keeps[kN];
    Summary<A> of_dst[kN];
    [[maybe_unused]] A of_src[kN];
    edges.Read(in.rows.columns, far);
    in.ReadEdges(edges, head, scores, keeps);
#pragma unroll
    for (int e = 0; e < kN; ++e) {
      const bool real = e < edges.count;
      of_dst[e] =
          real ? p.summaries[(p.on_src ? far[e] : work.row) * in.heads + head] : Summary<A>{};
      if constexpr (kGat)
        of_src[e] =
            real ? (p.on_src ? in.scored.own : in.scored.far)(p.on_src ? work.row : far[e], head)
                 : 0;
    }

    // A last turn loads this group's own tile again, unless it is the only one.
    [[maybe_unused]] Dots<T, kV, kN> scored;
    Dots<T, kV, kN> valued;
#pragma unroll 1
    for (int64_t turn = 0;; ++turn) {
      const bool again = turn == in.tiles_per_head;
      const int64_t part = again ? at : (turn * group.lanes + group.lane) * kV;
      if constexpr (!kGat) scored.Load(in.scored, work.row, far, edges.count, head, part);
      valued.Load(p.valued, work.row, far, edges.count, head, part);
      if (again) break;
      if constexpr (!kGat) scored.AddScores(in, head, part);
      valued.Add();
      if (in.tiles_per_head == 1) break;
    }
    if constexpr (!kGat) group.SumLanes(scored.sums);
    group.SumLanes(valued.sums);

#pragma unroll
    for (int e = 0; e < kN; ++e) {
      if (e >= edges.count) break;
      A score = 0;
      if constexpr (kGat) {
        score = of_src[e] + of_dst[e].score + scores[e];
      } else {
        score = scores[e] + scored.sums[e] * in.scale;
      }
      const A weight =
          exp((kGat ? Activate(score, in.slope) : score) - of_dst[e].shift) * of_dst[e].reciprocal;
      A grad = weight * (keeps[e] * valued.sums[e] - of_dst[e].mean);
      if (kGat && !(score > 0)) grad *= in.slope;
      scores[e] = grad;
      if constexpr (kGat) score_sums.at[0] += grad;
#pragma unroll
      for (int i = 0; i < kV; ++i) {
        value_sums.at[i] = fma(weight * keeps[e], Element(valued.far[e], i), value_sums.at[i]);
        if constexpr (!kGat) {
          const A other = Element(scored.far[e], i);
          const A gate = other + Element(scored.own, i) > 0 ? 1 : in.slope;
          score_sums.at[i] = fma(grad * in.scale, in.attn ? gate : other, score_sums.at[i]);
        }
      }
    }
    if (!p.for_bias || at != 0) return;
    int64_t ids[kN];
    edges.Read(in.rows.edge_ids, ids);
#pragma unroll
    for (int e = 0; e < kN; ++e) {
      if (e < edges.count) p.for_bias.template Store<1>(ids[e], head, {{scores[e]}});
    }
  });

  group.SumSplits(score_sums.at);
  group.SumSplits(value_sums.at);
  if (!work.exists() || group.split != 0) return;
  if (kGat ? at == 0 : at < in.scored.depth) {
    const int64_t column = kGat ? head : head * in.scored.depth + at;
    in.attn ? p.for_gatv2.Store(work, column, score_sums)
            : p.for_score.Store(work, column, score_sums);
  }
  if (p.on_src && at < p.valued.depth)
    p.for_values.Store(work, head * p.valued.depth + at, value_sums);
}

void Run(const kernel::SummariseAttention& args) {
  DispatchAttention(
      args.setup, [&]<class T, int kV>(Tag<T>, PackSize<kV>, const kernel::AttentionSetup& setup) {
        const NDArray grad = Aligned(args.grad, kV);
        const NDArray out = Aligned(args.out, kV);
        const Layout layout{AttentionLayout(setup, kV).lanes, 1, grad.shape(1)};
        Queue(grad, layout.Threads(grad.shape(0)), Summarise<T, kV>,
              SummaryParams<T>{layout,
                               grad.shape(0),
                               grad.shape(1),
                               {Matrix<T>(grad), Matrix<T>(out), grad.shape(2)},
                               Matrix<T>(setup.score == Score::kGat ? setup.inputs.dst : NDArray()),
                               Data<Acc<T>>(args.stats),
                               Data<Summary<Acc<T>>>(args.summaries)});
      });
}

void Run(const kernel::AttentionBackward& args) {
  const RowPlan plan(args.csr);
  const RowResults for_score(plan.rows(), args.grad_score);
  const RowResults for_values(plan.rows(), args.grad_values);
  const bool on_src = args.side == Target::kSrc;
  DispatchAttention(args.setup, [&]<class T, int kV>(Tag<T>, PackSize<kV>,
                                                     const kernel::AttentionSetup& setup) {
    const NDArray grad = Aligned(args.grad, kV);
    const NDArray& values = setup.inputs.values;
    const BackwardParams<T> params{
        {plan.rows(), setup, kV, args.side},
        on_src,
        {Matrix<T>(on_src ? values : grad), Matrix<T>(on_src ? grad : values), grad.shape(2)},
        Data<Summary<Acc<T>>>(args.mean),
        for_score.As<T>(),
        for_score.As<Acc<T>>(),
        for_values.As<T>(),
        Matrix<T>(args.grad_bias)};
    Queue(grad, params.in.layout.Threads(plan.rows().items()),
          setup.score == Score::kGat ? AttendBackward<T, kV, true> : AttendBackward<T, kV, false>,
          params);
  });
  for_score.Finish();
  for_values.Finish();
}

GRT_CUDA_KERNEL(SummariseAttention);
GRT_CUDA_KERNEL(AttentionBackward);

}  // namespace
}  // namespace graphrt::cuda
