// Random neighbourhoods, walks and non-edges.
//
// A result depends on the arguments alone: not on the thread count, the device or earlier calls.
// Ids follow the rules of graph/structure.h. `prob` has one real number for each edge, and need not
// sum to 1. A negative, infinite or NaN one is a value error, but only on an edge that is visited.
#ifndef GRAPHRT_GRAPH_SAMPLING_H_
#define GRAPHRT_GRAPH_SAMPLING_H_

#include <graphrt/graph/structure.h>

#include <cstdint>
#include <utility>
#include <vector>

namespace graphrt {

// An edge is eligible unless it is excluded or has probability 0. A node gets min(fanout, eligible)
// incoming edges; with `replace`, it gets `fanout` if any is eligible. A fanout of -1 takes each
// eligible edge once. Weighted draws are made one by one, in proportion among the edges that
// remain.
struct NeighborOptions {
  NDArray prob = {};
  bool replace = false;
  NDArray exclude = {};  // Edge ids.
};

// One layer of a minibatch. The three arrays give the original id of each of its graph's sources,
// destinations and edges. `src_nodes` begin with `dst_nodes`, and go on by first appearance.
struct Block {
  Graph graph;
  NDArray src_nodes;
  NDArray dst_nodes;
  NDArray edge_ids;
};

// Blocks and fanouts are in layer order: the last is for the seeds, which must be distinct.
GRT_API std::vector<Block> SampleBlocks(const Graph& graph, const NDArray& seeds,
                                        const std::vector<int64_t>& fanouts, uint64_t seed,
                                        const NeighborOptions& options = {});

// Some edges into distinct nodes, in a graph with all the nodes. They are those that SampleBlocks
// draws `hop` layers away from its seeds.
GRT_API Derived SampleNeighbors(const Graph& graph, const NDArray& nodes, int64_t fanout,
                                uint64_t seed, const NeighborOptions& options = {},
                                int64_t hop = 0);

// The edges into some distinct nodes, in their order.
GRT_API Block ToBlock(const Graph& graph, const NDArray& dst_nodes);

// `p` and `q` are node2vec's (Grover and Leskovec, 2016): an edge back to the previous node counts
// 1 / p times, one to a node that the previous node has an edge to once, and any other 1 / q times.
// Before each step that can be taken, the walk jumps to its start with probability `restart`.
struct WalkOptions {
  double p = 1;
  double q = 1;
  NDArray prob = {};
  double restart = 0;
};

// A row of length + 1 nodes for each start, along outgoing edges, with -1 after a dead end.
GRT_API NDArray RandomWalk(const Graph& graph, const NDArray& starts, int64_t length, uint64_t seed,
                           const WalkOptions& options = {});

// A graph in arrays that stay their owner's, and are neither copied nor checked beforehand. Edge i
// is indices[i]. An id that is out of range is an error once a sampler reads it.
struct CsrArrays {
  NDArray indptr;
  NDArray indices;
};

// The same walks, where row i lists the nodes that i has edges to. Only `p` and `q` may be set.
GRT_API NDArray RandomWalk(const CsrArrays& outgoing, const NDArray& starts, int64_t length,
                           uint64_t seed, const WalkOptions& options = {});

// The sources and destinations of `count` distinct pairs, uniform among those that are neither
// edges nor loops. A bipartite graph has no loops. Throws a value error if there are too few.
GRT_API std::pair<NDArray, NDArray> NegativeSample(const Graph& graph, int64_t count,
                                                   uint64_t seed);

// The same with `count` distinct destinations for each of `src` in turn, which may repeat.
GRT_API std::pair<NDArray, NDArray> NegativeSample(const Graph& graph, const NDArray& src,
                                                   int64_t count, uint64_t seed);

}  // namespace graphrt

#endif  // GRAPHRT_GRAPH_SAMPLING_H_
