#include <graphrt/array/dense.h>
#include <graphrt/runtime/registry.h>

#include <algorithm>

#include "graph/graph_object.h"

namespace graphrt {
namespace {

constexpr Checker kCheck("Graph");

int64_t NodeCount(const Checker& check, std::string_view name, int64_t count) {
  if (count >= 0 && count <= kMaxNodes) return count;
  check.Fail(ErrorKind::kValue, name, " must be between 0 and ", kMaxNodes, ", got ", count);
}

// Without counts, the ids decide.
Ref<Object> Build(const NDArray& src, const NDArray& dst,
                  std::optional<std::pair<int64_t, int64_t>> counts) {
  const NDArray from = kCheck.Ids("src", src);
  const NDArray to = kCheck.Ids("dst", dst);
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
  const int64_t seen = std::max(own[0].greatest, own[1].greatest) + 1;
  return MakeRef<GraphObject>(
      Adjacency({own[0].ids, own[1].ids}, counts ? num_src : seen, counts ? num_dst : seen));
}

std::optional<std::pair<int64_t, int64_t>> Square(std::optional<int64_t> num_nodes) {
  if (!num_nodes) return std::nullopt;
  return std::pair(NodeCount(kCheck, "num_nodes", *num_nodes), *num_nodes);
}

Graph Create(const NDArray& src, const NDArray& dst, const std::optional<Shape>& counts) {
  if (!counts) return {src, dst};
  if (counts->size() == 1) return {src, dst, counts->front()};
  if (counts->size() == 2) return {src, dst, counts->front(), counts->back()};
  kCheck.Fail(ErrorKind::kValue, "num_nodes must be an int or (num_src, num_dst), got ", *counts);
}

}  // namespace

Graph::Graph(const NDArray& src, const NDArray& dst, std::optional<int64_t> num_nodes)
    : object_(Build(src, dst, Square(num_nodes))) {}

Graph::Graph(const NDArray& src, const NDArray& dst, int64_t num_src, int64_t num_dst)
    : object_(Build(src, dst,
                    std::pair(NodeCount(kCheck, "num_src", num_src),
                              NodeCount(kCheck, "num_dst", num_dst)))) {}

Graph Graph::FromCsr(const NDArray& indptr, const NDArray& indices, int64_t num_src) {
  const Checker check("Graph.from_csr");
  const NDArray ids = check.Ids("indices", indices);
  const NDArray offsets = check.Offsets("indptr", indptr, ids.size(), "the length of indices");
  check.OnDevice("indices", ids, "indptr", offsets.device());
  const int64_t num_dst = NodeCount(check, "the number of rows", offsets.size() - 1);
  NDArray src =
      CopyIds(check, "indices", ids, NodeCount(check, "num_src", num_src), "the source nodes");
  return Graph(MakeRef<GraphObject>(
      Adjacency({std::move(src), RowOfEach(offsets, ids.size(), kInt32)}, num_src, num_dst)));
}

const GraphObject& Graph::object() const { return static_cast<const GraphObject&>(*object_); }

int64_t Graph::num_src() const { return object().edges.count(Target::kSrc); }

int64_t Graph::num_dst() const { return object().edges.count(Target::kDst); }

int64_t Graph::num_edges() const { return object().edges.count(Target::kEdge); }

Device Graph::device() const { return object().edges.device(); }

int64_t Graph::num_nodes() const {
  if (num_src() == num_dst()) return num_src();
  Fail(ErrorKind::kValue, "num_nodes: the graph is bipartite, with num_src ", num_src(),
       " and num_dst ", num_dst());
}

std::pair<NDArray, NDArray> Graph::Edges() const {
  return {Cast(object().edges.coo().src, kInt64), Cast(object().edges.coo().dst, kInt64)};
}

NDArray Graph::InDegrees() const { return object().edges.Degrees(Target::kDst); }

NDArray Graph::OutDegrees() const { return object().edges.Degrees(Target::kSrc); }

Graph Graph::Reverse() const { return Graph(MakeRef<GraphObject>(object().edges.Reversed())); }

Graph Graph::To(Device target) const {
  if (ResultDevice(target) == device()) return *this;
  const Coo& coo = object().edges.coo();
  return Graph(MakeRef<GraphObject>(
      Adjacency({coo.src.CopyTo(target), coo.dst.CopyTo(target)}, num_src(), num_dst())));
}

Graph ValueTraits<Graph>::Unpack(const Value& value) { return Graph(value.As<Ref<GraphObject>>()); }

GRT_REGISTER("graph.Graph(src, dst, num_nodes)", Create);
GRT_REGISTER("graph.from_csr(indptr, indices, num_src)", Graph::FromCsr);
GRT_REGISTER("graph.sizes(g)",
             [](const Graph& g) { return Shape{g.num_src(), g.num_dst(), g.num_edges()}; });
GRT_REGISTER("graph.num_nodes(g)", [](const Graph& g) { return g.num_nodes(); });
GRT_REGISTER("graph.device(g)", [](const Graph& g) { return g.device(); });
GRT_REGISTER("graph.edges(g)", [](const Graph& g) { return g.Edges(); });
GRT_REGISTER("graph.in_degrees(g)", [](const Graph& g) { return g.InDegrees(); });
GRT_REGISTER("graph.out_degrees(g)", [](const Graph& g) { return g.OutDegrees(); });
GRT_REGISTER("graph.reverse(g)", [](const Graph& g) { return g.Reverse(); });
GRT_REGISTER("graph.to(g, device)", [](const Graph& g, Device device) { return g.To(device); });

// Builds the grouping by destination, which is otherwise left to the first kernel.
GRT_REGISTER("testing.build_csr(g)",
             [](const Graph& g) { g.object().edges.GroupedBy(Target::kDst); });

}  // namespace graphrt
