// A data set of small graphs, laid end to end; and a batch of some of them, with their features.
#include <algorithm>

#include "array/sparse/parts.h"
#include "graph/derived.h"

namespace graphrt {
namespace {

constexpr Checker kCheck("GraphDataset");

// Gives src and dst, in which each graph numbers its own nodes, and the offsets of nodes and edges.
Value Pack(const std::vector<Graph>& graphs) {
  const Device device = graphs.empty() ? kCpu : graphs.front().device();
  const NDArray nodes = Zeros({std::ssize(graphs) + 1}, kInt64);
  const NDArray edges = Clone(nodes);
  std::vector<NDArray> src = {kCheck.Empty({0}, kInt32, device)};
  std::vector<NDArray> dst = src;
  for (size_t i = 0; i < graphs.size(); ++i) {
    const Coo& coo = EdgesOf(graphs[i]).coo();
    if (graphs[i].bipartite())
      kCheck.Fail(ErrorKind::kValue, "graph ", i, " must have one set of nodes, and is bipartite");
    if (graphs[i].device() != device) kCheck.OnDevice(Cat("graph ", i), coo.src, "graph 0", device);
    Data<int64_t>(nodes)[i + 1] = Data<int64_t>(nodes)[i] + graphs[i].num_src();
    Data<int64_t>(edges)[i + 1] = Data<int64_t>(edges)[i] + graphs[i].num_edges();
    src.push_back(coo.src);
    dst.push_back(coo.dst);
  }
  return Value::List({Concat(src), Concat(dst), nodes.CopyTo(device), edges.CopyTo(device)});
}

// The nodes, or the edges, of the chosen graphs.
struct Chosen {
  Chosen(std::string_view name, const NDArray& given, const NDArray& ids, int64_t total)
      : starts(EmptyLike(ids)) {
    const NDArray lengths = EmptyLike(ids);
    ForEach(ids.device(), ids.size(),
            kernel::MeasureParts{Data<int64_t>(starts), Data<int64_t>(lengths), Data<int64_t>(ids),
                                 Data<int64_t>(given), total});
    const auto [least, greatest] = IdRange(lengths);
    if (least < 0) kCheck.Fail(ErrorKind::kValue, name, " must rise from 0 to ", total);
    if (greatest > INT64_MAX / (ids.size() + 1))
      kCheck.Fail(ErrorKind::kMemory, name, " describe too large a batch");
    offsets = Cumsum(lengths, true);
    count = array::Total(offsets);
  }

  // `rows` starts as the part of each.
  kernel::PlaceRows Placer() {
    rows = RowOfEach(offsets, count, kInt64);
    return {Data<int64_t>(rows), Data<int64_t>(starts), Data<int64_t>(offsets)};
  }

  NDArray starts;
  NDArray offsets;
  int64_t count = 0;
  NDArray rows;
};

std::vector<NDArray> RowsOf(const std::vector<NDArray>& arrays, const NDArray& rows, int64_t total,
                            std::string_view name) {
  std::vector<NDArray> taken;
  for (const NDArray& a : arrays) {
    kCheck.HasRows(name, a);
    kCheck.OnDevice(name, a, "the edges", rows.device());
    if (a.shape(0) != total)
      kCheck.Fail(ErrorKind::kValue, name, " must have ", total, " rows, got shape ", a.shape());
    taken.push_back(array::Take(a, rows, kCheck));
  }
  return taken;
}

Value Collate(const NDArray& ids, const std::vector<NDArray>& structure, int64_t num_nodes,
              const std::vector<NDArray>& node_data, const std::vector<NDArray>& edge_data,
              const std::vector<NDArray>& graph_data) {
  if (structure.size() != 4) kCheck.Fail(ErrorKind::kValue, "structure must be four arrays");
  const NDArray src = CheckIds(kCheck, "src", structure[0]);
  const NDArray dst = CheckIds(kCheck, "dst", structure[1]);
  const NDArray node_offsets = CheckIds64(kCheck, "node_offsets", structure[2]);
  const NDArray edge_offsets = CheckIds64(kCheck, "edge_offsets", structure[3]);
  if (src.dtype() != kInt32 || dst.dtype() != kInt32 || src.size() != dst.size() ||
      node_offsets.size() != edge_offsets.size() || node_offsets.size() == 0) {
    kCheck.Fail(ErrorKind::kValue,
                "src and dst must be int32 of one length, and the offsets of one length too");
  }
  const Device device = ResultDevice(src.device());
  const NDArray own = Cast(CheckIds(kCheck, "ids", ids), kInt64);
  for (const NDArray& a : structure) kCheck.OnDevice("ids", own, "the data set", a.device());
  CheckInRange(kCheck, "ids", own, node_offsets.size() - 1, "the graphs");

  Chosen nodes("node_offsets", node_offsets, own, num_nodes);
  Chosen edges("edge_offsets", edge_offsets, own, src.size());
  NodeCount(kCheck, "the number of nodes in a batch", nodes.count);
  if (!node_data.empty()) ForEach(device, nodes.count, nodes.Placer());
  const Coo coo{kCheck.Empty({edges.count}, kInt32, device),
                kCheck.Empty({edges.count}, kInt32, device)};
  ForEach(device, edges.count,
          kernel::PlaceEdges{edges.Placer(), Data<int32_t>(coo.src), Data<int32_t>(coo.dst),
                             Data<int32_t>(src), Data<int32_t>(dst), Data<int64_t>(nodes.offsets)});
  if (IdRange(coo.src).first < 0)
    kCheck.Fail(ErrorKind::kValue, "an edge has an end outside the nodes of its graph");
  return Value::List({GraphObject::Make({coo, nodes.count, nodes.count}), nodes.offsets,
                      edges.offsets, RowsOf(node_data, nodes.rows, num_nodes, "node_data"),
                      RowsOf(edge_data, edges.rows, src.size(), "edge_data"),
                      RowsOf(graph_data, own, node_offsets.size() - 1, "graph_data")});
}

}  // namespace

GRT_REGISTER("graph.pack(graphs)", Pack);
GRT_REGISTER("graph.collate(ids, structure, num_nodes, node_data, edge_data, graph_data)", Collate);

}  // namespace graphrt
