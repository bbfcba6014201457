#include <graphrt/array/dense.h>
#include <graphrt/runtime/registry.h>

#include <algorithm>

#include "graph/graph_object.h"

namespace graphrt {
namespace {

constexpr Checker kCheck("Graph");

// Without counts, the ids decide.
Adjacency Build(const NDArray& src, const NDArray& dst,
                std::optional<std::pair<int64_t, int64_t>> counts, bool bipartite = false) {
  const NDArray from = CheckIds(kCheck, "src", src);
  const NDArray to = CheckIds(kCheck, "dst", dst);
  kCheck.OnDevice("dst", to, "src", from.device());
  if (from.size() != to.size()) {
    kCheck.Fail(ErrorKind::kValue, "src and dst must have one length, got ", from.size(), " and ",
                to.size());
  }
  const auto [num_src, num_dst] = counts.value_or(std::pair(kMaxNodes, kMaxNodes));
  const std::string_view any = "the node ids that a graph can hold";
  const std::vector<CopiedIds> own =
      CopyIds(kCheck, {{"src", from, num_src, counts ? "the source nodes" : any},
                       {"dst", to, num_dst, counts ? "the destination nodes" : any}});
  const auto seen = [&](int end) {
    return (bipartite ? own[end].greatest : std::max(own[0].greatest, own[1].greatest)) + 1;
  };
  return {{own[0].ids, own[1].ids}, counts ? num_src : seen(0), counts ? num_dst : seen(1)};
}

std::optional<std::pair<int64_t, int64_t>> Square(std::optional<int64_t> num_nodes) {
  if (!num_nodes) return std::nullopt;
  return std::pair(NodeCount(kCheck, "num_nodes", *num_nodes), *num_nodes);
}

// With one row per destination.
Adjacency Decompress(const Checker& check, const NDArray& indptr, const NDArray& indices,
                     std::string_view count_name, int64_t count, std::string_view of) {
  const NDArray ids = CheckIds(check, "indices", indices);
  const NDArray offsets =
      CheckOffsets(check, "indptr", indptr, ids.size(), "the length of indices");
  check.OnDevice("indices", ids, "indptr", offsets.device());
  const int64_t rows = NodeCount(check, "the number of rows", offsets.size() - 1);
  NDArray columns = CopyIds(check, "indices", ids, NodeCount(check, count_name, count), of);
  return {{std::move(columns), RowOfEach(offsets, ids.size(), kInt32)}, count, rows};
}

Graph Stated(const Graph& graph, std::optional<bool> bipartite) {
  if (bipartite == true) return graph.AsBipartite();
  if (!bipartite || graph.num_src() == graph.num_dst()) return graph;
  kCheck.Fail(ErrorKind::kValue, "bipartite=False needs as many sources as destinations, got ",
              graph.num_src(), " and ", graph.num_dst());
}

Graph Create(const NDArray& src, const NDArray& dst, const std::optional<Shape>& counts,
             std::optional<bool> bipartite) {
  if (!counts) return GraphObject::Make(Build(src, dst, {}, bipartite == true), bipartite == true);
  if (counts->size() == 1) return Stated({src, dst, counts->front()}, bipartite);
  if (counts->size() == 2) return Stated({src, dst, counts->front(), counts->back()}, bipartite);
  kCheck.Fail(ErrorKind::kValue, "num_nodes must be an int or (num_src, num_dst), got ", *counts);
}

// int32 copies of the ends of some consecutive edges.
std::pair<NDArray, NDArray> EdgeRange(const Graph& graph, int64_t start, int64_t count) {
  const Coo& coo = EdgesOf(graph).coo();
  return {Narrow(coo.src, 0, start, count).CopyTo(kCpu),
          Narrow(coo.dst, 0, start, count).CopyTo(kCpu)};
}

}  // namespace

void NotNegative(const Checker& check, std::string_view name, int64_t value) {
  if (value < 0) check.Fail(ErrorKind::kValue, name, " must not be negative, got ", value);
}

int64_t NodeCount(const Checker& check, std::string_view name, int64_t count) {
  if (count >= 0 && count <= kMaxNodes) return count;
  check.Fail(ErrorKind::kValue, name, " must be between 0 and ", kMaxNodes, ", got ", count);
}

int64_t SquareSize(const Checker& check, const Graph& graph) {
  if (!graph.bipartite()) return graph.num_src();
  check.Fail(ErrorKind::kValue, "the graph is bipartite, with num_src ", graph.num_src(),
             " and num_dst ", graph.num_dst());
}

void NeedsCpu(const Checker& check, const Graph& graph) {
  if (graph.device().is_host()) return;
  check.Fail(ErrorKind::kRuntime, "there is no kernel for device ", graph.device(),
             ": move the graph to the CPU");
}

NDArray NodeIds(const Checker& check, std::string_view name, const NDArray& ids, const Graph& graph,
                Target end) {
  const NDArray given = CheckIds(check, name, ids);
  check.OnDevice(name, given, "the graph", graph.device());
  const std::string_view side = end == Target::kSrc ? "the source nodes" : "the destination nodes";
  return CopyIds(check, name, given, EdgesOf(graph).count(end),
                 graph.bipartite() ? side : "the nodes");
}

NDArray EdgeIds(const Checker& check, std::string_view name, const NDArray& ids,
                const Graph& graph) {
  NDArray own = Cast(CheckIds(check, name, ids), kInt64);
  check.OnDevice(name, own, "the graph", graph.device());
  CheckInRange(check, name, own, graph.num_edges(), "the edges");
  return own;
}

Target NodeEnd(const Checker& check, std::string_view name, Target end) {
  if (end != Target::kEdge) return end;
  check.Fail(ErrorKind::kValue, name, " must be 'dst' or 'src', got 'edge'");
}

Graph::Graph(const NDArray& src, const NDArray& dst, std::optional<int64_t> num_nodes)
    : object_(MakeRef<GraphObject>(Build(src, dst, Square(num_nodes)))) {}

Graph::Graph(const NDArray& src, const NDArray& dst, int64_t num_src, int64_t num_dst)
    : object_(MakeRef<GraphObject>(Build(src, dst,
                                         std::pair(NodeCount(kCheck, "num_src", num_src),
                                                   NodeCount(kCheck, "num_dst", num_dst))))) {}

Graph Graph::FromCsr(const NDArray& indptr, const NDArray& indices, int64_t num_src) {
  return GraphObject::Make(Decompress(Checker("Graph.from_csr"), indptr, indices, "num_src",
                                      num_src, "the source nodes"));
}

Graph Graph::FromCsc(const NDArray& indptr, const NDArray& indices, int64_t num_dst) {
  return GraphObject::Make(Decompress(Checker("Graph.from_csc"), indptr, indices, "num_dst",
                                      num_dst, "the destination nodes")
                               .Reversed());
}

const GraphObject& Graph::object() const { return static_cast<const GraphObject&>(*object_); }

int64_t Graph::num_src() const { return object().edges.count(Target::kSrc); }

int64_t Graph::num_dst() const { return object().edges.count(Target::kDst); }

int64_t Graph::num_edges() const { return object().edges.count(Target::kEdge); }

Device Graph::device() const { return object().edges.device(); }

bool Graph::bipartite() const { return IsStatedBipartite(*this) || num_src() != num_dst(); }

Graph Graph::AsBipartite() const {
  return IsStatedBipartite(*this) ? *this : GraphObject::Make(object().edges, true);
}

int64_t Graph::num_nodes() const { return SquareSize(Checker("num_nodes"), *this); }

std::pair<NDArray, NDArray> Graph::Edges() const {
  return {Cast(object().edges.coo().src, kInt64), Cast(object().edges.coo().dst, kInt64)};
}

NDArray Graph::InDegrees() const { return object().edges.Degrees(Target::kDst); }

NDArray Graph::OutDegrees() const { return object().edges.Degrees(Target::kSrc); }

Graph Graph::Reverse() const {
  return GraphObject::Make(object().edges.Reversed(), IsStatedBipartite(*this));
}

Graph Graph::To(Device target) const {
  if (ResultDevice(target) == device()) return *this;
  const Coo& coo = object().edges.coo();
  return GraphObject::Make({{coo.src.CopyTo(target), coo.dst.CopyTo(target)}, num_src(), num_dst()},
                           IsStatedBipartite(*this));
}

Graph ValueTraits<Graph>::Unpack(const Value& value) { return Graph(value.As<Ref<GraphObject>>()); }

GRT_REGISTER("graph.Graph(src, dst, num_nodes, bipartite)", Create, {Value()});
GRT_REGISTER("graph.state_bipartite(g, bipartite)", Stated);
GRT_REGISTER("graph.is_stated_bipartite(g)", IsStatedBipartite);
GRT_REGISTER("graph.from_csr(indptr, indices, num_src)", Graph::FromCsr);
GRT_REGISTER("graph.from_csc(indptr, indices, num_dst)", Graph::FromCsc);
GRT_REGISTER("graph.sizes(g)",
             [](const Graph& g) { return Shape{g.num_src(), g.num_dst(), g.num_edges()}; });
GRT_REGISTER("graph.num_nodes(g)", [](const Graph& g) { return g.num_nodes(); });
GRT_REGISTER("graph.device(g)", [](const Graph& g) { return g.device(); });
GRT_REGISTER("graph.edges(g)", [](const Graph& g) { return g.Edges(); });
GRT_REGISTER("graph.edge_range(g, start, count)", EdgeRange);
GRT_REGISTER("graph.in_degrees(g)", [](const Graph& g) { return g.InDegrees(); });
GRT_REGISTER("graph.out_degrees(g)", [](const Graph& g) { return g.OutDegrees(); });
GRT_REGISTER("graph.reverse(g)", [](const Graph& g) { return g.Reverse(); });
GRT_REGISTER("graph.to(g, device)", [](const Graph& g, Device device) { return g.To(device); });

// Builds the grouping by destination, which is otherwise left to the first kernel.
GRT_REGISTER("testing.build_csr(g)",
             [](const Graph& g) { g.object().edges.GroupedBy(Target::kDst); });

}  // namespace graphrt
