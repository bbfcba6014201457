// An elementwise message is a thread for each pack of the result. A dot product is a group of
// lanes, which goes by destination where it can, so that one of its two rows stays in cache.
#include "array/message/cuda/features.cuh"
#include "array/message/cuda/group.cuh"
#include "array/message/sddmm.h"

namespace graphrt::cuda {
namespace {

template <class T>
struct SddmmParams {
  SddmmParams(const kernel::Sddmm& args, const NDArray& aligned_lhs, const NDArray& aligned_rhs)
      : src(Data<int32_t>(args.coo.src)),
        dst(Data<int32_t>(args.coo.dst)),
        edges(args.out.shape(0)),
        width(args.broadcast.width),
        depth(args.depth),
        lhs(aligned_lhs),
        rhs(aligned_rhs),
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
__global__ void GRT_REGISTERS(64) CombineEdges(const __grid_constant__ SddmmParams<T> p) {
  const Quotient place = Divide(ThreadId(), p.width / kV);
  const int64_t edge = place.whole;
  if (edge >= p.edges) return;
  const OperandColumns from = p.map(place.rest * kV);
  const auto a = p.lhs.template Load<kV>(p.RowOf(p.lhs_on, edge), from.lhs, p.map.lhs_repeats());
  const auto b =
      p.rhs ? p.rhs.template Load<kV>(p.RowOf(p.rhs_on, edge), from.rhs, p.map.rhs_repeats()) : a;
  Pack<Acc<T>, kV> values;
#pragma unroll
  for (int i = 0; i < kV; ++i) values.at[i] = Combine(p.op, Element(a, i), Element(b, i));
  p.out.Store(edge, place.rest * kV, values);
}

template <class T, int kV>
__device__ void AddDot(const Pack<T, kV>& a, const Pack<T, kV>& b, Acc<T>& sum) {
#pragma unroll
  for (int i = 0; i < kV; ++i) sum = fma(Element(a, i), Element(b, i), sum);
}

// Sums each of a batch's dot products over the lanes, and writes it to column `group.tile`. At each
// step a lane hands half of its sums to its partner, so that eight take 9 shuffles and not 40.
template <class T, int kN>
__device__ void StoreDots(const SddmmParams<T>& p, const Group& group, const Batch<kN>& edges,
                          const Ids& edge_ids, Acc<T> (&sums)[kN]) {
  int held = kN;
  int first = 0;
#pragma unroll
  for (int distance = 1; distance < kN; distance *= 2) {
    if (distance >= group.lanes) break;
    const bool upper = (group.lane & distance) != 0;
    held = kN / 2 / distance;
    first += upper ? held : 0;
#pragma unroll
    for (int i = 0; i < kN / 2 / distance; ++i) {
      const Acc<T> low = sums[i];
      const Acc<T> high = sums[i + kN / 2 / distance];
      sums[i] = (upper ? high : low) + Group::Partner(upper ? low : high, distance);
    }
  }
#pragma unroll 1
  for (int distance = kN; distance < group.lanes; distance *= 2)
    sums[0] += Group::Partner(sums[0], distance);
  held = group.lane < kN ? Least(held, edges.count - first) : 0;
#pragma unroll
  for (int i = 0; i < kN; ++i) {
    if (i >= held) break;
    p.out.template Store<1>(edge_ids[edges.first + first + i], group.tile, {{sums[i]}});
  }
}

template <class T, int kV>
__global__ void GRT_REGISTERS(64)
    DotsByDestination(const __grid_constant__ SddmmParams<T> p,
                      const __grid_constant__ RowItems by_dst, Layout layout) {
  constexpr int kN = kInFlight / 2;
  const Group group(layout);
  const Item work = by_dst[group.item];
  const OperandColumns from = p.map(group.tile);
  const bool lhs_on_src = p.lhs_on == Target::kSrc;
  const Matrix<T>& on_src = lhs_on_src ? p.lhs : p.rhs;
  const Matrix<T>& on_dst = lhs_on_src ? p.rhs : p.lhs;
  group.ForEdges<kN, Pace::kInStep>(work, [&](const Batch<kN>& edges) {
    int32_t sources[kN];
    edges.Read(by_dst.columns, sources);
    Acc<T> sums[kN] = {};
#pragma unroll 1
    for (int64_t at = group.lane * kV; at < p.depth && edges.count > 0; at += group.lanes * kV) {
      Pack<T, kV> far[kN];
      on_src.Gather(sources, edges.count, (lhs_on_src ? from.lhs : from.rhs) + at, far);
      const auto own = on_dst.template Load<kV>(work.row, (lhs_on_src ? from.rhs : from.lhs) + at);
#pragma unroll
      for (int e = 0; e < kN; ++e) AddDot(far[e], own, sums[e]);
    }
    StoreDots(p, group, edges, by_dst.edge_ids, sums);
  });
}

constexpr int kEdgesTogether = 2;

template <class T, int kV>
__global__ void GRT_REGISTERS(64)
    DotsInEdgeOrder(const __grid_constant__ SddmmParams<T> p, Layout layout, Ids in_order) {
  constexpr int kN = kEdgesTogether;
  const Group group(layout);
  const int64_t first = group.item * kN;
  const Batch<kN> edges{first, static_cast<int>(Least<int64_t>(p.edges - first, kN))};
  const OperandColumns from = p.map(group.tile);
  int64_t lhs_rows[kN];
  int64_t rhs_rows[kN];
#pragma unroll
  for (int e = 0; e < kN; ++e) {
    lhs_rows[e] = e < edges.count ? p.RowOf(p.lhs_on, first + e) : 0;
    rhs_rows[e] = e < edges.count ? p.RowOf(p.rhs_on, first + e) : 0;
  }
  Acc<T> sums[kN] = {};
#pragma unroll 1
  for (int64_t at = group.lane * kV; at < p.depth; at += group.lanes * kV) {
    Pack<T, kV> a[kN];
    Pack<T, kV> b[kN];
    p.lhs.Gather(lhs_rows, edges.count, from.lhs + at, a);
    p.rhs.Gather(rhs_rows, edges.count, from.rhs + at, b);
#pragma unroll
    for (int e = 0; e < kN; ++e) AddDot(a[e], b[e], sums[e]);
  }
  StoreDots(p, group, edges, in_order, sums);
}

void QueueDots(const kernel::Sddmm& args) {
  DispatchPack(args.out.dtype(), args.depth, [&]<class T, int kV>(Tag<T>, PackSize<kV>) {
    const NDArray lhs = Aligned(args.lhs, kV);
    const NDArray rhs = Aligned(args.rhs, kV);
    const SddmmParams<T> params(args, lhs, rhs);
    Layout layout = Layout::For(Least<int64_t>(args.depth / kV, kWarp), params.width);
    if (args.by_dst) {
      const RowPlan plan(*args.by_dst);
      return Queue(args.out, layout.Threads(plan.rows().items()), DotsByDestination<T, kV>, params,
                   plan.rows(), layout);
    }
    layout.splits = 1;
    Queue(args.out, layout.Threads((params.edges + kEdgesTogether - 1) / kEdgesTogether),
          DotsInEdgeOrder<T, kV>, params, layout, Ids(NDArray()));
  });
}

void Run(const kernel::Sddmm& args) {
  if (args.op == MessageOp::kDot) return QueueDots(args);
  const Broadcast::Axis inner = args.broadcast.axes.back();
  DispatchPack(args.out.dtype(), inner.extent, [&]<class T, int kV>(Tag<T>, PackSize<kV>) {
    const NDArray lhs = Aligned(args.lhs, inner.lhs == 0 ? 1 : kV);
    const NDArray rhs = Aligned(args.rhs, inner.rhs == 0 ? 1 : kV);
    Queue(args.out, args.out.size() / kV, CombineEdges<T, kV>, SddmmParams<T>(args, lhs, rhs));
  });
}

GRT_CUDA_KERNEL(Sddmm);

}  // namespace
}  // namespace graphrt::cuda
