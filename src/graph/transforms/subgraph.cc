// Choosing and renumbering nodes.
#include "graph/derived.h"

namespace graphrt {

template <>
struct ValueTraits<Direction> {
  static Direction Unpack(const Value& value) {
    return UnpackEnum<Direction>(value, {"in", "out", "both"});
  }
};

namespace {

// The edges into some distinct destinations, from every source.
Derived IntoNodes(const Checker& check, const Graph& graph, std::string_view name,
                  const NDArray& rows) {
  array::CheckDistinct(check, name, rows, graph.num_dst());
  return Derive(array::SliceRows(EdgesOf(graph).GroupedBy(Target::kDst), rows), graph.num_src(),
                rows.size());
}

Derived Among(const Checker& check, const Graph& graph, std::string_view name, const NDArray& cols,
              const NDArray& rows) {
  return Derive(array::Slice(check, EdgesOf(graph).GroupedBy(Target::kDst), rows, name, cols),
                cols.size(), rows.size());
}

Graph Mapped(const Graph& graph, const NDArray& mapping, int64_t nodes) {
  const Coo& coo = EdgesOf(graph).coo();
  return GraphObject::Make(
      {{array::Take(mapping, coo.src), array::Take(mapping, coo.dst)}, nodes, nodes});
}

// Node i is the old nodes[i]. Those are distinct, and include every node that has an edge.
Graph Renumbered(const Graph& graph, const NDArray& nodes) {
  const NDArray mapping = NewEmpty(nodes, {graph.num_src()}, kInt32);
  array::Put(mapping, nodes, Arange(0, nodes.size(), 1, kInt32, graph.device()));
  return Mapped(graph, mapping, nodes.size());
}

void CheckOnePerNode(const Checker& check, std::string_view name, const NDArray& ids,
                     int64_t nodes) {
  if (ids.size() == nodes) return;
  check.Fail(ErrorKind::kValue, name, " must have one entry for each of ", nodes, " nodes, got ",
             ids.size());
}

}  // namespace

Derived Submatrix(const Graph& graph, const NDArray& src, const NDArray& dst) {
  const Checker check("submatrix");
  const NDArray cols = src ? NodeIds(check, "src", src, graph, Target::kSrc) : src;
  const NDArray rows = dst ? NodeIds(check, "dst", dst, graph, Target::kDst) : dst;
  if (!cols) return rows ? IntoNodes(check, graph, "dst", rows) : SortEdges(graph, Target::kSrc);
  if (!rows) {
    const Derived turned = IntoNodes(check, graph.Reverse(), "src", cols);
    return {turned.graph.Reverse(), turned.edge_ids};
  }
  array::CheckDistinct(check, "dst", rows, graph.num_dst());
  return Among(check, graph, "src", cols, rows);
}

Derived Subgraph(const Graph& graph, const NDArray& nodes) {
  const Checker check("subgraph");
  SquareSize(check, graph);
  const NDArray own = NodeIds(check, "nodes", nodes, graph, Target::kDst);
  return Among(check, graph, "nodes", own, own);
}

std::pair<Derived, NDArray> KHopSubgraph(const Graph& graph, const NDArray& seeds, int64_t hops,
                                         Direction direction) {
  const Checker check("k_hop_subgraph");
  const int64_t count = SquareSize(check, graph);
  NotNegative(check, "hops", hops);
  std::vector<NDArray> rings = {NodeIds(check, "seeds", seeds, graph, Target::kDst)};
  const NDArray unseen = Full({count}, true, kBool, graph.device());
  for (int64_t hop = 0; hop < hops && rings.back().size() > 0; ++hop) {
    CheckInterrupt();
    array::Clear(unseen, rings.back());
    std::vector<NDArray> reached;
    for (const Target end : {Target::kDst, Target::kSrc}) {
      if (direction == (end == Target::kDst ? Direction::kOut : Direction::kIn)) continue;
      const NDArray far = array::SliceRows(EdgesOf(graph).GroupedBy(end), rings.back()).cols;
      reached.push_back(array::Take(far, Nonzero(array::Take(unseen, far))));
    }
    rings.push_back(Cast(Unique(Concat(reached)), kInt32));
  }
  const NDArray nodes = Concat(rings);
  return {Among(check, graph, "seeds", nodes, nodes), Cast(nodes, kInt64)};
}

Graph Relabel(const Graph& graph, const NDArray& mapping, std::optional<int64_t> num_nodes) {
  const Checker check("relabel");
  const NDArray given = CheckIds(check, "mapping", mapping);
  check.OnDevice("mapping", given, "the graph", graph.device());
  CheckOnePerNode(check, "mapping", given, SquareSize(check, graph));
  const int64_t limit = num_nodes ? NodeCount(check, "num_nodes", *num_nodes) : kMaxNodes;
  const CopiedIds own = CopyIds(check, {{"mapping", given, limit, "the new nodes"}}).front();
  return Mapped(graph, own.ids, num_nodes.value_or(own.greatest + 1));
}

Graph Permute(const Graph& graph, const NDArray& order) {
  const Checker check("permute");
  const int64_t count = SquareSize(check, graph);
  const NDArray own = NodeIds(check, "order", order, graph, Target::kDst);
  CheckOnePerNode(check, "order", own, count);
  array::CheckDistinct(check, "order", own, count);
  return Renumbered(graph, own);
}

std::pair<Graph, NDArray> Compact(const Graph& graph) {
  const int64_t count = SquareSize(Checker("compact"), graph);
  const Coo& coo = EdgesOf(graph).coo();
  const int64_t edges = graph.num_edges();
  if (count > 16 * edges) {  // Sorting the ends then costs less than an array over the nodes.
    const auto [nodes, inverse] = UniqueWithInverse(Concat({coo.src, coo.dst}));
    const NDArray ends = Cast(inverse, kInt32);
    const Coo compact{Narrow(ends, 0, 0, edges), Narrow(ends, 0, edges, edges)};
    return {GraphObject::Make({compact, nodes.size(), nodes.size()}), nodes};
  }
  const NDArray idle = Full({count}, true, kBool, graph.device());
  array::Clear(idle, coo.src);
  array::Clear(idle, coo.dst);
  const NDArray nodes = Nonzero(Binary(BinaryOp::kEq, idle, Scalar(false)));
  return {Renumbered(graph, nodes), nodes};
}

GRT_REGISTER("graph.submatrix(g, src, dst)",
             [](const Graph& g, const MaybeArray& src, const MaybeArray& dst) {
               return Submatrix(g, src, dst);
             });
GRT_REGISTER("graph.subgraph(g, nodes)", Subgraph);
GRT_REGISTER("graph.k_hop_subgraph(g, seeds, hops, direction)", KHopSubgraph);
GRT_REGISTER("graph.relabel(g, mapping, num_nodes)", Relabel);
GRT_REGISTER("graph.permute(g, order)", Permute);
GRT_REGISTER("graph.compact(g)", Compact);

}  // namespace graphrt
