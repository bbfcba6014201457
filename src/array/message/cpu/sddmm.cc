#include "array/message/sddmm.h"

#include <algorithm>

#include "array/message/cpu/order/passes.h"
#include "array/message/cpu/order/plans.h"
#include "array/message/cpu/steps.h"

namespace graphrt::cpu {
namespace {

Pairwise MessageOf(const kernel::Sddmm& args) {
  const DType dtype = args.out.dtype();
  return args.op == MessageOp::kDot ? Pairwise::Dot(dtype, args.broadcast, args.depth)
                                    : Pairwise::Combine(dtype, args.op, args.broadcast);
}

void ByDestination(const Csr& csr, const NDArray& lhs, const NDArray& rhs,
                   const kernel::Sddmm& args) {
  const DType dtype = args.out.dtype();
  const int64_t width = args.broadcast.width;
  const Pairwise message = MessageOf(args);
  const RowStore store(dtype, width);
  ForEachSpan(
      csr, width * args.depth,
      [&] {
        return std::pair(SpanIds(csr),
                         Buffer<char>(PlanOf(csr).most_edges, width * AccumulatorOf(dtype).size()));
      },
      [&](const auto& scratch, const Span& span) {
        const auto& [ids, buffer] = scratch;
        const auto rows_of = [&, &own = ids](const NDArray& a, Target on) {
          if (on == Target::kSrc) return Scattered(a, own.Columns(span));
          const int64_t* rows = own.RowIds(span);
          return OnRows(span, a, rows, own.Nodes(span, rows));
        };
        message(buffer.data(), rows_of(lhs, args.lhs_on), rows_of(rhs, args.rhs_on), span.edges());
        store(OnEdges(csr, args.out, ids.Edges(span)), buffer.data(), span.edges());
      });
}

void ByTile(const Tiles& tiles, const kernel::Sddmm& args) {
  const Csr& csr = *args.by_dst;
  const int64_t width = args.broadcast.width;
  const Pairwise message = MessageOf(args);
  const RowStore store(args.out.dtype(), width);
  ForEachWithScratch(
      std::ssize(tiles.bands), csr.num_edges,
      [&] {
        return std::pair(Buffer<int64_t>(3, kMaxSpan),
                         Buffer<char>(kMaxSpan, width * AccumulatorOf(args.out.dtype()).size()));
      },
      [&](const auto& scratch, int64_t item) {
        const Band& band = tiles.bands[item];
        int64_t* src = scratch.first.data();
        int64_t* dst = src + kMaxSpan;
        int64_t* edges = dst + kMaxSpan;
        int64_t count = 0;
        for (const simd::Segment& segment : band.UsedSegments()) {
          const int64_t first = band.first_edge() + segment.start;
          std::copy_n(Data<int32_t>(csr.indices) + first, segment.length, src + count);
          std::fill_n(dst + count, segment.length, band.rows[segment.row]);
          CopyEdgeIds(csr, first, segment.length, edges + count);
          count += segment.length;
          if (count < kChunkEdges && &segment != &band.UsedSegments().back()) continue;
          const auto rows_of = [&](const NDArray& a, Target on) {
            return on == Target::kSrc ? Scattered(a, src) : Grouped(a, 0, dst);
          };
          message(scratch.second.data(), rows_of(args.lhs, args.lhs_on),
                  rows_of(args.rhs, args.rhs_on), count);
          store(Scattered(args.out, edges), scratch.second.data(), std::exchange(count, 0));
        }
      });
}

void InPasses(const Passes& passes, const kernel::Sddmm& args) {
  constexpr int64_t kMostIds = kMaxSpan + Visits::kStep;
  const int64_t width = args.broadcast.width;
  const Pairwise message = MessageOf(args);
  const RowStore store(args.out.dtype(), width);
  passes.ForEach(
      [&] {
        return std::pair(Buffer<int64_t>(2, kMostIds),
                         Buffer<char>(kMaxSpan, width * AccumulatorOf(args.out.dtype()).size()));
      },
      [&](const auto& scratch, const Visits& visits) {
        int64_t* const ids = scratch.first.data();
        std::copy_n(visits.columns.data(), visits.edges(), ids);
        const int64_t* dst = visits.RowOfEach(ids + kMostIds);
        const auto rows_of = [&](const NDArray& a, Target on) {
          return on == Target::kSrc ? Scattered(a, ids) : Grouped(a, 0, dst);
        };
        message(scratch.second.data(), rows_of(args.lhs, args.lhs_on),
                rows_of(args.rhs, args.rhs_on), visits.edges());
        store(Scattered(args.out, visits.EdgeIds(*args.by_dst, ids)), scratch.second.data(),
              visits.edges());
      });
}

void InEdgeOrder(const kernel::Sddmm& args) {
  constexpr int64_t kBatchElements = 1 << 15;  // Rounded from a buffer that stays in L2.
  const DType dtype = args.out.dtype();
  const bool direct = dtype == AccumulatorOf(dtype);
  const int64_t width = args.broadcast.width;
  const int64_t edges = args.out.shape(0);
  const int64_t batch =
      std::clamp<int64_t>(direct ? kMaxSpan : kBatchElements / width, 1, std::min(edges, kMaxSpan));
  const Pairwise message = MessageOf(args);
  const RowStore store(dtype, width);
  ForEachWithScratch(
      (edges + batch - 1) / batch, batch * std::clamp<int64_t>(width * args.depth, 4, 1 << 20),
      [&] {
        return std::pair(Buffer<int64_t>(2, batch), Buffer<float>(direct ? 0 : batch, width));
      },
      [&](const auto& scratch, int64_t item) {
        const int64_t first = item * batch;
        const int64_t count = std::min(batch, edges - first);
        const auto rows_of = [&](const NDArray& a, Target on, int64_t* ids) {
          if (!a) return IndexedRows();
          if (on == Target::kEdge) return Sequential(a, first);
          std::copy_n(Data<int32_t>(on == Target::kSrc ? args.coo.src : args.coo.dst) + first,
                      count, ids);
          return Scattered(a, ids);
        };
        const IndexedRows out = Sequential(args.out, first);
        message(direct ? static_cast<void*>(out.base) : scratch.second.data(),
                rows_of(args.lhs, args.lhs_on, scratch.first.data()),
                rows_of(args.rhs, args.rhs_on, scratch.first.data() + batch), count);
        if (!direct) store(out, scratch.second.data(), count);
      });
}

}  // namespace

template <>
void Run(const kernel::Sddmm& args) {
  if (!args.by_dst) return InEdgeOrder(args);
  const bool lhs_on_src = args.lhs_on == Target::kSrc;
  const NDArray& src = lhs_on_src ? args.lhs : args.rhs;
  const NDArray& dst = lhs_on_src ? args.rhs : args.lhs;
  const int64_t size = src.dtype().size();
  const Route route(*args.by_dst,
                    {MessageKind::kDot, {}, RowWidth(src) * size, RowWidth(dst) * size}, src);
  if (route.strategy == Strategy::kRowTiles) return ByTile(TilesOf(*args.by_dst), args);
  if (route.strategy == Strategy::kPasses)
    return InPasses({*args.by_dst, route.pass_columns}, args);
  const NDArray gathered = route.ByColumn(src);
  ByDestination(route.csr(), lhs_on_src ? gathered : dst, lhs_on_src ? dst : gathered, args);
}

}  // namespace graphrt::cpu
