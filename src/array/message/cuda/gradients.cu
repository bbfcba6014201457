// The gradients of max and min. An edge is picked by one row only, so its gradient is just written.
// A source may be picked by many, so it goes through its edges and adds what picked them, in order.
#include "array/message/cuda/group.cuh"
#include "array/message/cuda/results.cuh"
#include "array/message/spmm.h"

namespace graphrt::cuda {
namespace {

template <class T>
struct RouteParams {
  const int32_t* src;
  const int32_t* dst;
  int64_t edges;
  int64_t rows;
  int64_t width;
  Matrix<T> x;
  Matrix<T> w;
  Matrix<T> grad;
  Matrix<int64_t> arg;
  MessageOp op;
  ColumnMap map;
};

template <class T>
__global__ void RouteToEdges(const __grid_constant__ RouteParams<T> p, Acc<T>* grad_w) {
  const Quotient place = Divide(ThreadId(), p.width);
  if (place.whole >= p.rows) return;
  const int64_t edge = p.arg(place.whole, place.rest);
  if (edge < 0 || edge >= p.edges || p.dst[edge] != place.whole) return;
  const OperandColumns from = p.map(place.rest);
  const bool paired = p.op != MessageOp::kCopy;
  grad_w[edge * p.width + place.rest] =
      BySecond<Acc<T>>(p.op, p.grad(place.whole, place.rest),
                       paired ? p.x(p.src[edge], from.lhs) : 0, paired ? p.w(edge, from.rhs) : 0);
}

template <class T, int kV>
__global__ void GRT_REGISTERS(128) RouteToSources(const __grid_constant__ RouteParams<T> p,
                                                  const __grid_constant__ RowItems by_src,
                                                  Layout layout, Results<Acc<T>> results) {
  constexpr int kN = kInFlight / 2;
  const Group group(layout);
  const int64_t column = (group.tile * group.lanes + group.lane) * kV;
  const Item work = column < p.width ? by_src[group.item] : Item{};
  const int64_t w_column = p.map(column).rhs;
  const int w_step = p.map.rhs_repeats() ? 0 : 1;
  Pack<Acc<T>, kV> sums{};
  group.ForEdges<kN>(work, [&](const Batch<kN>& edges) {
    int32_t targets[kN];
    int64_t ids[kN];
    Pack<int64_t, kV> picked[kN];
    edges.Read(by_src.columns, targets);
    edges.Read(by_src.edge_ids, ids);
    p.arg.Gather(targets, edges.count, column, picked);
    // Most edges are picked for none of a pack's columns, and then its gradient is not read.
    unsigned hits[kN] = {};
    Pack<T, kV> grads[kN];
#pragma unroll
    for (int e = 0; e < kN; ++e) {
#pragma unroll
      for (int i = 0; i < kV; ++i)
        hits[e] |= e < edges.count && picked[e].at[i] == ids[e] ? 1U << i : 0;
      grads[e] = hits[e] != 0 ? p.grad.template Load<kV>(targets[e], column) : Pack<T, kV>{};
    }
#pragma unroll
    for (int e = 0; e < kN; ++e) {
#pragma unroll
      for (int i = 0; i < kV; ++i) {
        if ((hits[e] >> i & 1U) == 0) continue;
        sums.at[i] +=
            ByFirst<Acc<T>>(p.op, Element(grads[e], i),
                            p.op == MessageOp::kCopy ? 0 : p.w(ids[e], w_column + i * w_step));
      }
    }
  });
  group.SumSplits(sums.at);
  if (work.exists() && group.split == 0) results.Store(work, column, sums);
}

template <class T, int kV>
void Route(const kernel::RouteByArg& args) {
  const NDArray grad = Aligned(args.grad, kV);
  const NDArray arg = Aligned(args.arg, kV);
  const RouteParams<T> params{Data<int32_t>(args.src),  Data<int32_t>(args.dst),
                              args.dst.size(),          grad.shape(0),
                              args.broadcast.width,     Matrix<T>(args.x),
                              Matrix<T>(args.w),        Matrix<T>(grad),
                              Matrix<int64_t>(arg),     args.op,
                              ColumnMap(args.broadcast)};
  if (args.grad_w) Queue(grad, grad.size(), RouteToEdges<T>, params, Data<Acc<T>>(args.grad_w));
  if (!args.grad_x) return;
  const RowPlan plan(*args.by_src);
  const RowResults results(plan.rows(), args.grad_x);
  const Layout layout = Layout::For(params.width / kV);
  Queue(grad, layout.Threads(plan.rows().items()), RouteToSources<T, kV>, params, plan.rows(),
        layout, results.As<Acc<T>>());
  results.Finish();
}

// An arg is 8 bytes, so a pack is of four elements at most.
void Run(const kernel::RouteByArg& args) {
  FloatTypes::Dispatch(args.grad.dtype(), [&]<class T>(Tag<T> tag) {
    DispatchPackUpTo<4>(tag, args.broadcast.axes.back().extent,
                        [&]<int kV>(Tag<T>, PackSize<kV>) { Route<T, kV>(args); });
  });
}

GRT_CUDA_KERNEL(RouteByArg);

}  // namespace
}  // namespace graphrt::cuda
