#include "array/message/cpu/results.h"

#include <cstring>

#include "array/core/dispatch.h"
#include "array/message/arithmetic.h"

namespace graphrt::cpu {

RowResults::RowResults(const Csr& csr, const NDArray& out, Reducer reduce, NDArray arg)
    : csr_(csr),
      nodes_(Data<int64_t>(PlanOf(csr).nodes)),
      out_(out),
      reduce_(reduce),
      arg_(std::move(arg)),
      width_(RowWidth(out)),
      wide_bytes_(width_ * AccumulatorOf(out.dtype()).size()),
      chunks_(PlanOf(csr).chunks, wide_bytes_),
      chunk_args_(arg_ ? PlanOf(csr).chunks : 0, width_) {}

Sink RowResults::For(const Span& span) const {
  if (span.is_chunk()) return {{Chunk(span.chunk), wide_bytes_, Iota<int64_t>()}, true};
  return {OnRows(span, out_), out_.dtype() == AccumulatorOf(out_.dtype()), reduce_};
}

void RowResults::WriteArgs(const Span& span, int64_t row, const int64_t* edges, int64_t count,
                           const int32_t* positions) const {
  const int64_t width = width_;
  int64_t* arg = span.is_chunk() ? &chunk_args_[span.chunk * width]
                                 : Data<int64_t>(arg_) + NodeOf(span.first_row + row) * width;
  for (int64_t j = 0; j < width; ++j) arg[j] = count > 0 ? edges[positions[j]] : -1;
}

void RowResults::Finish() const {
  if (PlanOf(csr_).hubs.empty() || width_ == 0) return;
  const RowWriter writer(*this);
  TypeSet<float, double>::Dispatch(AccumulatorOf(out_.dtype()), [&]<class A>(Tag<A>) {
    const int64_t width = width_;
    ForEachHub(csr_, width, [&](const Hub& hub) {
      A* total = reinterpret_cast<A*>(Chunk(hub.first_chunk));
      int64_t* args = arg_ ? &chunk_args_[hub.first_chunk * width] : nullptr;
      for (int64_t at = width; at < hub.chunks * width; at += width) {
        if (reduce_ <= Reducer::kMean) {
          for (int64_t j = 0; j < width; ++j) total[j] += total[at + j];
          continue;
        }
        for (int64_t j = 0; j < width; ++j) {
          const A value = total[at + j];
          if (!(reduce_ == Reducer::kMax ? Beats<true>(value, total[j])
                                         : Beats<false>(value, total[j])))
            continue;
          total[j] = value;
          if (args) args[j] = args[at + j];
        }
      }
      writer.WriteRows(hub.row, 1, total);
      if (args) std::copy_n(args, width, Data<int64_t>(arg_) + NodeOf(hub.row) * width);
    });
  });
}

RowWriter::RowWriter(const RowResults& results, int64_t width)
    : results_(results), width_(width), store_(results.out_.dtype(), width) {}

template <class A>
void RowWriter::FinishInPlace(int64_t first_row, int64_t rows, A* totals) const {
  const int64_t* offsets = Data<int64_t>(results_.csr_.offsets) + first_row;
  const Reducer reduce = results_.reduce_;
  const int64_t width = width_;
  for (int64_t row = 0; row < rows; ++row, totals += width) {
    const int64_t count = offsets[row + 1] - offsets[row];
    for (int64_t j = 0; j < width; ++j) totals[j] = FinishRow<A>(totals[j], count, reduce);
  }
}

void RowWriter::WriteRows(int64_t first_row, int64_t rows, void* totals, int64_t column) const {
  const DType dtype = results_.out_.dtype();
  if (results_.reduce_ != Reducer::kSum) {
    dtype == kFloat64 ? FinishInPlace(first_row, rows, static_cast<double*>(totals))
                      : FinishInPlace(first_row, rows, static_cast<float*>(totals));
  }
  const int64_t* nodes = results_.nodes_;
  IndexedRows to =
      nodes ? Scattered(results_.out_, nodes + first_row) : Sequential(results_.out_, first_row);
  to.base += column * dtype.size();
  if (to.base != totals) store_(to, totals, rows);
}

void RowWriter::WriteSpan(const Span& span, int64_t row, int64_t rows, void* totals,
                          int64_t column) const {
  if (!span.is_chunk()) return WriteRows(span.first_row + row, rows, totals, column);
  const int64_t size = AccumulatorOf(results_.out_.dtype()).size();
  std::memcpy(results_.Chunk(span.chunk) + column * size, totals, width_ * size);
}

}  // namespace graphrt::cpu
