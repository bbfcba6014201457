#include "array/message/cpu/steps.h"

namespace graphrt::cpu {

IndexedRows Scattered(const NDArray& a, const int64_t* index) {
  // Past this the processor sees a stream, and fetches ahead by itself.
  constexpr int64_t kMostPrefetch = 1024;
  return {Data<char>(a), RowStrideBytes(a), index,
          std::min(RowWidth(a) * a.dtype().size(), kMostPrefetch)};
}

IndexedRows Sequential(const NDArray& a, int64_t first, const int64_t* index) {
  if (a.size() == 0) return {Data<char>(a), 0, index};
  return {Data<char>(a) + first * RowStrideBytes(a), RowStrideBytes(a), index};
}

OperandOffsets::OperandOffsets(const Broadcast& broadcast, bool whole_runs) : lhs{0}, rhs{0} {
  for (size_t axis = broadcast.axes.size() - (whole_runs ? 1 : 0); axis-- > 0;) {
    const auto [extent, lhs_stride, rhs_stride] = broadcast.axes[axis];
    const size_t inner = lhs.size();
    for (int64_t i = 1; i < extent; ++i) {
      for (size_t j = 0; j < inner; ++j) {
        lhs.push_back(lhs[j] + i * lhs_stride);
        rhs.push_back(rhs[j] + i * rhs_stride);
      }
    }
  }
}

Pairwise Pairwise::Combine(DType dtype, MessageOp op, const Broadcast& broadcast) {
  const Broadcast::Axis inner = broadcast.axes.back();
  const auto kernel = DispatchIsa([&](auto isa) {
    return simd::SelectCombine<isa()>(dtype, op, inner.lhs == 0, inner.rhs == 0, inner.extent);
  });
  return {kernel, OperandOffsets(broadcast, true), inner.extent};
}

Pairwise Pairwise::Dot(DType dtype, const Broadcast& broadcast, int64_t depth, const NDArray& attn,
                       double slope) {
  const auto kernel = DispatchIsa([&](auto isa) {
    return simd::SelectDot<isa()>(dtype, static_cast<bool>(attn), depth, broadcast.width);
  });
  Pairwise dot(kernel, OperandOffsets(broadcast, false), depth);
  dot.attn_ = Data<void>(attn);
  dot.slope_ = slope;
  return dot;
}

void Pairwise::operator()(void* out, IndexedRows lhs, IndexedRows rhs, int64_t count, int64_t first,
                          int64_t readable) const {
  if (count == 0) return;
  lhs.index += first;
  if (rhs.index) rhs.index += first;
  kernel_({lhs, rhs, count, std::max(count, readable - first), std::ssize(starts_.lhs),
           starts_.lhs.data(), starts_.rhs.data(), length_, out, attn_, slope_});
}

RowStore::RowStore(DType dtype, int64_t width)
    : kernel_(DispatchIsa([&](auto isa) { return simd::SelectStore<isa()>(dtype, width); })),
      width_(width) {}

RowReduce::RowReduce(DType dtype, ReduceMode mode, int64_t heads, int64_t depth) : heads_(heads) {
  if (mode == ReduceMode::kPerHead && heads == 1) mode = ReduceMode::kWeighted;
  for (int64_t i = 0, count = depth > 0 ? 1 : 0; i < count; ++i) {
    count = DispatchIsa([&](auto isa) {
      return simd::PlanReduce<isa()>(dtype, mode, heads, depth, i, blocks_.emplace_back());
    });
  }
}

simd::ReduceJob RowReduce::InOrder(const Csr& csr, const Span& span, const IndexedRows& buffer,
                                   Sink sink) {
  return {.offsets = span.Offsets(csr),
          .rows = span.rows,
          .indices = Iota<int32_t>(),
          .readable = span.edges(),
          .x = buffer.base,
          .x_stride = buffer.stride,
          .out = sink.rows,
          .wide_out = sink.wide,
          .finish = sink.finish};
}

simd::ReduceJob RowReduce::ByColumn(const Csr& csr, const Span& span, const NDArray& x, Sink sink) {
  simd::ReduceJob job = InOrder(csr, span, Sequential(x, 0), sink);
  constexpr int64_t kSmallestL2Bytes = 256 << 10;
  job.cached = x.shape(0) * std::abs(job.x_stride) <= kSmallestL2Bytes;
  job.indices = Data<int32_t>(csr.indices) + span.first_edge();
  job.readable = csr.num_edges - span.first_edge();
  return job;
}

simd::ReduceJob RowReduce::ByEdge(const Csr& csr, const Span& span, const NDArray& w, bool in_order,
                                  Sink sink) {
  if (in_order)
    return InOrder(csr, span, Sequential(w, span.edges() > 0 ? span.first_edge() : 0), sink);
  simd::ReduceJob job = InOrder(csr, span, Sequential(w, 0), sink);
  job.indices = Data<int32_t>(csr.edge_ids) + span.first_edge();
  job.readable = csr.num_edges - span.first_edge();
  return job;
}

void RowReduce::operator()(simd::ReduceJob job, const void* weights) const {
  job.weights = weights;
  job.heads = heads_;
  for (const simd::ColumnBlock& block : blocks_) block.kernel(job, block);
}

}  // namespace graphrt::cpu
