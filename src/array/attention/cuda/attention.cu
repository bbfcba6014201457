// One pass over a row's edges: the weighted sum is scaled down whenever a greater score turns up.
#include "array/attention/cuda/attention.cuh"
#include "array/core/cuda/each.cuh"

namespace graphrt::cuda {
namespace {

template <class T>
struct ForwardParams {
  __device__ void StoreStats(int64_t row, int64_t head, const Denominator<Acc<T>>& total) const {
    stats[row * 2 * in.heads + head] = total.shift();
    stats[(row * 2 + 1) * in.heads + head] = total.reciprocal();
  }

  AttentionInputs<T> in;
  Matrix<T> values;
  int64_t value_depth;
  Results<T> results;
  Acc<T>* stats;
  Denominator<Acc<T>>* slots;
};

// kGat is for scores that are a plain sum, and need no dot product.
template <class T, int kV, bool kGat>
__global__ void GRT_REGISTERS(128) Attend(const __grid_constant__ ForwardParams<T> p) {
  using A = Acc<T>;
  constexpr int kN = kGat && sizeof(A) == 4 ? kInFlight : kInFlight / 2;
  const AttentionInputs<T>& in = p.in;
  const Group group(in.layout);
  const Item work = in.rows[group.item];
  const Quotient tile = Divide(group.tile, in.tiles_per_head);
  const int64_t head = tile.whole;
  const int64_t at = (tile.rest * group.lanes + group.lane) * kV;
  const int64_t column = head * p.value_depth + at;
  [[maybe_unused]] const A own_score = kGat && work.exists() ? in.scored.own(work.row, head) : 0;
  auto own = Denominator<A>::None();
  Pack<A, kV> sums{};

  group.ForEdges<kN, kGat ? Pace::kOwn : Pace::kInStep>(work, [&](const Batch<kN>& edges) {
    int32_t sources[kN];
    Pack<T, kV> values[kN];
    A scores[kN];
    A keeps[kN];
    edges.Read(in.rows.columns, sources);
    in.ReadEdges(edges, head, scores, keeps);
    p.values.Gather(sources, at < p.value_depth ? edges.count : 0, column, values);
    if constexpr (kGat) {
      Pack<T, 1> far[kN];
      in.scored.far.Gather(sources, edges.count, head, far);
#pragma unroll
      for (int e = 0; e < kN; ++e)
        scores[e] = Activate(Element(far[e], 0) + own_score + scores[e], in.slope);
    } else {
      Dots<T, kV, kN> dots;
#pragma unroll 1
      for (int64_t part = group.lane * kV; part < in.scored.depth; part += group.lanes * kV) {
        dots.Load(in.scored, work.row, sources, edges.count, head, part);
        dots.AddScores(in, head, part);
      }
      group.SumLanes(dots.sums);
#pragma unroll
      for (int e = 0; e < kN; ++e) scores[e] += dots.sums[e] * in.scale;
    }
    A greatest = -Infinity<A>();
#pragma unroll
    for (int e = 0; e < kN; ++e) {
      scores[e] = e < edges.count ? scores[e] : -Infinity<A>();
      greatest = Greatest(greatest, scores[e]);
    }
    const A factor = own.Raise(greatest);
#pragma unroll
    for (A& sum : sums.at) sum *= factor;
#pragma unroll
    for (int e = 0; e < kN; ++e) {
      const A weight = own.Add(scores[e]) * keeps[e];
#pragma unroll
      for (int i = 0; i < kV; ++i) sums.at[i] = fma(weight, Element(values[e], i), sums.at[i]);
    }
  });

  // A chunk's sums stay undivided until its hub's total is known.
  const Denominator<A> total = own.MergedOverSplits(group);
  const A share = exp(own.greatest - total.shift()) * (work.in_hub() ? 1 : total.reciprocal());
#pragma unroll
  for (A& sum : sums.at) sum *= share;
  group.SumSplits(sums.at);
  if (!work.exists() || group.split != 0) return;
  if (at < p.value_depth) p.results.Store(work, column, sums);
  if (at != 0) return;
  if (work.in_hub()) {
    p.slots[work.slot * in.heads + head] = total;
  } else {
    p.StoreStats(work.row, head, total);
  }
}

// A thread for each of a hub's columns, and at least one for each head. It brings the chunks' sums
// to the scale of the whole.
template <class T>
__global__ void GRT_REGISTERS(128) MergeAttended(const __grid_constant__ ForwardParams<T> p) {
  using A = Acc<T>;
  const int64_t heads = p.in.heads;
  const Quotient within = Divide(ThreadId(), Greatest<int64_t>(p.value_depth, 1));
  const Quotient place = Divide(within.whole, heads);
  const Hub hub = p.in.rows.HubAt(place.whole);
  if (hub.row < 0) return;
  const auto total = Denominator<A>::OfHub(p.slots, heads, place.rest, hub);
  if (within.rest == 0) p.StoreStats(hub.row, place.rest, total);
  if (p.value_depth == 0) return;
  const int64_t column = place.rest * p.value_depth + within.rest;
  A sum = 0;
#pragma unroll 4
  for (int slot = hub.first_slot; slot < hub.first_slot + hub.slots; ++slot) {
    const A factor = exp(p.slots[slot * heads + place.rest].greatest - total.shift());
    sum = fma(p.results.slots(slot, column), factor, sum);
  }
  p.results.out.template Store<1>(hub.row, column, {{sum * total.reciprocal()}});
}

void Run(const kernel::Attention& args) {
  const RowPlan plan(args.csr);
  const RowItems& rows = plan.rows();
  const RowResults results(rows, args.out);
  const int64_t heads = args.out.shape(1);
  const int64_t depth = args.out.shape(2);
  const NDArray slots = Scratch(args.stats, {rows.most_chunks, heads, 2}, args.stats.dtype());
  DispatchAttention(args.setup, [&]<class T, int kV>(Tag<T>, PackSize<kV>,
                                                     const kernel::AttentionSetup& setup) {
    const ForwardParams<T> params{
        {rows, setup, kV, Target::kDst}, Matrix<T>(setup.inputs.values),  depth, results.As<T>(),
        Data<Acc<T>>(args.stats),        Data<Denominator<Acc<T>>>(slots)};
    Queue(slots, params.in.layout.Threads(rows.items()),
          setup.score == Score::kGat ? Attend<T, kV, true> : Attend<T, kV, false>, params);
    Queue(slots, rows.most_hubs * heads * Greatest<int64_t>(depth, 1), MergeAttended<T>, params);
  });
}

GRT_CUDA_KERNEL(Attention);
GRT_CUDA_ITEMS(kernel::DropoutFactors);

}  // namespace
}  // namespace graphrt::cuda
