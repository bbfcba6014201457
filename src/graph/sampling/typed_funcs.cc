// The typed samplers as a packed function. Each struct crosses as the list of its members.
#include <graphrt/graph/typed_sampling.h>

#include "array/core/packed_types.h"
#include "runtime/members.h"

namespace graphrt {

template <>
struct ValueTraits<NodeType> {
  static NodeType Unpack(const Value& value) {
    const std::vector<Value> items = Members(value, 2);
    return {items[0].As<std::string>(), items[1].As<int64_t>()};
  }
};

template <>
struct ValueTraits<Relation> {
  static Relation Unpack(const Value& value) {
    const std::vector<Value> items = Members(value, 4);
    const auto edges = [&]() -> decltype(Relation::graph) {
      if (items[3].tag() != kGRTList) return items[3].As<Graph>();
      const auto [indptr, indices] = items[3].As<std::pair<NDArray, NDArray>>();
      return CsrArrays{indptr, indices};
    };
    return {items[0].As<int64_t>(), items[1].As<std::string>(), items[2].As<int64_t>(), edges()};
  }
};

template <>
struct ValueTraits<Seeds> {
  static Seeds Unpack(const Value& value) {
    const std::vector<Value> items = Members(value, 3);
    return {items[0].As<int64_t>(), items[1].As<NDArray>(), items[2].As<MaybeArray>()};
  }
};

template <>
struct ValueTraits<RelationOptions> {
  static RelationOptions Unpack(const Value& value) {
    const std::vector<Value> items = Members(value, 4);
    return {items[0].As<Shape>(), items[1].As<MaybeArray>(), items[2].As<MaybeArray>(),
            items[3].As<MaybeArray>()};
  }
};

template <>
struct ValueTraits<TypedSample> {
  static Value Pack(const TypedSample& sample) {
    return Value::List({sample.graphs, sample.edge_ids, sample.nodes, sample.seeds,
                        sample.num_nodes, sample.num_edges});
  }
};

GRT_REGISTER(
    "graph.sample_typed(seeds, node_types, relations, options, node_time, seed, replace, latest, "
    "disjoint, dates, as_blocks)",
    [](const std::vector<Seeds>& seeds, const std::vector<NodeType>& node_types,
       const std::vector<Relation>& relations, const std::vector<RelationOptions>& of_relations,
       const std::vector<MaybeArray>& node_time, int64_t seed, bool replace, bool latest,
       bool disjoint, bool dates, bool as_blocks) {
      const HeteroGraph graph{node_types, relations};
      const TypedOptions options{
          of_relations, {node_time.begin(), node_time.end()}, replace, latest, disjoint, dates};
      return as_blocks ? Value(SampleTypedBlocks(graph, seeds, seed, options))
                       : Value(SampleSubgraph(graph, seeds, seed, options));
    });

}  // namespace graphrt
