#include "array/message/cuda/results.cuh"

namespace graphrt::cuda {
namespace {

template <class T>
__global__ void GRT_REGISTERS(64) MergeHubs(RowItems rows, Results<T> results, Reducer reduce) {
  const Quotient place = Divide(ThreadId(), results.width);
  const Hub hub = rows.HubAt(place.whole);
  if (hub.row < 0) return;

  int best = hub.first_slot;
  Acc<T> total = results.slots(best, place.rest);
#pragma unroll 8
  for (int slot = hub.first_slot + 1; slot < hub.first_slot + hub.slots; ++slot) {
    const Acc<T> value = results.slots(slot, place.rest);
    const bool wins =
        reduce == Reducer::kMax ? Beats<true>(value, total) : Beats<false>(value, total);
    total = reduce <= Reducer::kMean ? total + value : (wins ? value : total);
    best = wins ? slot : best;
  }
  total = FinishRow<Acc<T>>(total, rows.Length(hub.row), reduce);
  results.out.template Store<1>(hub.row, place.rest, {{total}});
  if (results.out_args) {
    results.out_args[hub.row * results.width + place.rest] =
        results.slot_args[best * results.width + place.rest];
  }
}

}  // namespace

RowResults::RowResults(const RowItems& rows, const NDArray& out, const NDArray& arg)
    : rows_(rows), out_(out), arg_(arg), width_(out ? RowWidth(out) : 0) {
  if (!out || rows.most_chunks == 0) return;
  values_ = Scratch(out, {rows.most_chunks, width_}, AccumulatorOf(out.dtype()));
  if (arg) args_ = Scratch(out, {rows.most_chunks, width_}, kInt64);
}

void RowResults::Finish(Reducer reduce) const {
  if (!values_) return;
  FloatTypes::Dispatch(out_.dtype(), [&]<class T>(Tag<T>) {
    Queue(out_, rows_.most_hubs * width_, MergeHubs<T>, rows_, As<T>(), reduce);
  });
}

}  // namespace graphrt::cuda
