#include "graph/sampling/request.h"

#include <graphrt/array/dense.h>
#include <graphrt/array/ids.h>

#include <algorithm>
#include <array>

#include "array/sparse/edge_values.h"
#include "array/sparse/sparse.h"
#include "graph/graph_object.h"

namespace graphrt {
namespace {

bool IsSet(const NDArray& a) { return static_cast<bool>(a); }

}  // namespace

Request::Request(const Checker& checker, const HeteroGraph& typed, const std::vector<Seeds>& given,
                 const TypedOptions& chosen)
    : check(checker), graph(typed), options(chosen) {
  CheckGraph();
  CheckTimeOptions(given);
  const std::vector<array::Times> seed_times = TakeSeeds(given);
  std::array<NDArray, 2> cutoffs;  // For integers, and for floats.
  for (size_t r = 0; r < graph.relations.size(); ++r) {
    const Relation& relation = graph.relations[r];
    const RelationOptions& own = options.relations[r];
    OfRelation& checked = relations[r];
    const auto of_edges = [&](const std::string& name, const NDArray& values) {
      return EdgeValues::Check(check, name, values, device, checked.num_edges, "edges");
    };
    if (own.prob) checked.prob = of_edges(Named("prob", relation), own.prob);
    if (own.exclude) {
      const std::string name = Named("exclude", relation);
      checked.exclude = Cast(CheckIds(check, name, own.exclude), kInt64);
      check.OnDevice(name, checked.exclude, "the graph", device);
      CheckInRange(check, name, checked.exclude, checked.num_edges, "the edges");
    }
    checked.times = NodeTimes(relation.src_type);
    if (own.edge_time) {
      const std::string name = Named("edge_time", relation);
      checked.times = {name, of_edges(name, own.edge_time), options.dates};
    }
    if (!checked.times) continue;
    const bool of_floats = checked.times->are_floats();
    NDArray& keys = cutoffs[of_floats ? 1 : 0];
    if (!keys) {
      std::vector<NDArray> parts = {check.Empty({0}, kInt64, device)};
      for (const array::Times& times : seed_times)
        parts.push_back(array::TimeKeys(check, times, of_floats));
      keys = Concat(parts);
    }
    checked.cutoffs = keys;
  }
}

void Request::CheckGraph() {
  const auto types = std::ssize(graph.node_types);
  if (options.relations.size() != graph.relations.size() ||
      !(options.node_time.empty() || std::ssize(options.node_time) == types))
    check.Fail(ErrorKind::kValue, "the options must have one entry for each relation and type");
  if (graph.relations.empty()) check.Fail(ErrorKind::kValue, "the graph has no relations");
  for (const NodeType& type : graph.node_types) NodeCount(check, "a number of nodes", type.count);
  hops = options.relations.front().fanouts.size();
  for (size_t r = 0; r < graph.relations.size(); ++r) {
    const auto& [src, name, dst, given] = graph.relations[r];
    if (std::min(src, dst) < 0 || std::max(src, dst) >= types)
      check.Fail(ErrorKind::kValue, "the relation '", name, "' has an end that is no node type");
    const auto [on, fits] =
        TakeEdges(given, graph.node_types[src].count, graph.node_types[dst].count, src == dst);
    if (r == 0) device = on;
    if (!fits || on != device) {
      check.Fail(ErrorKind::kValue, "the graph of the relation '", name,
                 "' must have the nodes of its types, and the device of the others");
    }
    if (options.relations[r].fanouts.size() != hops)
      check.Fail(ErrorKind::kValue, "every relation must have as many fanouts");
    for (const int64_t fanout : options.relations[r].fanouts) CheckFanout(check, fanout);
  }
}

std::pair<Device, bool> Request::TakeEdges(const std::variant<Graph, CsrArrays>& given,
                                           int64_t num_src, int64_t num_dst, bool is_square) {
  OfRelation& own = relations.emplace_back();
  if (const auto* arrays = std::get_if<CsrArrays>(&given)) {
    const array::BorrowedCsr& csr =
        own.borrowed.emplace(check, arrays->indptr, arrays->indices, num_src);
    own.num_edges = csr.indices.size();
    return {ResultDevice(csr.indices.device()), csr.num_rows() == num_dst};
  }
  const auto& edges = std::get<Graph>(given);
  if (is_square) SquareSize(check, edges);
  own.num_edges = edges.num_edges();
  return {edges.device(), edges.num_src() == num_src && edges.num_dst() == num_dst};
}

void Request::CheckTimeOptions(const std::vector<Seeds>& given) {
  const bool of_edges = std::ranges::any_of(options.relations, IsSet, &RelationOptions::edge_time);
  const bool of_nodes = std::ranges::any_of(options.node_time, IsSet);
  has_times = of_edges || of_nodes;
  if (of_edges && of_nodes) check.Fail(ErrorKind::kValue, "give edge_time or node_time, not both");
  if (!has_times && std::ranges::any_of(given, IsSet, &Seeds::time))
    check.Fail(ErrorKind::kValue, "seed_time needs edge_time or node_time");
  if (!options.latest) return;
  if (!has_times) check.Fail(ErrorKind::kValue, "strategy='last' needs edge_time or node_time");
  if (std::ranges::any_of(options.relations, IsSet, &RelationOptions::prob)) {
    check.Fail(ErrorKind::kValue, "strategy='last' goes by time alone, so it takes no prob");
  }
}

std::vector<array::Times> Request::TakeSeeds(const std::vector<Seeds>& given) {
  const bool has_trees = has_times || options.disjoint;
  const NDArray none = check.Empty({0}, kInt32, device);
  seeds.assign(graph.node_types.size(), {none, has_trees ? none : NDArray()});
  std::vector<array::Times> times;
  for (const auto& [type, ids, time] : given) {
    if (type < 0 || type >= std::ssize(seeds) || seeds[type].ids.size() > 0)
      check.Fail(ErrorKind::kValue, "the seeds must be of distinct node types, got type ", type);
    const std::string name = Named("seeds", type);
    const int64_t count = graph.node_types[type].count;
    NDArray own = CheckIds(check, name, ids);
    check.OnDevice(name, own, "the graph", device);
    seeds[type].ids = own = CopyIds(check, name, own, count, "the nodes");
    const int64_t first = num_seeds;
    num_seeds = NodeCount(check, "the number of seeds", num_seeds + own.size());
    if (!has_trees) {
      array::CheckDistinct(check, name, own, count);
      continue;
    }
    seeds[type].trees = Arange(first, num_seeds, 1, kInt32, device);
    if (!has_times) continue;
    const std::string time_name = Named("seed_time", type);
    if (time) {
      times.push_back({time_name,
                       EdgeValues::Check(check, time_name, time, device, own.size(), "seeds"),
                       options.dates});
    } else if (const std::optional<array::Times> of_all = NodeTimes(type)) {
      times.push_back({Cat("the ", of_all->name, " of ", name), array::Take(of_all->values, own),
                       options.dates});
    } else {
      check.Fail(ErrorKind::kValue, time_name, " must be given, to say what the past is");
    }
  }
  return times;
}

std::optional<array::Times> Request::NodeTimes(int64_t type) const {
  if (options.node_time.empty() || !options.node_time[type]) return std::nullopt;
  const std::string name = Named("node_time", type);
  return array::Times{name,
                      EdgeValues::Check(check, name, options.node_time[type], device,
                                        graph.node_types[type].count, "nodes"),
                      options.dates, true};
}

std::string Request::Named(std::string_view argument, int64_t type) const {
  const std::string& name = graph.node_types[type].name;
  return name.empty() ? std::string(argument) : Cat(argument, "['", name, "']");
}

std::string Request::Named(std::string_view argument, const Relation& relation) const {
  if (relation.name.empty()) return std::string(argument);
  return Cat(argument, "['", graph.node_types[relation.src_type].name, "', '", relation.name,
             "', '", graph.node_types[relation.dst_type].name, "']");
}

}  // namespace graphrt
