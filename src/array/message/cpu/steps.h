// The SIMD kernels, each chosen once for a call and then applied span by span.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CPU_STEPS_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CPU_STEPS_H_

#include <cstdint>
#include <vector>

#include "array/message/cpu/order/spans.h"
#include "array/message/cpu/simd/edgewise.h"
#include "array/message/cpu/simd/reduce.h"
#include "array/message/features.h"

namespace graphrt::cpu {

using simd::IndexedRows;
using simd::ReduceMode;

inline ReduceMode ModeOf(Reducer reduce) {
  if (reduce == Reducer::kMax) return ReduceMode::kMax;
  return reduce == Reducer::kMin ? ReduceMode::kMin : ReduceMode::kSum;
}

// Rows of an array that `index` picks from all over it.
IndexedRows Scattered(const NDArray& a, const int64_t* index);

// Rows first + index[i] of an array, which are read in order.
IndexedRows Sequential(const NDArray& a, int64_t first, const int64_t* index = Iota<int64_t>());

// The same, where the index repeats each row for several edges.
inline IndexedRows Grouped(const NDArray& a, int64_t first, const int64_t* index) {
  IndexedRows rows = Sequential(a, first, index);
  rows.prefetch = Scattered(a, index).prefetch;
  rows.repeats = true;
  return rows;
}

// The rows of a node array that belong to a span: one for each of its rows, or of its edges. The
// ids are from SpanIds.
inline IndexedRows OnRows(const Span& span, const NDArray& a) {
  return span.nodes ? Scattered(a, span.nodes) : Sequential(a, span.first_row);
}
inline IndexedRows OnRows(const Span& span, const NDArray& a, const int64_t* row_ids,
                          const int64_t* nodes) {
  return span.nodes ? Grouped(a, 0, nodes) : Grouped(a, span.first_row, row_ids);
}

// Rows of a buffer.
template <class A>
IndexedRows Buffered(const A* data, int64_t width, const int64_t* index = Iota<int64_t>()) {
  return {reinterpret_cast<char*>(const_cast<A*>(data)), width * static_cast<int64_t>(sizeof(A)),
          index};
}

// The rows of an edge array that belong to a span. `edges` is from SpanIds.
inline IndexedRows OnEdges(const Csr& csr, const NDArray& a, const int64_t* edges) {
  return csr.edge_ids ? Scattered(a, edges) : Sequential(a, 0, edges);
}

// Where each element of a broadcast row comes from, in either operand; or only each run along the
// innermost axis.
struct OperandOffsets {
  OperandOffsets(const Broadcast& broadcast, bool whole_runs);
  std::vector<int64_t> lhs;
  std::vector<int64_t> rhs;
};

// A message, a dot product or a copy for each edge, into a buffer.
class Pairwise {
 public:
  static Pairwise Combine(DType dtype, MessageOp op, const Broadcast& broadcast);
  static Pairwise Copy(DType dtype, int64_t width) {
    return Combine(dtype, MessageOp::kCopy, Broadcast::Flat(width));
  }

  // With `attn`, contiguous: attn . leaky_relu(lhs + rhs).
  static Pairwise Dot(DType dtype, const Broadcast& broadcast, int64_t depth,
                      const NDArray& attn = {}, double slope = 0);

  // Edges [first, first + count) of the indices, which have `readable` entries.
  void operator()(void* out, IndexedRows lhs, IndexedRows rhs, int64_t count, int64_t first = 0,
                  int64_t readable = 0) const;

 private:
  Pairwise(simd::PairKernel kernel, OperandOffsets starts, int64_t length)
      : kernel_(kernel), starts_(std::move(starts)), length_(length) {}

  simd::PairKernel kernel_;
  OperandOffsets starts_;
  int64_t length_;
  const void* attn_ = nullptr;
  double slope_ = 0;
};

class RowStore {
 public:
  RowStore(DType dtype, int64_t width);
  void operator()(const IndexedRows& to, const void* buffer, int64_t count) const {
    kernel_(to, buffer, count, width_);
  }

 private:
  simd::StoreKernel kernel_;
  int64_t width_;
};

// Where a span's results go, one row each.
struct Sink {
  IndexedRows rows;
  bool wide;                       // Whether it has the type of accumulation.
  Reducer finish = Reducer::kSum;  // For FinishRow.
};

template <class A>
Sink BufferSink(A* data, int64_t width) {
  return {Buffered(data, width), true};
}

// Reduces the rows that a span's edges gather.
class RowReduce {
 public:
  RowReduce(DType dtype, ReduceMode mode, int64_t heads, int64_t depth);

  // These three make a job, to which the caller may add weights. Its rows come from `x` by column,
  // from `w` by edge id (which must be int32 or absent), or from a buffer in the span's order.
  static simd::ReduceJob ByColumn(const Csr& csr, const Span& span, const NDArray& x, Sink sink);
  static simd::ReduceJob ByEdge(const Csr& csr, const Span& span, const NDArray& w, bool in_order,
                                Sink sink);
  static simd::ReduceJob InOrder(const Csr& csr, const Span& span, const IndexedRows& buffer,
                                 Sink sink);

  void operator()(simd::ReduceJob job, const void* weights = nullptr) const;

 private:
  std::vector<simd::ColumnBlock> blocks_;
  int64_t heads_;
};

}  // namespace graphrt::cpu

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CPU_STEPS_H_
