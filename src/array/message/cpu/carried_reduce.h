// Reduces the rows that Visits gather, into sums that are carried from pass to pass.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CPU_CARRIED_REDUCE_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CPU_CARRIED_REDUCE_H_

#include <cstdint>

#include "array/message/cpu/order/passes.h"
#include "array/message/cpu/results.h"

namespace graphrt::cpu {

class CarriedReduce {
 public:
  // A 16-bit result cannot carry sums, so it costs a float32 copy.
  CarriedReduce(const NDArray& x, const NDArray& out, const RowResults& results, ReduceMode mode,
                int64_t heads, bool mean)
      : x_(x),
        results_(results),
        width_(RowWidth(x)),
        unfinished_(mean || out.dtype() != AccumulatorOf(out.dtype())),
        sums_(out.dtype() == AccumulatorOf(out.dtype())
                  ? out
                  : NDArray::Empty({out.shape(0), width_}, kFloat32)),
        reduce_(x.dtype(), mode, heads, width_ / heads),
        writer_(results) {}

  static Buffer<simd::Carried> Scratch() { return Buffer<simd::Carried>(Visits::kMostRows); }

  void operator()(const Visits& visits, const void* weights,
                  const Buffer<simd::Carried>& carried) const {
    const IndexedRows sums = Sequential(sums_, 0);
    for (int64_t i = 0; i < visits.count; ++i) {
      const Visits::Visit& visit = visits.rows[i];
      carried[i] = {visit.span->is_chunk() ? results_.Chunk(visit.span->chunk)
                                           : sums.base + visit.row * sums.stride,
                    visit.before > 0};
    }
    reduce_({.offsets = visits.offsets.data(),
             .rows = visits.count,
             .indices = visits.columns.data(),
             .readable = visits.edges(),
             .x = Data<char>(x_),
             .x_stride = RowStrideBytes(x_),
             .wide_out = true,
             .carried = carried.data()},
            weights);
    for (int64_t i = 0; unfinished_ && i < visits.count; ++i) {
      const Visits::Visit& visit = visits.rows[i];
      if (visit.after == 0 && !visit.span->is_chunk())
        writer_.WriteRows(visit.row, 1, carried[i].row);
    }
  }

 private:
  const NDArray& x_;
  const RowResults& results_;
  int64_t width_;
  bool unfinished_;  // Whether a row needs more than its last visit leaves.
  NDArray sums_;
  RowReduce reduce_;
  RowWriter writer_;
};

}  // namespace graphrt::cpu

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CPU_CARRIED_REDUCE_H_
