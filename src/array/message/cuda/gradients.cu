// The gradients of max and min. An edge is picked by one row only, so its gradient is just written.
// A source may be picked by many, so it goes through its edges and adds what picked them, in order.
#include "array/message/cuda/rows.cuh"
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
  const int64_t* arg;
  MessageOp op;
  ColumnMap map;
};

template <class T>
__global__ void RouteToEdges(const __grid_constant__ RouteParams<T> p, Acc<T>* grad_w) {
  const Quotient place = Divide(ThreadId(), p.width);
  if (place.whole >= p.rows) return;
  const int64_t edge = p.arg[ThreadId()];
  if (edge < 0 || edge >= p.edges || p.dst[edge] != place.whole) return;
  const OperandColumns from = p.map(place.rest);
  const bool paired = p.op != MessageOp::kCopy;
  grad_w[edge * p.width + place.rest] =
      BySecond<Acc<T>>(p.op, p.grad(place.whole, place.rest),
                       paired ? p.x(p.src[edge], from.lhs) : 0, paired ? p.w(edge, from.rhs) : 0);
}

template <class T>
__global__ void __launch_bounds__(kBlock, 1)
    RouteToSources(const __grid_constant__ RouteParams<T> p, RowChunks by_src, Layout layout,
                   Results<Acc<T>> results) {
  const Group group(layout);
  if (group.item >= by_src.items()) return;
  const Item work = by_src[group.item];
  if (work.row < 0) return;
  const int64_t wanted = group.tile * group.lanes + group.lane;
  const int64_t column = Least(wanted, p.width - 1);
  const int64_t w_column = p.map(column).rhs;
  Acc<T> sum = 0;
  group.ForEdges(by_src, work, true, [&](const Edge(&edges)[kInFlight], int count) {
    int64_t picked[kInFlight];
#pragma unroll
    for (int e = 0; e < kInFlight; ++e) picked[e] = p.arg[edges[e].column * p.width + column];
#pragma unroll
    for (int e = 0; e < kInFlight; ++e) {
      if (e >= count || picked[e] != edges[e].id) continue;
      sum += ByFirst<Acc<T>>(p.op, p.grad(edges[e].column, column),
                             p.op == MessageOp::kCopy ? 0 : p.w(edges[e].id, w_column));
    }
  });
  sum = group.SumSplits(sum);
  if (wanted < p.width && group.split == 0) results.template Store<1>(work, column, {{sum}});
}

void Run(const kernel::RouteByArg& args) {
  FloatTypes::Dispatch(args.grad.dtype(), [&]<class T>(Tag<T>) {
    const RouteParams<T> params{Data<int32_t>(args.src),  Data<int32_t>(args.dst),
                                args.dst.size(),          args.grad.shape(0),
                                args.broadcast.width,     Matrix<T>(args.x),
                                Matrix<T>(args.w),        Matrix<T>(args.grad),
                                Data<int64_t>(args.arg),  args.op,
                                ColumnMap(args.broadcast)};
    if (args.grad_w)
      Queue(args.grad, args.grad.size(), RouteToEdges<T>, params, Data<Acc<T>>(args.grad_w));
    if (!args.grad_x) return;
    const RowChunks rows(*args.by_src);
    const RowResults results(rows, args.grad_x);
    const Layout layout = Layout::For(params.width);
    Queue(args.grad, layout.Threads(rows.items()), RouteToSources<T>, params, rows, layout,
          results.As<Acc<T>>());
    results.Finish();
  });
}

GRT_CUDA_KERNEL(RouteByArg);

}  // namespace
}  // namespace graphrt::cuda
