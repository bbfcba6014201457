// Graph algorithms, on the CPU's threads. No result depends on how many there are.
//
// Each throws a value error for a bipartite graph, a runtime error for one on a GPU, and an index
// error for a source out of range. Weights are one real number for each edge, of any dtype. Ids and
// counts come back as int64, and other numbers as float64.
#ifndef GRAPHRT_GRAPH_ALGORITHMS_H_
#define GRAPHRT_GRAPH_ALGORITHMS_H_

#include <graphrt/graph/graph.h>

#include <cstdint>
#include <functional>
#include <optional>

namespace graphrt {

// The hops from `source` along outgoing edges, or -1. If `parents` is given, it receives each
// node's lowest predecessor that is a hop nearer, or -1; the source is its own.
GRT_API NDArray Bfs(const Graph& graph, int64_t source, NDArray* parents = nullptr);

// The least sum of weights from `source`, or infinity. A negative or NaN weight is a value error.
GRT_API NDArray Sssp(const Graph& graph, int64_t source, const NDArray& weights);

// Those two, from the nearest of some sources. With weights, a node's parent is its lowest
// predecessor on a shortest path that is nearer, if any is; parents never form a cycle.
GRT_API NDArray MultiSourceBfs(const Graph& graph, const NDArray& sources,
                               NDArray* parents = nullptr);
GRT_API NDArray MultiSourceSssp(const Graph& graph, const NDArray& sources, const NDArray& weights,
                                NDArray* parents = nullptr);

// For each node: with r others that reach it, r over the sum of their distances to it, times
// r / (nodes - 1). It is 0 if that sum is. With null `weights`, distances are hops.
GRT_API NDArray Closeness(const Graph& graph, const NDArray& weights = {});

// The ids of its edges, rising. Direction is ignored, and of equal weights the lowest id is
// lighter.
GRT_API NDArray MinimumSpanningForest(const Graph& graph, const NDArray& weights);

// Communities of high modularity, numbered by size and then by their smallest nodes. Each edge adds
// its weight to the pair that it joins, whatever its direction. Leiden's communities are connected.
struct CommunityOptions {
  NDArray weights = {};
  double resolution = 1;
  uint64_t seed = 0;
};
GRT_API NDArray Leiden(const Graph& graph, const CommunityOptions& options = {});
GRT_API NDArray Louvain(const Graph& graph, const CommunityOptions& options = {});

// Labels are any integers, one for each node. It is 0 for a graph with no weight.
GRT_API double Modularity(const Graph& graph, const NDArray& labels, const NDArray& weights = {},
                          double resolution = 1);

// It stops once the scores change by less than `tol` in all, and throws a value error if that takes
// more than `max_iterations`; or it takes exactly `iterations` steps. Jumps, and the score of nodes
// with no weight going out, are spread in proportion to `personalization`, or else evenly.
struct PageRankOptions {
  double damping = 0.85;
  double tol = 1e-6;
  int64_t max_iterations = 1000;
  std::optional<int64_t> iterations = std::nullopt;
  NDArray weights = {};
  NDArray personalization = {};
};
GRT_API NDArray PageRank(const Graph& graph, const PageRankOptions& options = {});

// Each node's label is the smallest node of its component.
GRT_API NDArray WeakComponents(const Graph& graph);
GRT_API NDArray StrongComponents(const Graph& graph);

// These two ignore direction, loops and parallel edges.
GRT_API int64_t TriangleCount(const Graph& graph);
GRT_API NDArray CoreNumber(const Graph& graph);

// LDBC Graphalytics' LCC: of the ordered pairs of a node's neighbours, in either direction, the
// share that an edge joins. Loops and parallel edges are ignored.
GRT_API NDArray Clustering(const Graph& graph);

// Its CDLP: labels start as the ids, and at each step every node takes the label that most of its
// edges, in and out, lead to; or the lowest of those that tie.
GRT_API NDArray LabelPropagation(const Graph& graph, int64_t iterations);

// Directed and not normalised, over the shortest paths from `sources`, or if null from every node.
// Parallel edges count once. `progress(done, total)` is called now and then on the calling thread,
// and at the end; what it throws stops the run.
using Progress = std::function<void(int64_t, int64_t)>;
GRT_API NDArray Betweenness(const Graph& graph, const NDArray& sources = {},
                            const Progress& progress = {});

// The same, with paths measured by positive weights. The lightest of parallel edges counts, once.
GRT_API NDArray WeightedBetweenness(const Graph& graph, const NDArray& weights,
                                    const NDArray& sources = {}, const Progress& progress = {});

// The nodes by the length of the longest path that ends at each, and then by id. Throws a value
// error that names a cycle, if there is one.
GRT_API NDArray TopologicalSort(const Graph& graph);

// Each node's partner, or itself. In a random order, each free node takes the free node that its
// heaviest outgoing edge leads to; with null `weights`, any.
GRT_API NDArray GreedyMatching(const Graph& graph, uint64_t seed, const NDArray& weights = {});

}  // namespace graphrt

#endif  // GRAPHRT_GRAPH_ALGORITHMS_H_
