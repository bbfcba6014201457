// One pass over a row's edges: the weighted sum is scaled down whenever a greater score turns up.
#include "array/core/cuda/each.cuh"
#include "array/message/cuda/attention.cuh"

namespace graphrt::cuda {
namespace {

template <class A>
__device__ void StoreStats(A* stats, int64_t heads, int64_t row, int64_t head,
                           const Denominator<A>& total) {
  stats[row * 2 * heads + head] = total.shift();
  stats[(row * 2 + 1) * heads + head] = total.reciprocal();
}

template <class T, int kV, bool kGat>
__global__ void __launch_bounds__(kBlock, 1)
    Attend(const __grid_constant__ AttentionInputs<T> p, Results<T> results, Acc<T>* stats,
           Denominator<Acc<T>>* slots) {
  using A = Acc<T>;
  const Group group(p.layout);
  if (group.item >= p.rows.items()) return;
  const Item work = p.rows[group.item];
  if (work.row < 0) return;
  const Quotient tile = Divide(group.tile, p.tiles_per_head);
  const int64_t head = tile.whole;
  const int64_t at = (tile.rest * group.lanes + group.lane) * kV;
  const int64_t column = head * p.value_depth + at;
  auto own = Denominator<A>::None();
  Pack<A, kV> sums{};

  group.ForEdges(p.rows, work, p.needs_ids(), [&](const Edge(&edges)[kInFlight], int count) {
    Pack<T, kV> values[kInFlight] = {};
#pragma unroll
    for (int e = 0; e < kInFlight; ++e) {
      if (at < p.value_depth) values[e] = p.values.template Load<kV>(edges[e].column, column);
    }
    A scores[kInFlight];
    p.template RawScores<kV, kGat>(group, head, edges, EndsOf(edges, work.row, false), scores);
    A greatest = -Infinity<A>();
#pragma unroll
    for (int e = 0; e < kInFlight; ++e) {
      if (kGat) scores[e] = Activate(scores[e], p.slope);
      if (e < count) greatest = Greatest(greatest, scores[e]);
    }
    const A factor = own.Raise(greatest);
#pragma unroll
    for (A& sum : sums.at) sum *= factor;
#pragma unroll
    for (int e = 0; e < kInFlight; ++e) {
      if (e >= count) break;
      const A weight = own.Add(scores[e]) * p.Keep(edges[e], head);
#pragma unroll
      for (int i = 0; i < kV; ++i) sums.at[i] = fma(weight, Widen(values[e].at[i]), sums.at[i]);
    }
  });

  // A chunk's sums stay undivided until its hub's total is known.
  const Denominator<A> total = own.MergedOverSplits(group);
  const A share = exp(own.greatest - total.shift()) * (work.in_hub() ? 1 : total.reciprocal());
#pragma unroll
  for (A& sum : sums.at) sum = group.SumSplits(sum * share);
  if (group.split != 0) return;
  if (at < p.value_depth) results.Store(work, column, sums);
  if (at != 0) return;
  if (work.in_hub()) {
    slots[work.slot() * p.heads + head] = total;
  } else {
    StoreStats(stats, p.heads, work.row, head, total);
  }
}

template <class A>
__global__ void MergeStats(RowChunks rows, A* stats, const Denominator<A>* slots, int64_t heads) {
  const Quotient place = Divide(ThreadId(), heads);
  if (place.whole >= rows.windows) return;
  const Item hub = rows.HubAt(place.whole);
  if (hub.row >= 0)
    StoreStats(stats, heads, hub.row, place.rest,
               Denominator<A>::OfHub(slots, heads, place.rest, hub));
}

// Brings each chunk's sums to the scale of its hub. A window's thread takes the chunk that starts
// there, and with the second chunk also the first.
template <class A>
__global__ void WeighChunks(RowChunks rows, Slots<A> sums, const A* stats,
                            const Denominator<A>* slots, int64_t heads) {
  const Quotient place = Divide(ThreadId(), sums.width);
  if (place.whole >= rows.windows) return;
  const Item chunk = rows[place.whole];
  if (chunk.row < 0) return;
  const int64_t head = place.rest / (sums.width / heads);
  const A* of_row = stats + chunk.row * 2 * heads + head;
  const auto weigh = [&](int64_t slot) {
    sums.values[slot * sums.width + place.rest] *=
        exp(slots[slot * heads + head].greatest - of_row[0]) * of_row[heads];
  };
  weigh(chunk.slot());
  if (chunk.begin == chunk.row_begin + kChunkEdges) weigh(chunk.Slot(chunk.row_begin));
}

void Run(const kernel::Attention& args) {
  const RowResults results(RowChunks(args.csr), args.out);
  DispatchAttention(
      args.setup, [&]<class T, int kV, bool kGat>(Tag<T>, std::integral_constant<int, kV>,
                                                  std::bool_constant<kGat>) {
        using A = Acc<T>;
        const AttentionInputs<T> in(args.csr, args.setup, kV, args.out.shape(2));
        const NDArray scratch = Scratch(args.stats, {in.rows.slots(), in.heads, 2}, DTypeOf<A>());
        auto* slots = Data<Denominator<A>>(scratch);
        A* stats = Data<A>(args.stats);
        Queue(scratch, in.layout.Threads(in.rows.items()), Attend<T, kV, kGat>, in, results.As<T>(),
              stats, slots);
        Queue(scratch, in.rows.windows * in.heads, MergeStats<A>, in.rows, stats, slots, in.heads);
        Queue(scratch, in.rows.windows * RowWidth(args.out), WeighChunks<A>, in.rows,
              results.As<T>().slots, stats, slots, in.heads);
      });
  results.Finish();
}

GRT_CUDA_KERNEL(Attention);
GRT_CUDA_ITEMS(kernel::DropoutFactors);

}  // namespace
}  // namespace graphrt::cuda
