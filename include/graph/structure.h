// Reading a graph's structure, and making graphs from graphs.
//
// Ids are one-dimensional arrays of any integer dtype on the graph's device, and come back as
// int64. One out of range is an index error. Where ids must be distinct, a repeat is a value error,
// as is a bipartite graph where one set of nodes is needed. A `Target` here is kDst or kSrc.
//
// Storage order is by destination, then by source, then by edge id.
#ifndef GRAPHRT_GRAPH_STRUCTURE_H_
#define GRAPHRT_GRAPH_STRUCTURE_H_

#include <graphrt/array/segment.h>
#include <graphrt/graph/graph.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace graphrt {

// The edges grouped by one end. Each group is sorted by the other end, then by edge id.
struct Compressed {
  NDArray indptr;
  NDArray indices;
  NDArray edge_ids;
};

// One row per destination, and one column per source: the inverses of FromCsr and FromCsc.
GRT_API Compressed ToCsr(const Graph& graph);
GRT_API Compressed ToCsc(const Graph& graph);

// The sources and the destinations of some edges.
GRT_API std::pair<NDArray, NDArray> FindEdges(const Graph& graph, const NDArray& edge_ids);

// For each pair, the lowest id of an edge from src[i] to dst[i], or -1.
GRT_API NDArray EdgeIdsOf(const Graph& graph, const NDArray& src, const NDArray& dst);

// The ids of all such edges, rising within each pair; and the offsets of each pair's.
GRT_API std::pair<NDArray, NDArray> EdgesBetween(const Graph& graph, const NDArray& src,
                                                 const NDArray& dst);

// The ids of the edges whose `end` is each of `nodes` in turn, ordered as in Compressed.
GRT_API NDArray IncidentEdges(const Graph& graph, const NDArray& nodes, Target end);

// A new graph, with the old id of each of its edges, or -1 for one that was added.
struct Derived {
  Graph graph;
  NDArray edge_ids;
};

// The edges in the order of Compressed.
GRT_API Derived SortEdges(const Graph& graph, Target by = Target::kDst);

// One edge, the lowest, for each pair that has any, in storage order. If `inverse` is given, it
// receives the new id of each old edge.
GRT_API Derived Coalesce(const Graph& graph, NDArray* inverse = nullptr);

// One edge each way for each pair that has any, in storage order. Its old id is that of the lowest
// edge in its own direction, or if there is none, in the other.
GRT_API Derived ToUndirected(const Graph& graph);

// A loop on each node in turn, after the old edges, whether or not the node had one.
GRT_API Derived AddSelfLoops(const Graph& graph);

// The remaining edges keep their order. `edge_ids` may repeat.
GRT_API Derived RemoveSelfLoops(const Graph& graph);
GRT_API Derived RemoveEdges(const Graph& graph, const NDArray& edge_ids);

// The given edges in the given order, with every node.
GRT_API Derived EdgeSubgraph(const Graph& graph, const NDArray& edge_ids);

// The edges from some distinct sources to some distinct destinations, each numbered as given. A
// null array stands for all. Edges come by new destination, then by old source and id; or with
// null `dst`, by new source, then by old destination and id.
GRT_API Derived Submatrix(const Graph& graph, const NDArray& src, const NDArray& dst);

// The same with one set of distinct nodes.
GRT_API Derived Subgraph(const Graph& graph, const NDArray& nodes);

// The Subgraph of the nodes within `hops` edges of some distinct seeds, and those nodes: the seeds,
// and then by distance and by id. kIn follows edges backwards, as messages to the seeds come.
enum class Direction : uint8_t { kIn, kOut, kBoth };
GRT_API std::pair<Derived, NDArray> KHopSubgraph(const Graph& graph, const NDArray& seeds,
                                                 int64_t hops,
                                                 Direction direction = Direction::kIn);

// These three keep every edge under its id.

// Node v becomes mapping[v], so nodes may merge. Without a count, the nodes run up to the greatest.
GRT_API Graph Relabel(const Graph& graph, const NDArray& mapping,
                      std::optional<int64_t> num_nodes = std::nullopt);

// Node i is the old order[i].
GRT_API Graph Permute(const Graph& graph, const NDArray& order);

// Without the nodes that have no edge; and the old id of each that remains, rising.
GRT_API std::pair<Graph, NDArray> Compact(const Graph& graph);

// An order for Permute, ignoring direction. kReverseCuthillMcKee puts neighbours near each other,
// and needs the CPU; kDegree puts the nodes with most edges first.
enum class Ordering : uint8_t { kReverseCuthillMcKee, kDegree };
GRT_API NDArray LocalityOrder(const Graph& graph, Ordering method = Ordering::kReverseCuthillMcKee);

// Graphs side by side. Part i has the ids from entry i to entry i + 1 of each array of offsets.
struct Batched {
  Graph graph;
  NDArray src_offsets;
  NDArray dst_offsets;
  NDArray edge_offsets;
};
GRT_API Batched Batch(const std::vector<Graph>& graphs);

// Throws a value error if the offsets do not fit the graph, or an edge leaves its part.
GRT_API std::vector<Graph> Unbatch(const Batched& batch);

// A matrix, with one edge for each pair, in storage order. An entry that comes to zero stays.
struct Weighted {
  Graph graph;
  NDArray weights;
};

// Reduces the float weights, of any one row shape, of each pair's edges in graphs of one size.
GRT_API Weighted SparseSum(const std::vector<Graph>& graphs, const std::vector<NDArray>& weights,
                           Reducer reduce = Reducer::kSum);

// An edge for each pair that an edge of `a` and then one of `b` join, weighted by the sum of those
// paths' products. Weights are one float per edge, or null for ones; with neither, the result is
// float32. It needs the CPU.
GRT_API Weighted SparseProduct(const Graph& a, const Graph& b, const NDArray& a_weights = {},
                               const NDArray& b_weights = {});

// A copy in named shared memory, grouped both ways, which other processes open without a copy.
// Names and errors are as in runtime/shared_memory.h.
GRT_API Graph ToShared(const Graph& graph, const std::optional<std::string>& name = std::nullopt);
GRT_API Graph OpenSharedGraph(const std::string& name);
GRT_API std::optional<std::string> SharedName(const Graph& graph);

}  // namespace graphrt

#endif  // GRAPHRT_GRAPH_STRUCTURE_H_
