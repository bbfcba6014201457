// Choosing and renumbering nodes.
#include <algorithm>
#include <vector>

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
                rows.size(), IsStatedBipartite(graph));
}

Derived Among(const Checker& check, const Graph& graph, std::string_view name, const NDArray& cols,
              const NDArray& rows) {
  return Derive(array::Slice(check, EdgesOf(graph).GroupedBy(Target::kDst), rows, name, cols),
                cols.size(), rows.size(), IsStatedBipartite(graph));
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

// The groupings that lead from a node to those of the next ring.
std::vector<const Csr*> WaysOut(const Graph& graph, Direction direction) {
  std::vector<const Csr*> ways;
  if (direction != Direction::kOut) ways.push_back(&EdgesOf(graph).GroupedBy(Target::kDst));
  if (direction != Direction::kIn) ways.push_back(&EdgesOf(graph).GroupedBy(Target::kSrc));
  return ways;
}

// The seeds, and then ring after ring, each in rising order.
NDArray WithinHops(const Graph& graph, const NDArray& seeds, int64_t hops, Direction direction) {
  std::vector<NDArray> rings = {seeds};
  const NDArray unseen = Full({graph.num_src()}, true, kBool, graph.device());
  for (int64_t hop = 0; hop < hops && rings.back().size() > 0; ++hop) {
    CheckInterrupt();
    array::Clear(unseen, rings.back());
    std::vector<NDArray> reached;
    for (const Csr* csr : WaysOut(graph, direction)) {
      const NDArray far = array::SliceRows(*csr, rings.back()).cols;
      reached.push_back(array::Take(far, Nonzero(array::Take(unseen, far))));
    }
    rings.push_back(Cast(Unique(Concat(reached)), kInt32));
  }
  return Concat(rings);
}

// The same with no arrays made for each ring, of which a long path has a million.
NDArray WithinHopsOnCpu(const Graph& graph, const NDArray& seeds, int64_t hops,
                        Direction direction) {
  constexpr size_t kBetweenPolls = 1024;
  constexpr int64_t kLongRing = 4096;  // From about here, a radix sort is quicker.
  std::vector<int32_t> nodes(Data<int32_t>(seeds), Data<int32_t>(seeds) + seeds.size());
  std::vector<bool> seen(graph.num_src());
  for (const int32_t node : nodes) seen[node] = true;
  const auto from = [&](size_t first) {
    int64_t size = std::ssize(nodes) - static_cast<int64_t>(first);
    return NDArray::Wrap({nodes.data() + first, kCpu, 1, kInt32, &size, nullptr, 0}, nullptr,
                         nullptr);
  };
  const std::vector<const Csr*> ways =
      hops > 0 ? WaysOut(graph, direction) : std::vector<const Csr*>();
  for (size_t at = 0; hops > 0 && at < nodes.size(); --hops) {
    for (const size_t end = nodes.size(); at < end; ++at) {
      if (at % kBetweenPolls == 0) CheckInterrupt();
      for (const Csr* csr : ways) {
        const int64_t* row = Data<int64_t>(csr->offsets) + nodes[at];
        for (const int32_t next :
             std::span(Data<int32_t>(csr->indices) + row[0], row[1] - row[0])) {
          if (!seen[next]) nodes.push_back(next);
          seen[next] = true;
        }
      }
    }
    if (nodes.size() - at >= kLongRing) {
      Copy(from(at), Sort(from(at)));
    } else {
      std::ranges::sort(std::span(nodes).subspan(at));
    }
  }
  return Clone(from(0));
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
  SquareSize(check, graph);
  NotNegative(check, "hops", hops);
  const NDArray nodes = (graph.device().is_host() ? WithinHopsOnCpu : WithinHops)(
      graph, NodeIds(check, "seeds", seeds, graph, Target::kDst), hops, direction);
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
