// A group reads its row twice: for the total, and to apply it. A hub's chunks leave their totals in
// slots, and are revisited once those are merged. The backward total is the sum of out * grad,
// kept as a Denominator whose greatest is 0.
#include "array/message/cuda/softmax.cuh"
#include "array/message/softmax.h"

namespace graphrt::cuda {
namespace {

template <class T>
struct SoftmaxParams {
  RowChunks rows;
  Layout layout;
  int64_t width;
  Matrix<T> in;
  Matrix<T> grad;
  Matrix<T> out;
  Denominator<Acc<T>>* slots;
};

template <class T, bool kRevisit>
__global__ void __launch_bounds__(kBlock, 1) Softmax(const __grid_constant__ SoftmaxParams<T> p) {
  using A = Acc<T>;
  const Group group(p.layout);
  if (group.item >= p.rows.items()) return;
  const Item work = p.rows[group.item];
  if (work.row < 0 || (kRevisit && !work.in_hub())) return;
  const int64_t wanted = group.tile * group.lanes + group.lane;
  const int64_t column = Least(wanted, p.width - 1);
  const auto for_values = [&](const auto& use) {
    group.ForEdges(p.rows, work, true, [&](const Edge(&edges)[kInFlight], int count) {
      A values[kInFlight];
      A grads[kInFlight];
#pragma unroll
      for (int e = 0; e < kInFlight; ++e) {
        values[e] = p.in(edges[e].id, column);
        grads[e] = p.grad ? p.grad(edges[e].id, column) : 0;
      }
#pragma unroll
      for (int e = 0; e < kInFlight; ++e) {
        if (e < count) use(edges[e].id, values[e], grads[e]);
      }
    });
  };

  Denominator<A> total = p.grad ? Denominator<A>{0, 0} : Denominator<A>::None();
  if constexpr (kRevisit) {
    total = p.slots[work.Slot(work.row_begin) * p.width + column];
  } else {
    for_values([&](int64_t /*edge*/, A value, A grad) {
      if (p.grad) {
        total.sum = fma(value, grad, total.sum);
      } else {
        total.Raise(value);
        total.Add(value);
      }
    });
    total = total.MergedOverSplits(group);
    if (work.in_hub()) {
      if (wanted < p.width && group.split == 0) p.slots[work.slot() * p.width + column] = total;
      return;
    }
  }
  const A reciprocal = total.reciprocal();
  for_values([&](int64_t edge, A value, A grad) {
    const A result = p.grad ? value * (grad - total.sum) : exp(value - total.shift()) * reciprocal;
    if (wanted < p.width) p.out.template Store<1>(edge, column, {{result}});
  });
}

// The whole goes into the slot of the first chunk.
template <class A>
__global__ void MergeTotals(RowChunks rows, Denominator<A>* slots, int64_t width) {
  const Quotient place = Divide(ThreadId(), width);
  if (place.whole >= rows.windows) return;
  const Item hub = rows.HubAt(place.whole);
  if (hub.row >= 0)
    slots[hub.Slot(hub.row_begin) * width + place.rest] =
        Denominator<A>::OfHub(slots, width, place.rest, hub);
}

void Run(const kernel::Softmax& args) {
  const RowChunks rows(args.csr);
  const int64_t width = RowWidth(args.in);
  const Layout layout = Layout::For(width);
  FloatTypes::Dispatch(args.in.dtype(), [&]<class T>(Tag<T>) {
    const NDArray slots = Scratch(args.out, {rows.slots(), width, 2}, DTypeOf<Acc<T>>());
    const SoftmaxParams<T> params{rows,
                                  layout,
                                  width,
                                  Matrix<T>(args.in),
                                  Matrix<T>(args.grad),
                                  Matrix<T>(args.out),
                                  Data<Denominator<Acc<T>>>(slots)};
    Queue(args.out, layout.Threads(rows.items()), Softmax<T, false>, params);
    if (rows.windows == 0) return;
    Queue(args.out, rows.windows * width, MergeTotals<Acc<T>>, rows, params.slots, width);
    Queue(args.out, layout.Threads(rows.items()), Softmax<T, true>, params);
  });
}

GRT_CUDA_KERNEL(Softmax);

}  // namespace
}  // namespace graphrt::cuda
