// Graphs side by side, and apart again.
#include <algorithm>

#include "graph/derived.h"

namespace graphrt {
namespace {

// For each edge, the entry of its part in an array with one for each, as int32.
NDArray Spread(const NDArray& of_parts, const NDArray& part_of) {
  return array::Take(Cast(of_parts, kInt32), part_of);
}

// Each edge's `end` within its part.
NDArray LocalEnds(const Checker& check, const NDArray& ends, const NDArray& offsets,
                  const NDArray& part_of) {
  NDArray local = Binary(BinaryOp::kSub, ends, Spread(offsets, part_of));
  const NDArray strays =
      Concat({Nonzero(Binary(BinaryOp::kLt, local, Scalar(int64_t{0}))),
              Nonzero(Binary(BinaryOp::kGe, local, Spread(RowLengths(offsets), part_of)))});
  if (strays.size() == 0) return local;
  check.Fail(ErrorKind::kValue, "edge ", IdRange(strays).first,
             " has an end outside the nodes of its part");
}

}  // namespace

Batched Batch(const std::vector<Graph>& graphs) {
  const Checker check("batch");
  if (graphs.empty()) check.Fail(ErrorKind::kValue, "graphs must not be empty");
  const Device device = graphs.front().device();
  const auto parts = std::ssize(graphs);
  const NDArray table = Zeros({3, parts + 1}, kInt64);
  std::vector<NDArray> src;
  std::vector<NDArray> dst;
  for (int64_t i = 0; i < parts; ++i) {
    const Adjacency& edges = EdgesOf(graphs[i]);
    if (edges.device() != device)
      check.OnDevice(Cat("graphs[", i, "]"), edges.coo().src, "graphs[0]", device);
    for (const Target target : {Target::kSrc, Target::kDst, Target::kEdge}) {
      int64_t* at = Data<int64_t>(table) + static_cast<int>(target) * (parts + 1) + i;
      at[1] = at[0] + edges.count(target);
    }
    src.push_back(edges.coo().src);
    dst.push_back(edges.coo().dst);
  }
  const int64_t num_src =
      NodeCount(check, "the number of sources", array::Total(Select(table, 0, 0)));
  const int64_t num_dst =
      NodeCount(check, "the number of destinations", array::Total(Select(table, 0, 1)));
  const NDArray offsets = table.CopyTo(device);
  const NDArray part_of =
      RowOfEach(Select(offsets, 0, 2), array::Total(Select(table, 0, 2)), kInt64);
  const Coo coo{Binary(BinaryOp::kAdd, Concat(src), Spread(Select(offsets, 0, 0), part_of)),
                Binary(BinaryOp::kAdd, Concat(dst), Spread(Select(offsets, 0, 1), part_of))};
  return {
      GraphObject::Make({coo, num_src, num_dst}, std::ranges::any_of(graphs, IsStatedBipartite)),
      Clone(Select(offsets, 0, 0)), Clone(Select(offsets, 0, 1)), Clone(Select(offsets, 0, 2))};
}

std::vector<Graph> Unbatch(const Batched& batch) {
  const Checker check("unbatch");
  const Adjacency& edges = EdgesOf(batch.graph);
  const auto checked = [&](std::string_view name, const NDArray& offsets, Target target) {
    NDArray own = CheckOffsets(check, name, offsets, edges.count(target),
                               Cat("the number of ", Adjacency::Noun(target), "s"));
    check.OnDevice(name, own, "the graph", edges.device());
    return own;
  };
  const NDArray src_offsets = checked("src_offsets", batch.src_offsets, Target::kSrc);
  const NDArray dst_offsets = checked("dst_offsets", batch.dst_offsets, Target::kDst);
  const NDArray edge_offsets = checked("edge_offsets", batch.edge_offsets, Target::kEdge);
  const int64_t size = edge_offsets.size();
  if (src_offsets.size() != size || dst_offsets.size() != size) {
    check.Fail(ErrorKind::kValue, "the three arrays of offsets must have one length, got ",
               src_offsets.size(), ", ", dst_offsets.size(), " and ", size);
  }
  const NDArray part_of = RowOfEach(edge_offsets, edges.count(Target::kEdge), kInt64);
  const NDArray src = LocalEnds(check, edges.coo().src, src_offsets, part_of);
  const NDArray dst = LocalEnds(check, edges.coo().dst, dst_offsets, part_of);
  const NDArray table = Concat({src_offsets, dst_offsets, edge_offsets}).CopyTo(kCpu);
  std::vector<Graph> graphs;
  for (int64_t i = 0; i + 1 < size; ++i) {
    const int64_t* at = Data<int64_t>(table) + i;
    const auto length = [&](int64_t row) { return at[row * size + 1] - at[row * size]; };
    const Coo coo{Narrow(src, 0, at[2 * size], length(2)), Narrow(dst, 0, at[2 * size], length(2))};
    graphs.push_back(
        GraphObject::Make({coo, length(0), length(1)}, IsStatedBipartite(batch.graph)));
  }
  return graphs;
}

GRT_REGISTER("graph.batch(graphs)", [](const std::vector<Graph>& graphs) {
  const Batched batch = Batch(graphs);
  return Value::List({batch.graph, batch.src_offsets, batch.dst_offsets, batch.edge_offsets});
});
GRT_REGISTER("graph.unbatch(g, src_offsets, dst_offsets, edge_offsets)",
             [](const Graph& g, const NDArray& src, const NDArray& dst, const NDArray& edges) {
               return Unbatch({g, src, dst, edges});
             });

}  // namespace graphrt
