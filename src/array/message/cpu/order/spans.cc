#include "array/message/cpu/order/spans.h"

#include <numeric>

#include "array/message/cpu/order/plans.h"

namespace graphrt::cpu {
namespace {

// The median over the first rows of some spans. A hub or a very short row counts as scattered.
int64_t SpreadOf(const Csr& csr, const std::vector<Span>& spans) {
  constexpr int64_t kSamples = 64;
  if (!csr.indices || std::ssize(spans) < kSamples) return csr.num_cols;
  const int32_t* indices = Data<int32_t>(csr.indices);
  std::array<int64_t, kSamples> spreads{};
  for (int64_t i = 0; i < kSamples; ++i) {
    const Span& span = spans[i * std::ssize(spans) / kSamples];
    const int64_t* row = span.Offsets(csr);
    const int64_t quarter = (row[1] - row[0]) / 4;
    spreads[i] = quarter == 0 || span.is_chunk()
                     ? csr.num_cols
                     : indices[row[1] - 1 - quarter] - indices[row[0] + quarter];
  }
  std::ranges::nth_element(spreads, spreads.begin() + kSamples / 2 - 1);
  return spreads[kSamples / 2 - 1];
}

SpanPlan MakePlan(const Csr& csr) {
  const int64_t* offsets = Data<int64_t>(csr.offsets);
  const int64_t rows = csr.num_rows();
  const auto length = [&](int64_t row) { return offsets[row + 1] - offsets[row]; };
  SpanPlan plan;
  for (int64_t row = 0; row < rows;) {
    const int64_t first = row;
    if (length(row) > kChunkEdges) {
      plan.hubs.push_back({row, plan.chunks, (length(row) - 1) / kChunkEdges + 1, length(row)});
      for (int64_t edge = offsets[row]; edge < offsets[row + 1]; edge += kChunkEdges) {
        plan.spans.push_back(
            {row, 1, {edge, std::min(edge + kChunkEdges, offsets[row + 1])}, plan.chunks++});
      }
      ++row;
      continue;
    }
    // A row costs about as much as an edge, since its result has to be stored.
    while (row < rows && length(row) <= kChunkEdges &&
           offsets[row] - offsets[first] + row - first < kChunkEdges)
      ++row;
    plan.spans.push_back({first, row - first, {offsets[first], offsets[row]}});
  }
  for (const Span& span : plan.spans) {
    plan.most_edges = std::max(plan.most_edges, span.edges());
    plan.most_rows = std::max(plan.most_rows, span.rows);
  }
  plan.spread = SpreadOf(csr, plan.spans);
  return plan;
}

}  // namespace

const SpanPlan& PlanOf(const Csr& csr) {
  return csr.cache->Get<Plans>().spans.Get([&] { return MakePlan(csr); });
}

void PlanReordered(const Csr& csr, const NDArray& nodes) {
  csr.cache->Get<Plans>().spans.Get([&] {
    SpanPlan plan = MakePlan(csr);
    plan.nodes = nodes;
    for (Span& span : plan.spans) span.nodes = Data<int64_t>(nodes) + span.first_row;
    return plan;
  });
}

const int64_t* SpanIds::RowIds(const Span& span) const {
  int64_t* rows = ids_.data();
  const int64_t* offsets = span.Offsets(csr_);
  const int64_t edges = span.edges();
  // Marking where rows start and summing the marks has no branch that depends on a row's length.
  std::fill_n(rows, edges, 0);
  for (int64_t row = 1; row < span.rows && offsets[row] < span.bounds[1]; ++row)
    ++rows[offsets[row] - offsets[0]];
  std::partial_sum(rows, rows + edges, rows);
  return rows;
}

const int64_t* SpanIds::Nodes(const Span& span, const int64_t* row_ids) const {
  if (!span.nodes) return nullptr;
  int64_t* nodes = ids_.data() + 3 * most_;
  for (int64_t i = 0, edges = span.edges(); i < edges; ++i) nodes[i] = span.nodes[row_ids[i]];
  return nodes;
}

const int64_t* SpanIds::Columns(const Span& span) const {
  int64_t* columns = ids_.data() + most_;
  std::copy_n(Data<int32_t>(csr_.indices) + span.first_edge(), span.edges(), columns);
  return columns;
}

const int64_t* SpanIds::Edges(const Span& span) const {
  int64_t* edges = ids_.data() + 2 * most_;
  CopyEdgeIds(csr_, span.first_edge(), span.edges(), edges);
  return edges;
}

void CopyEdgeIds(const Csr& csr, int64_t first, int64_t count, int64_t* to) {
  if (!csr.edge_ids) {
    std::iota(to, to + count, first);
  } else if (csr.edge_ids.dtype() == kInt32) {
    std::copy_n(Data<int32_t>(csr.edge_ids) + first, count, to);
  } else {
    std::copy_n(Data<int64_t>(csr.edge_ids) + first, count, to);
  }
}

}  // namespace graphrt::cpu
