// Adding, dropping and reordering edges, among the same nodes.
#include "graph/derived.h"

namespace graphrt {
namespace {

// A Target whose error does not offer "edge".
struct NodeTarget {
  Target end;
};

}  // namespace

template <>
struct ValueTraits<NodeTarget> {
  static NodeTarget Unpack(const Value& value) {
    return {UnpackEnum<Target>(value, {"src", "dst"})};
  }
};

Derived SortEdges(const Graph& graph, Target by) {
  const Csr& csr = EdgesOf(graph).GroupedBy(NodeEnd(Checker("sort_edges"), "by", by));
  const NDArray rows = RowOfEach(csr.offsets, csr.num_edges, kInt32);
  const Adjacency sorted({csr.indices, rows}, csr.num_cols, csr.num_rows());
  sorted.Adopt(Target::kDst, {csr.num_cols, csr.num_edges, csr.offsets, csr.indices});
  return {
      GraphObject::Make(by == Target::kDst ? sorted : sorted.Reversed(), IsStatedBipartite(graph)),
      array::EdgeIdsInOrder(csr)};
}

Derived Coalesce(const Graph& graph, NDArray* inverse) {
  const Csr& csr = EdgesOf(graph).GroupedBy(Target::kDst);
  const array::Merged merged = array::Merge(csr);
  if (inverse) {
    const NDArray runs = RowOfEach(merged.offsets, csr.num_edges, kInt64);
    *inverse = csr.edge_ids ? EmptyLike(runs) : runs;
    if (csr.edge_ids) array::Put(*inverse, csr.edge_ids, runs);
  }
  return Derive(merged.first, graph);
}

Derived ToUndirected(const Graph& graph) {
  const int64_t nodes = SquareSize(Checker("to_undirected"), graph);
  const Coo& coo = EdgesOf(graph).coo();
  const Csr both = BuildCsr(Concat({coo.dst, coo.src}), Concat({coo.src, coo.dst}), nodes, nodes);
  array::Entries first = array::Merge(both).first;
  if (both.num_edges > 0)
    first.edge_ids = Binary(BinaryOp::kMod, first.edge_ids, Scalar(graph.num_edges()));
  return Derive(first, graph);
}

Derived AddSelfLoops(const Graph& graph) {
  const int64_t nodes = SquareSize(Checker("add_self_loops"), graph);
  const Coo& coo = EdgesOf(graph).coo();
  const NDArray loops = Arange(0, nodes, 1, kInt32, graph.device());
  const NDArray ids = Arange(0, graph.num_edges() + nodes, 1, kInt64, graph.device());
  Fill(Narrow(ids, 0, graph.num_edges(), nodes), int64_t{-1});
  return Derive({Concat({coo.dst, loops}), Concat({coo.src, loops}), ids}, graph);
}

Derived RemoveSelfLoops(const Graph& graph) {
  SquareSize(Checker("remove_self_loops"), graph);
  const Coo& coo = EdgesOf(graph).coo();
  return KeepEdges(graph, Nonzero(Binary(BinaryOp::kNe, coo.src, coo.dst)));
}

Derived RemoveEdges(const Graph& graph, const NDArray& edge_ids) {
  const NDArray removed = EdgeIds(Checker("remove_edges"), "edge_ids", edge_ids, graph);
  const NDArray kept = Full({graph.num_edges()}, true, kBool, graph.device());
  array::Clear(kept, removed);
  return KeepEdges(graph, Nonzero(kept));
}

Derived EdgeSubgraph(const Graph& graph, const NDArray& edge_ids) {
  return KeepEdges(graph, EdgeIds(Checker("edge_subgraph"), "edge_ids", edge_ids, graph));
}

GRT_REGISTER("graph.sort_edges(g, by)",
             [](const Graph& g, NodeTarget by) { return SortEdges(g, by.end); });
GRT_REGISTER("graph.coalesce(g, return_inverse)", [](const Graph& g, bool return_inverse) {
  NDArray inverse;
  const Derived merged = Coalesce(g, return_inverse ? &inverse : nullptr);
  return inverse ? Value::List({merged.graph, merged.edge_ids, inverse}) : Value(merged);
});
GRT_REGISTER("graph.to_undirected(g)", ToUndirected);
GRT_REGISTER("graph.add_self_loops(g)", AddSelfLoops);
GRT_REGISTER("graph.remove_self_loops(g)", RemoveSelfLoops);
GRT_REGISTER("graph.remove_edges(g, edge_ids)", RemoveEdges);
GRT_REGISTER("graph.edge_subgraph(g, edge_ids)", EdgeSubgraph);

}  // namespace graphrt
