// Reduces the rows that Visits gather, into sums that are carried from pass to pass.
#ifndef GRAPHRT_SRC_ARRAY_CPU_CARRIED_REDUCE_H_
#define GRAPHRT_SRC_ARRAY_CPU_CARRIED_REDUCE_H_

#include <cstdint>

#include "array/cpu/passes.h"
#include "array/cpu/steps.h"

namespace graphrt::cpu {

class CarriedReduce {
 public:
  // A visit reads and writes a row of sums. A null `x` gives no passes.
  static Passes PassesFor(const Csr& csr, const NDArray& x) {
    if (!x) return {csr, 0, 0};
    return {csr, RowWidth(x) * x.dtype().size(), 2 * RowWidth(x) * AccumulatorOf(x.dtype()).size()};
  }

  // A 16-bit result cannot carry sums, so it costs a float32 copy.
  CarriedReduce(const NDArray& x, const NDArray& out, const RowResults& results, ReduceMode mode,
                int64_t heads, bool mean)
      : x_(x),
        out_(out),
        results_(results),
        width_(RowWidth(x)),
        mean_(mean),
        sums_(out.dtype() == AccumulatorOf(out.dtype())
                  ? out
                  : NDArray::Empty({out.shape(0), width_}, kFloat32)),
        reduce_(x.dtype(), mode, heads, width_ / heads),
        store_(x.dtype(), width_) {}

  static Buffer<simd::Carried> Scratch() { return Buffer<simd::Carried>(Visits::kMostRows); }

  void operator()(const Visits& visits, const void* weights,
                  const Buffer<simd::Carried>& carried) const {
    const Rows sums = Nearby(sums_, 0);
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
    const bool narrow = sums_.dtype() != out_.dtype();
    for (int64_t i = 0; (mean_ || narrow) && i < visits.count; ++i) {
      const Visits::Visit& visit = visits.rows[i];
      if (visit.after > 0 || visit.span->is_chunk()) continue;
      if (const int64_t count = visit.before + visits.offsets[i + 1] - visits.offsets[i];
          mean_ && count > 1) {
        sums_.dtype() == kFloat64 ? Divide<double>(carried[i].row, count)
                                  : Divide<float>(carried[i].row, count);
      }
      if (narrow) store_(Nearby(out_, visit.row), carried[i].row, 1);
    }
  }

 private:
  template <class A>
  void Divide(char* row, int64_t count) const {
    auto* const sums = reinterpret_cast<A*>(row);
    for (int64_t j = 0, width = width_; j < width; ++j) sums[j] /= static_cast<A>(count);
  }

  const NDArray& x_;
  const NDArray& out_;
  const RowResults& results_;
  int64_t width_;
  bool mean_;
  NDArray sums_;
  RowReduce reduce_;
  RowStore store_;
};

}  // namespace graphrt::cpu

#endif  // GRAPHRT_SRC_ARRAY_CPU_CARRIED_REDUCE_H_
