#include "io/dgl/format.h"

#include <set>
#include <string_view>
#include <tuple>

#include "io/text/records.h"

namespace graphrt::io::dgl {

std::optional<std::string> Inconsistency(const NamedArrays& arrays, std::optional<int64_t> rows) {
  std::set<std::string_view> names;
  for (const auto& [name, array] : arrays) {
    if (!IsUtf8(name) || !names.insert(name).second)
      return Cat("the name ", Shown(name), " comes twice, or is not UTF-8");
    if (!array) return Cat(Shown(name), " is null");
    if (rows && (array.ndim() == 0 || array.shape(0) != *rows)) {
      return Cat(Shown(name), " must have ", *rows, " rows, but has shape ", array.shape());
    }
  }
  return std::nullopt;
}

std::optional<std::string> Inconsistency(const DglGraph& graph) {
  if (graph.relations.empty()) return "a graph must have a relation";
  std::set<std::string_view> types;
  for (const NodeType& type : graph.node_types) {
    if (!IsUtf8(type.name) || !types.insert(type.name).second)
      return Cat("the node type ", Shown(type.name), " comes twice, or is not UTF-8");
    if (type.count < 0)
      return Cat("the node type ", Shown(type.name), " has ", type.count, " nodes");
    if (auto wrong = Inconsistency(type.data, type.count)) return Cat("the node data ", *wrong);
  }
  std::set<std::tuple<int64_t, std::string_view, int64_t>> relations;
  const auto has = [&](int64_t type, int64_t count) {
    return type >= 0 && type < std::ssize(graph.node_types) &&
           graph.node_types[type].count == count;
  };
  for (const Relation& relation : graph.relations) {
    const std::string name = Cat("the relation ", Shown(relation.name));
    if (!IsUtf8(relation.name) ||
        !relations.emplace(relation.src_type, relation.name, relation.dst_type).second) {
      return Cat(name, " comes twice, or is not UTF-8");
    }
    if (!has(relation.src_type, relation.graph.num_src()) ||
        !has(relation.dst_type, relation.graph.num_dst())) {
      return Cat(name, " joins ", relation.graph.num_src(), " nodes to ", relation.graph.num_dst(),
                 ", which are not the counts of its node types");
    }
    if (auto wrong = Inconsistency(relation.data, relation.graph.num_edges()))
      return Cat("the edge data ", *wrong);
  }
  return std::nullopt;
}

}  // namespace graphrt::io::dgl
