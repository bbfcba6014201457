// The SIMD kernels, each chosen once for a call and then applied span by span.
#ifndef GRAPHRT_SRC_ARRAY_CPU_STEPS_H_
#define GRAPHRT_SRC_ARRAY_CPU_STEPS_H_

#include <array>
#include <cstdint>
#include <vector>

#include "array/cpu/simd/edgewise.h"
#include "array/cpu/simd/reduce.h"
#include "array/cpu/spans.h"
#include "array/features.h"

namespace graphrt::cpu {

using simd::ReduceMode;
using simd::Rows;

inline ReduceMode ModeOf(Reducer reduce) {
  if (reduce == Reducer::kMax) return ReduceMode::kMax;
  return reduce == Reducer::kMin ? ReduceMode::kMin : ReduceMode::kSum;
}

// Rows of an array that `index` picks from all over it.
Rows Scattered(const NDArray& a, const int64_t* index);

// Rows first + index[i] of an array, which are read in order.
Rows Nearby(const NDArray& a, int64_t first, const int64_t* index = Iota<int64_t>());

// The same, where the index repeats each row for several edges.
inline Rows Grouped(const NDArray& a, int64_t first, const int64_t* index) {
  Rows rows = Nearby(a, first, index);
  rows.prefetch = Scattered(a, index).prefetch;
  rows.repeats = true;
  return rows;
}

// Rows of a buffer.
template <class A>
Rows Buffered(const A* data, int64_t width, const int64_t* index = Iota<int64_t>()) {
  return {reinterpret_cast<char*>(const_cast<A*>(data)), width * static_cast<int64_t>(sizeof(A)),
          index};
}

// The rows of an edge array that belong to a span. `edges` is from SpanIds.
inline Rows OnEdges(const Csr& csr, const NDArray& a, const int64_t* edges) {
  return csr.edge_ids ? Scattered(a, edges) : Nearby(a, 0, edges);
}

// Where each element of a broadcast row comes from, in either operand; or only each run along the
// innermost axis.
struct Starts {
  Starts(const Broadcast& broadcast, bool whole_runs);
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
  void operator()(void* out, Rows lhs, Rows rhs, int64_t count, int64_t first = 0,
                  int64_t readable = 0) const;

 private:
  Pairwise(simd::PairKernel kernel, Starts starts, int64_t length)
      : kernel_(kernel), starts_(std::move(starts)), length_(length) {}

  simd::PairKernel kernel_;
  Starts starts_;
  int64_t length_;
  const void* attn_ = nullptr;
  double slope_ = 0;
};

class RowStore {
 public:
  RowStore(DType dtype, int64_t width);
  void operator()(const Rows& to, const void* buffer, int64_t count) const {
    kernel_(to, buffer, count, width_);
  }

 private:
  simd::StoreKernel kernel_;
  int64_t width_;
};

// Where a span's results go, one row each.
struct Sink {
  char* data;
  int64_t stride;
  bool wide;  // Whether it has the type of accumulation.
};

template <class A>
Sink BufferSink(A* data, int64_t width) {
  return {reinterpret_cast<char*>(data), width * static_cast<int64_t>(sizeof(A)), true};
}

// Copies consecutive rows of sums into a sink, from its column `first`, and rounds them if it is
// narrow.
class SinkStore {
 public:
  SinkStore(DType dtype, int64_t width)
      : stores_{RowStore(dtype, width), RowStore(AccumulatorOf(dtype), width)},
        sizes_{dtype.size(), AccumulatorOf(dtype).size()} {}

  void operator()(const Sink& sink, const void* sums, int64_t rows, int64_t first = 0) const {
    const size_t kind = sink.wide ? 1 : 0;
    stores_[kind]({sink.data + first * sizes_[kind], sink.stride, Iota<int64_t>()}, sums, rows);
  }

 private:
  std::array<RowStore, 2> stores_;
  std::array<int64_t, 2> sizes_;
};

// Reduces the rows that a span's edges gather.
class RowReduce {
 public:
  RowReduce(DType dtype, ReduceMode mode, int64_t heads, int64_t depth);

  // These three make a job, to which the caller may add weights. Its rows come from `x` by column,
  // from `w` by edge id (which must be int32 or absent), or from a buffer in the span's order.
  static simd::ReduceJob ByColumn(const Csr& csr, const Span& span, const NDArray& x, Sink sink);
  static simd::ReduceJob ByEdge(const Csr& csr, const Span& span, const NDArray& w, bool in_order,
                                Sink sink);
  static simd::ReduceJob InOrder(const Csr& csr, const Span& span, const Rows& buffer, Sink sink);

  void operator()(simd::ReduceJob job, const void* weights = nullptr) const;

 private:
  std::vector<simd::ColumnBlock> blocks_;
  int64_t heads_;
};

// The rows of a result. A hub's chunks go aside, and are combined in order at the end.
class RowResults {
 public:
  // `arg` may be null.
  RowResults(const Csr& csr, const NDArray& out, Reducer reduce = Reducer::kSum, NDArray arg = {});

  Sink For(const Span& span) const;
  int64_t* ArgsFor(const Span& span) const;

  // For a caller that rescales chunks before Finish.
  char* Chunk(int64_t chunk) const { return chunks_.data() + chunk * wide_bytes_; }

  void Finish() const;

 private:
  const Csr& csr_;
  NDArray out_;
  Reducer reduce_;
  NDArray arg_;
  int64_t width_;
  int64_t wide_bytes_;
  Buffer<char> chunks_;
  Buffer<int64_t> chunk_args_;
};

}  // namespace graphrt::cpu

#endif  // GRAPHRT_SRC_ARRAY_CPU_STEPS_H_
