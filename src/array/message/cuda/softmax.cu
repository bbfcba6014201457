// A group reads its row twice: for the total, and to apply it. A hub's chunks leave their totals in
// slots, and are revisited once those are merged. The backward total is the sum of out * grad,
// kept as a Denominator whose greatest is 0.
#include "array/message/cuda/softmax.cuh"
#include "array/message/softmax.h"

namespace graphrt::cuda {
namespace {

template <class T>
struct SoftmaxParams {
  RowItems rows;
  Layout layout;
  int64_t width;
  Matrix<T> in;
  Matrix<T> grad;
  Matrix<T> out;
  Denominator<Acc<T>>* slots;
};

template <class T, bool kRevisit>
__global__ void GRT_REGISTERS(64) Softmax(const __grid_constant__ SoftmaxParams<T> p) {
  using A = Acc<T>;
  constexpr int kN = kInFlight / 2;
  const Group group(p.layout);
  const int64_t column = group.tile * group.lanes + group.lane;
  const Item work = column < p.width ? p.rows[group.item] : Item{};
  if (kRevisit && !work.in_hub()) return;
  const auto for_values = [&](const auto& use) {
    group.ForEdges<kN>(work, [&](const Batch<kN>& edges) {
      int64_t ids[kN];
      Pack<T, 1> values[kN];
      Pack<T, 1> grads[kN];
      edges.Read(p.rows.edge_ids, ids);
      p.in.Gather(ids, edges.count, column, values);
      p.grad.Gather(ids, p.grad ? edges.count : 0, column, grads);
#pragma unroll
      for (int e = 0; e < kN; ++e) {
        if (e < edges.count) use(ids[e], Element(values[e], 0), Element(grads[e], 0));
      }
    });
  };

  Denominator<A> total = p.grad ? Denominator<A>{0, 0} : Denominator<A>::None();
  if constexpr (kRevisit) {
    total = p.slots[work.slot * p.width + column];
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
      if (group.split == 0) p.slots[work.slot * p.width + column] = total;
      return;
    }
  }
  const A reciprocal = total.reciprocal();
  for_values([&](int64_t edge, A value, A grad) {
    const A result = p.grad ? value * (grad - total.sum) : exp(value - total.shift()) * reciprocal;
    p.out.template Store<1>(edge, column, {{result}});
  });
}

// Each of a hub's slots gets the whole.
template <class A>
__global__ void MergeTotals(RowItems rows, Denominator<A>* slots, int64_t width) {
  const Quotient place = Divide(ThreadId(), width);
  const Hub hub = rows.HubAt(place.whole);
  const auto total = Denominator<A>::OfHub(slots, width, place.rest, hub);
  for (int i = 0; i < hub.slots; ++i) slots[(hub.first_slot + i) * width + place.rest] = total;
}

void Run(const kernel::Softmax& args) {
  const RowPlan plan(args.csr);
  const RowItems& rows = plan.rows();
  const int64_t width = RowWidth(args.in);
  const Layout layout = Layout::For(width);
  FloatTypes::Dispatch(args.in.dtype(), [&]<class T>(Tag<T>) {
    const NDArray slots = Scratch(args.out, {rows.most_chunks, width, 2}, DTypeOf<Acc<T>>());
    const SoftmaxParams<T> params{rows,
                                  layout,
                                  width,
                                  Matrix<T>(args.in),
                                  Matrix<T>(args.grad),
                                  Matrix<T>(args.out),
                                  Data<Denominator<Acc<T>>>(slots)};
    Queue(args.out, layout.Threads(rows.items()), Softmax<T, false>, params);
    Queue(args.out, rows.most_hubs * width, MergeTotals<Acc<T>>, rows, params.slots, width);
    Queue(args.out, layout.Threads(rows.most_chunks), Softmax<T, true>, params);
  });
}

GRT_CUDA_KERNEL(Softmax);

}  // namespace
}  // namespace graphrt::cuda
