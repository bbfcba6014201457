#include "interop/padded_edges.h"

#include <graphrt/array/dense.h>
#include <graphrt/array/ids.h>
#include <graphrt/runtime/registry.h>

#include <utility>
#include <vector>

#include "array/core/packed_types.h"
#include "array/dense/take.h"
#include "graph/graph_object.h"

namespace graphrt {
namespace {

constexpr Checker kCheck("Edges");

// The array, and then zeros.
NDArray Lengthened(const NDArray& rows, int64_t count, DType dtype) {
  if (rows.shape(0) == count && rows.dtype() == dtype) return rows;
  Shape shape = ToShape(rows.shape());
  shape[0] = count;
  NDArray all = NDArray::Empty(shape, dtype, rows.device());
  Copy(Narrow(all, 0, 0, rows.shape(0)), rows);
  Zero(Narrow(all, 0, rows.shape(0), count - rows.shape(0)));
  return all;
}

NDArray CheckedEnd(std::string_view name, const NDArray& given, int64_t count) {
  NDArray ids = CheckIds(kCheck, name, given);
  const auto [least, greatest] = IdRange(ids);
  if (least < -1 || greatest >= NodeCount(kCheck, "num_nodes", count)) {
    kCheck.Fail(ErrorKind::kIndex, name, " holds ", least < -1 ? least : greatest,
                ", which is neither -1, for padding, nor one of ", count, " nodes");
  }
  return ids;
}

// Four int32 arrays. The first has the number of real edges, and the place after the last of them.
// The others are as long as the list, and begin with those edges' sources, destinations and places.
std::vector<NDArray> Compact(const NDArray& given_src, const NDArray& given_dst, int64_t num_src,
                             int64_t num_dst) {
  const NDArray src = CheckedEnd("src", given_src, num_src);
  const NDArray dst = CheckedEnd("dst", given_dst, num_dst);
  kCheck.OnDevice("dst", dst, "src", src.device());
  const int64_t count = src.size();
  if (dst.size() != count || count > INT32_MAX) {
    kCheck.Fail(ErrorKind::kValue, "src and dst must have one length, below 2^31, got ", count,
                " and ", dst.size());
  }
  const auto is_node = [](const NDArray& ids) {
    return Binary(BinaryOp::kGe, ids, Scalar(int64_t{0}));
  };
  const NDArray places = Nonzero(Binary(BinaryOp::kMul, is_node(src), is_node(dst)));
  const NDArray sizes = NDArray::Empty({2}, kInt32);
  Data<int32_t>(sizes)[0] = static_cast<int32_t>(places.size());
  Data<int32_t>(sizes)[1] = static_cast<int32_t>(IdRange(places).second + 1);
  return {sizes.CopyTo(src.device()), Lengthened(array::Take(src, places), count, kInt32),
          Lengthened(array::Take(dst, places), count, kInt32), Lengthened(places, count, kInt32)};
}

NDArray NextArray(Args& arrays, int64_t length) {
  if (arrays.empty()) kCheck.Fail(ErrorKind::kType, "an array is missing");
  NDArray next = std::exchange(arrays, arrays.subspan(1)).front().As<NDArray>();
  if (next.dtype() != kInt32 || next.ndim() != 1 || (length >= 0 && next.size() != length))
    kCheck.Fail(ErrorKind::kValue, "an array is not as xla.compact or xla.group made it");
  return Contiguous(next);
}

// `ids` has any shape, and -1 stays.
NDArray LookedUp(const NDArray& table, const NDArray& ids) {
  const NDArray shifted = Binary(BinaryOp::kAdd, Reshape(ids, {ids.size()}), Scalar(int64_t{1}));
  const NDArray none = Full({1}, int64_t{-1}, table.dtype(), table.device());
  return Reshape(Gather(Concat({none, table}), shifted), ToShape(ids.shape()));
}

}  // namespace

PaddedEdges::PaddedEdges(const Layout& layout, Args& arrays) : graph_(Read(layout, arrays)) {}

Graph PaddedEdges::Read(const Layout& layout, Args& arrays) {
  const NDArray sizes = NextArray(arrays, 2).CopyTo(kCpu);
  const int64_t count = Data<int32_t>(sizes)[0];
  const NDArray src = NextArray(arrays, -1);
  padded_count_ = src.size();
  const auto next_real = [&] { return Narrow(NextArray(arrays, padded_count_), 0, 0, count); };
  const Adjacency edges({Narrow(src, 0, 0, count), next_real()}, layout.num_src, layout.num_dst);
  if (NDArray places = next_real(); Data<int32_t>(sizes)[1] != count) places_ = std::move(places);
  for (const Target end : {Target::kSrc, Target::kDst}) {
    if (!(end == Target::kSrc ? layout.by_src : layout.by_dst)) continue;
    edges.Adopt(end, {.num_cols = edges.count(Adjacency::Other(end)),
                      .num_edges = count,
                      .offsets = Cast(NextArray(arrays, edges.count(end) + 1), kInt64),
                      .indices = next_real(),
                      .edge_ids = next_real()});
  }
  return GraphObject::Make(edges);
}

NDArray PaddedEdges::RealRows(const NDArray& padded) const {
  if (padded.ndim() == 0 || padded.shape(0) != padded_count_)
    kCheck.Fail(ErrorKind::kValue, "an array must have ", padded_count_,
                " rows, one for each edge");
  return places_ ? array::Take(padded, places_) : Narrow(padded, 0, 0, graph_.num_edges());
}

NDArray PaddedEdges::PaddedRows(const NDArray& real) const {
  if (!places_) return Lengthened(real, padded_count_, real.dtype());
  NDArray all = Lengthened(Narrow(real, 0, 0, 0), padded_count_, real.dtype());
  array::Put(all, places_, Contiguous(real));
  return all;
}

NDArray PaddedEdges::RealIds(const NDArray& padded) const {
  if (!places_) return padded;
  return LookedUp(PaddedRows(Arange(0, places_.size(), 1, kInt32, places_.device())), padded);
}

NDArray PaddedEdges::PaddedIds(const NDArray& real) const {
  return places_ ? LookedUp(places_, real) : real;
}

GRT_REGISTER("xla.compact(src, dst, num_src, num_dst)", Compact);

// The offsets of each destination's edges, and then `length` sources and edge ids.
GRT_REGISTER("xla.group(g, length)", [](const Graph& g, int64_t length) {
  if (length < g.num_edges() || length > INT32_MAX)
    kCheck.Fail(ErrorKind::kValue, "length must be from the number of edges to 2^31 - 1");
  const Csr& csr = EdgesOf(g).GroupedBy(Target::kDst);
  const NDArray ids = csr.edge_ids ? csr.edge_ids : Arange(0, csr.num_edges, 1, kInt32, g.device());
  return std::vector{Cast(csr.offsets, kInt32), Lengthened(csr.indices, length, kInt32),
                     Lengthened(ids, length, kInt32)};
});

}  // namespace graphrt
