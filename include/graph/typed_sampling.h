// Random neighbourhoods in a graph with types, with time, or with both.
//
// The rules of graph/sampling.h hold. A graph without types has one node type and one relation,
// whose names are empty.
#ifndef GRAPHRT_GRAPH_TYPED_SAMPLING_H_
#define GRAPHRT_GRAPH_TYPED_SAMPLING_H_

#include <graphrt/graph/sampling.h>

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace graphrt {

struct NodeType {
  std::string name;
  int64_t count = 0;
};

// The types are positions in HeteroGraph::node_types, whose counts are the graph's. Arrays have a
// row for each destination, and with times each row must be in their order.
struct Relation {
  int64_t src_type;
  std::string name;
  int64_t dst_type;
  std::variant<Graph, CsrArrays> graph;
};

struct HeteroGraph {
  std::vector<NodeType> node_types;
  std::vector<Relation> relations;
};

// `time` has a real number for each id, or is null. If any seeds have times, all must.
struct Seeds {
  int64_t type;
  NDArray ids;
  NDArray time = {};
};

// The arrays are as in NeighborOptions, and may be null.
struct RelationOptions {
  std::vector<int64_t> fanouts;  // Outward from the seeds, and as many for every relation.
  NDArray prob = {};
  NDArray exclude = {};
  NDArray edge_time = {};
};

// With times, each seed grows a tree of its own, and seeds may repeat. An edge is eligible if its
// time, or its source's, is at most that seed's. One with neither always is. Seeds without a time
// take their `node_time`. A NaN is a value error.
//
// A graph keeps an index for the last two arrays of times that it was given, and keeps those arrays
// alive. After a write to one, no edge is drawn from the future, but in a large graph an edge that
// was moved into the past may be missed.
struct TypedOptions {
  std::vector<RelationOptions> relations;  // One for each.
  std::vector<NDArray> node_time = {};     // Empty, or one for each type, which may be null.
  bool replace = false;
  bool latest = false;    // Take the latest edges of a relation with times, ties to the highest id.
  bool disjoint = false;  // Give each seed a tree of its own even without times.
  bool dates = false;     // The least int64 is NumPy's NaT, and an error.
};

// The original ids of a graph's nodes, by type, and of its edges, by relation. With trees, `seeds`
// has each node's seed, counted through all the Seeds in turn; and otherwise null arrays.
struct TypedSample {
  std::vector<Graph> graphs;
  std::vector<NDArray> edge_ids;
  std::vector<NDArray> nodes;
  std::vector<NDArray> seeds;

  // How many of the nodes of each type, from the first, are seeds and were new at each hop; and how
  // many edges of each relation each hop drew. In a block, the destinations count as its seeds.
  std::vector<Shape> num_nodes;
  std::vector<Shape> num_edges;
};

// The blocks are in layer order, so the last is for the seeds. Their `nodes` are their sources.
GRT_API std::vector<TypedSample> SampleTypedBlocks(const HeteroGraph& graph,
                                                   const std::vector<Seeds>& seeds, uint64_t seed,
                                                   const TypedOptions& options);

// One graph, in which each node is expanded once, when it is first reached.
GRT_API TypedSample SampleSubgraph(const HeteroGraph& graph, const std::vector<Seeds>& seeds,
                                   uint64_t seed, const TypedOptions& options);

}  // namespace graphrt

#endif  // GRAPHRT_GRAPH_TYPED_SAMPLING_H_
