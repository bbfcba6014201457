// An elementwise message is a thread for each pack of the result. A dot product is a group of
// lanes, which goes by destination where it can, so that one of its two rows stays in cache.
#include "array/message/cuda/rows.cuh"
#include "array/message/sddmm.h"

namespace graphrt::cuda {
namespace {

template <class T>
struct SddmmParams {
  explicit SddmmParams(const kernel::Sddmm& args)
      : src(Data<int32_t>(args.coo.src)),
        dst(Data<int32_t>(args.coo.dst)),
        edges(args.out.shape(0)),
        width(args.broadcast.width),
        depth(args.depth),
        lhs(args.lhs),
        rhs(args.rhs),
        out(args.out),
        lhs_on(args.lhs_on),
        rhs_on(args.rhs_on),
        op(args.op),
        map(args.broadcast) {}

  __device__ int64_t RowOf(Target on, int64_t edge) const {
    return on == Target::kEdge ? edge : (on == Target::kSrc ? src : dst)[edge];
  }

  const int32_t* src;
  const int32_t* dst;
  int64_t edges;
  int64_t width;
  int64_t depth;
  Matrix<T> lhs;
  Matrix<T> rhs;
  Matrix<T> out;
  Target lhs_on;
  Target rhs_on;
  MessageOp op;
  ColumnMap map;
};

template <class T, int kV>
__global__ void __launch_bounds__(kBlock, 1)
    CombineEdges(const __grid_constant__ SddmmParams<T> p) {
  const Quotient place = Divide(ThreadId(), p.width / kV);
  const int64_t edge = place.whole;
  if (edge >= p.edges) return;
  const OperandColumns from = p.map(place.rest * kV);
  const auto a = p.lhs.template Load<kV>(p.RowOf(p.lhs_on, edge), from.lhs, p.map.lhs_repeats());
  const auto b =
      p.rhs ? p.rhs.template Load<kV>(p.RowOf(p.rhs_on, edge), from.rhs, p.map.rhs_repeats()) : a;
  Pack<Acc<T>, kV> values;
#pragma unroll
  for (int i = 0; i < kV; ++i) values.at[i] = Combine(p.op, Widen(a.at[i]), Widen(b.at[i]));
  p.out.Store(edge, place.rest * kV, values);
}

struct DotRows {
  int64_t lhs;
  int64_t rhs;
  int64_t edge;
};

// The first `count` of some dot products, for column `group.tile` of the result.
template <class T, int kV>
__device__ void Dots(const SddmmParams<T>& p, const Group& group, OperandColumns from,
                     const DotRows (&rows)[kInFlight], int count) {
  Acc<T> sums[kInFlight] = {};
  for (int64_t at = group.lane * kV; at < p.depth; at += group.lanes * kV) {
#pragma unroll
    for (int e = 0; e < kInFlight; ++e) {
      const auto a = p.lhs.template Load<kV>(rows[e].lhs, from.lhs + at);
      const auto b = p.rhs.template Load<kV>(rows[e].rhs, from.rhs + at);
#pragma unroll
      for (int i = 0; i < kV; ++i) sums[e] = fma(Widen(a.at[i]), Widen(b.at[i]), sums[e]);
    }
  }
#pragma unroll
  for (int e = 0; e < kInFlight; ++e) {
    const Acc<T> sum = group.SumLanes(sums[e]);
    if (e < count && group.lane == (e & (group.lanes - 1)))
      p.out.template Store<1>(rows[e].edge, group.tile, {{sum}});
  }
}

template <class T, int kV>
__global__ void __launch_bounds__(kBlock, 1)
    DotsByDestination(const __grid_constant__ SddmmParams<T> p, RowChunks by_dst, Layout layout) {
  const Group group(layout);
  if (group.item >= by_dst.items()) return;
  const Item work = by_dst[group.item];
  if (work.row < 0) return;
  const OperandColumns from = p.map(group.tile);
  const bool lhs_on_src = p.lhs_on == Target::kSrc;
  group.ForEdges(by_dst, work, true, [&](const Edge(&edges)[kInFlight], int count) {
    DotRows rows[kInFlight];
#pragma unroll
    for (int e = 0; e < kInFlight; ++e) {
      rows[e] = {lhs_on_src ? edges[e].column : work.row, lhs_on_src ? work.row : edges[e].column,
                 edges[e].id};
    }
    Dots<T, kV>(p, group, from, rows, count);
  });
}

template <class T, int kV>
__global__ void __launch_bounds__(kBlock, 1)
    DotsInEdgeOrder(const __grid_constant__ SddmmParams<T> p, Layout layout) {
  const Group group(layout);
  const int64_t first = group.item * kInFlight;
  if (first >= p.edges) return;
  DotRows rows[kInFlight];
#pragma unroll
  for (int e = 0; e < kInFlight; ++e) {
    const int64_t edge = Least(first + e, p.edges - 1);
    rows[e] = {p.RowOf(p.lhs_on, edge), p.RowOf(p.rhs_on, edge), edge};
  }
  Dots<T, kV>(p, group, p.map(group.tile), rows,
              static_cast<int>(Least<int64_t>(p.edges - first, kInFlight)));
}

void Run(const kernel::Sddmm& args) {
  const bool dot = args.op == MessageOp::kDot;
  const int64_t length = dot ? args.depth : args.broadcast.axes.back().extent;
  DispatchPack(args.out.dtype(), length,
               [&]<class T, int kV>(Tag<T>, std::integral_constant<int, kV>) {
                 const SddmmParams<T> params(args);
                 if (!dot)
                   return Queue(args.out, args.out.size() / kV, CombineEdges<T, kV>, params);
                 // Two packs to a lane halve the shuffles, and still read whole sectors side by
                 // side.
                 Layout layout = Layout::For((args.depth / kV + 1) / 2);
                 layout.tiles = params.width;
                 if (!args.by_dst || params.width > 1) layout.splits = 1;
                 if (args.by_dst) {
                   const RowChunks rows(*args.by_dst);
                   return Queue(args.out, layout.Threads(rows.items()), DotsByDestination<T, kV>,
                                params, rows, layout);
                 }
                 Queue(args.out, layout.Threads((params.edges + kInFlight - 1) / kInFlight),
                       DotsInEdgeOrder<T, kV>, params, layout);
               });
}

GRT_CUDA_KERNEL(Sddmm);

}  // namespace
}  // namespace graphrt::cuda
