// Reading a graph's structure.
#include "graph/derived.h"

namespace graphrt {
namespace {

Compressed Compress(const Csr& csr) {
  return {Clone(csr.offsets), Cast(csr.indices, kInt64), array::EdgeIdsInOrder(csr)};
}

Coo Pairs(const Checker& check, const Graph& graph, const NDArray& src, const NDArray& dst) {
  Coo pairs{NodeIds(check, "src", src, graph, Target::kSrc),
            NodeIds(check, "dst", dst, graph, Target::kDst)};
  if (pairs.src.size() == pairs.dst.size()) return pairs;
  check.Fail(ErrorKind::kValue, "src and dst must have one length, got ", pairs.src.size(), " and ",
             pairs.dst.size());
}

NDArray FindFirst(const Checker& check, const Graph& graph, const NDArray& src,
                  const NDArray& dst) {
  const Coo pairs = Pairs(check, graph, src, dst);
  return array::FindFirst(EdgesOf(graph).GroupedBy(Target::kDst), pairs.dst, pairs.src);
}

Value Pack(const Compressed& form) {
  return Value::List({form.indptr, form.indices, form.edge_ids});
}

}  // namespace

Compressed ToCsr(const Graph& graph) { return Compress(EdgesOf(graph).GroupedBy(Target::kDst)); }

Compressed ToCsc(const Graph& graph) { return Compress(EdgesOf(graph).GroupedBy(Target::kSrc)); }

std::pair<NDArray, NDArray> FindEdges(const Graph& graph, const NDArray& edge_ids) {
  return KeepEdges(graph, EdgeIds(Checker("find_edges"), "edge_ids", edge_ids, graph))
      .graph.Edges();
}

NDArray EdgeIdsOf(const Graph& graph, const NDArray& src, const NDArray& dst) {
  return FindFirst(Checker("edge_ids"), graph, src, dst);
}

std::pair<NDArray, NDArray> EdgesBetween(const Graph& graph, const NDArray& src,
                                         const NDArray& dst) {
  const Coo pairs = Pairs(Checker("edges_between"), graph, src, dst);
  const array::Found found =
      array::FindAll(EdgesOf(graph).GroupedBy(Target::kDst), pairs.dst, pairs.src);
  return {found.edge_ids, found.offsets};
}

NDArray IncidentEdges(const Graph& graph, const NDArray& nodes, Target end) {
  const Checker check(end == Target::kSrc ? "out_edges" : "in_edges");
  const NDArray rows = NodeIds(check, "nodes", nodes, graph, NodeEnd(check, "end", end));
  return array::SliceRows(EdgesOf(graph).GroupedBy(end), rows).edge_ids;
}

GRT_REGISTER("graph.to_csr(g)", [](const Graph& g) { return Pack(ToCsr(g)); });
GRT_REGISTER("graph.to_csc(g)", [](const Graph& g) { return Pack(ToCsc(g)); });
GRT_REGISTER("graph.find_edges(g, edge_ids)", FindEdges);
GRT_REGISTER("graph.edge_ids(g, src, dst)", EdgeIdsOf);
GRT_REGISTER("graph.has_edges(g, src, dst)", [](const Graph& g, const NDArray& src,
                                                const NDArray& dst) {
  return Binary(BinaryOp::kGe, FindFirst(Checker("has_edges"), g, src, dst), Scalar(int64_t{0}));
});
GRT_REGISTER("graph.edges_between(g, src, dst)", EdgesBetween);
GRT_REGISTER("graph.in_edges(g, nodes)", [](const Graph& g, const NDArray& nodes) {
  return IncidentEdges(g, nodes, Target::kDst);
});
GRT_REGISTER("graph.out_edges(g, nodes)", [](const Graph& g, const NDArray& nodes) {
  return IncidentEdges(g, nodes, Target::kSrc);
});

}  // namespace graphrt
