#include "array/message/cuda/rows.cuh"

namespace graphrt::cuda {
namespace {

template <class T>
__global__ void MergeHubs(RowChunks rows, Results<T> results, Reducer reduce) {
  const Slots<Acc<T>>& slots = results.slots;
  const Quotient place = Divide(ThreadId(), slots.width);
  if (place.whole >= rows.windows) return;
  const Item hub = rows.HubAt(place.whole);
  if (hub.row < 0) return;

  int64_t best = hub.Slot(hub.row_begin) * slots.width + place.rest;
  Acc<T> total = slots.values[best];
#pragma unroll 8
  for (int64_t start = hub.begin; start < hub.row_end; start += kChunkEdges) {
    const int64_t at = hub.Slot(start) * slots.width + place.rest;
    const Acc<T> value = slots.values[at];
    if (reduce <= Reducer::kMean) {
      total += value;
    } else if (reduce == Reducer::kMax ? Beats<true>(value, total) : Beats<false>(value, total)) {
      total = value;
      best = at;
    }
  }
  total = FinishRow<Acc<T>>(total, hub.row_end - hub.row_begin, reduce);
  results.out.template Store<1>(hub.row, place.rest, {{total}});
  if (slots.args) slots.out_args[hub.row * slots.width + place.rest] = slots.args[best];
}

}  // namespace

RowResults::RowResults(const RowChunks& rows, const NDArray& out, const NDArray& arg)
    : rows_(rows), out_(out), arg_(arg), width_(out ? RowWidth(out) : 0) {
  if (out)
    values_ = Scratch(out, {rows.slots(), width_}, out.dtype() == kFloat64 ? kFloat64 : kFloat32);
  if (arg) args_ = Scratch(out, {rows.slots(), width_}, kInt64);
}

void RowResults::Finish(Reducer reduce) const {
  if (!out_) return;
  FloatTypes::Dispatch(out_.dtype(), [&]<class T>(Tag<T>) {
    Queue(out_, rows_.windows * width_, MergeHubs<T>, rows_, As<T>(), reduce);
  });
}

}  // namespace graphrt::cuda
