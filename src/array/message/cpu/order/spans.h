// How the CPU shares out a Csr: in spans of about equal cost, which depend on the Csr alone.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CPU_ORDER_SPANS_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CPU_ORDER_SPANS_H_

#include <graphrt/runtime/parallel.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "array/core/cpu/buffer.h"
#include "array/sparse/csr.h"

namespace graphrt::cpu {

// No span has more edges than this, or more rows.
inline constexpr int64_t kMaxSpan = 2 * kChunkEdges;

// Some whole rows, or one chunk of a hub: a row of more than kChunkEdges edges.
struct Span {
  int64_t first_row;
  int64_t rows;
  std::array<int64_t, 2> bounds;   // Its first edge, and the end.
  int64_t chunk = -1;              // Counted over all hubs.
  const int64_t* nodes = nullptr;  // What each row stands for, if the Csr's rows are reordered.

  int64_t first_edge() const { return bounds[0]; }
  int64_t edges() const { return bounds[1] - bounds[0]; }
  bool is_chunk() const { return chunk >= 0; }

  // rows + 1 of them.
  const int64_t* Offsets(const Csr& csr) const {
    return is_chunk() ? bounds.data() : Data<int64_t>(csr.offsets) + first_row;
  }
};

struct Hub {
  int64_t row;
  int64_t first_chunk;
  int64_t chunks;
  int64_t edges;
};

struct SpanPlan {
  std::vector<Span> spans;
  std::vector<Hub> hubs;
  int64_t chunks = 0;
  int64_t most_edges = 0;  // In any span.
  int64_t most_rows = 0;
  int64_t spread = 0;  // As in GraphShape.
  NDArray nodes;       // As in Span, for all the rows; or null.
};

// Built on first use, and kept with the Csr.
const SpanPlan& PlanOf(const Csr& csr);

// For a new Csr whose row i stands for nodes[i], which are int64.
void PlanReordered(const Csr& csr, const NDArray& nodes);

// 0, 1, 2 and so on, for one span.
template <class Index>
const Index* Iota() {
  static constexpr auto kIota = [] {
    std::array<Index, kMaxSpan> iota{};
    for (size_t i = 0; i < iota.size(); ++i) iota[i] = static_cast<Index>(i);
    return iota;
  }();
  return kIota.data();
}

// The ids of `count` edges, from position `first` in the canonical order.
void CopyEdgeIds(const Csr& csr, int64_t first, int64_t count, int64_t* to);

// The ids that go with each edge of a span. Each call fills a buffer that its next call reuses.
class SpanIds {
 public:
  explicit SpanIds(const Csr& csr) : csr_(csr), most_(PlanOf(csr).most_edges), ids_(4, most_) {}

  const int64_t* RowIds(const Span& span) const;  // Counted from the span's first.
  const int64_t* Nodes(const Span& span, const int64_t* row_ids) const;  // If it has `nodes`.
  const int64_t* Columns(const Span& span) const;
  const int64_t* Edges(const Span& span) const;

 private:
  const Csr& csr_;
  int64_t most_;
  Buffer<int64_t> ids_;
};

inline constexpr int64_t kWorkPerTask = 1 << 18;

// Reordered rows share their sources, so a thread takes several clusters: a few milliseconds.
inline constexpr int64_t kWorkPerReorderedTask = 1 << 25;

// Calls body(scratch, item) for each item of [0, count), in parallel. Each worker makes its own
// scratch. An item costs about `work` units.
template <class Make, class Body>
void ForEachWithScratch(int64_t count, int64_t work, const Make& make, const Body& body,
                        int64_t work_per_task = kWorkPerTask) {
  work = std::clamp<int64_t>(work, 1, work_per_task);
  const int workers = WorkersFor(std::min(count, work_per_task) * work);
  const int64_t step = std::clamp<int64_t>(count / (int64_t{8} * workers), 1, work_per_task / work);
  std::vector<std::optional<decltype(make())>> scratch(workers);
  ParallelFor((count + step - 1) / step, workers, [&](int64_t task, int worker) {
    auto& own = scratch[worker];
    if (!own) own.emplace(make());
    for (int64_t item = task * step; item < std::min(count, (task + 1) * step); ++item)
      body(*own, item);
  });
}

// The same over spans, an edge or a row costing about `width` units.
template <class Make, class Body>
void ForEachSpan(const Csr& csr, int64_t width, const Make& make, const Body& body) {
  const std::vector<Span>& spans = PlanOf(csr).spans;
  const auto count = static_cast<int64_t>(spans.size());
  const int64_t size = (csr.num_edges + csr.num_rows()) / std::max<int64_t>(count, 1);
  ForEachWithScratch(
      count, size * std::clamp<int64_t>(width, 4, 1 << 20), make,
      [&](auto& scratch, int64_t i) { body(scratch, spans[i]); },
      PlanOf(csr).nodes ? kWorkPerReorderedTask : kWorkPerTask);
}

// Calls body(hub) for each hub, in parallel.
template <class Body>
void ForEachHub(const Csr& csr, int64_t width, const Body& body) {
  const SpanPlan& plan = PlanOf(csr);
  const auto count = static_cast<int64_t>(plan.hubs.size());
  if (count == 0) return;
  ParallelRanges(count, plan.chunks / count * width, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) body(plan.hubs[i]);
  });
}

}  // namespace graphrt::cpu

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CPU_ORDER_SPANS_H_
