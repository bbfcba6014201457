// Graphs from points, and choices among points.
//
// Points are the rows of an (N, D) array of float32 or float64. `offsets` cut them into structures,
// which never join; null stands for one structure. Distances are worked out in float64, in one
// order, so a result is the same on every device and instruction set. A coordinate that is not
// finite is a value error, and a result that the memory cannot hold is a memory error.
#ifndef GRAPHRT_GRAPH_GEOMETRY_H_
#define GRAPHRT_GRAPH_GEOMETRY_H_

#include <graphrt/graph/graph.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace graphrt {

// An edge runs from a point to the query that found it. Without `query`, the points are the
// queries, and only `loop` keeps a point's pair with itself.
struct SearchOptions {
  NDArray offsets = {};
  NDArray query = {};
  NDArray query_offsets = {};
  bool loop = false;
};

struct RadiusOptions : SearchOptions {
  NDArray cell = {};  // (3, 3) or (structures, 3, 3), with a lattice vector in each row.
  NDArray pbc = {};   // Bools: one, three, or three for each structure. Null is true.
  std::optional<int64_t> max_neighbors = {};
};

// The edges are in storage order. An edge's vector is pos[src] + shifts @ cell - query[dst].
struct Neighbors {
  Graph graph;
  NDArray distances;     // With the dtype of the points.
  NDArray shifts;        // (E, 3) of int32; null without a cell.
  NDArray edge_offsets;  // Of each structure's edges.
};

// The pairs that are less than `r` apart. `max_neighbors` keeps the nearest, and the lowest ids.
GRT_API Neighbors RadiusGraph(const NDArray& pos, double r, const RadiusOptions& options = {});

// Under kCosine, a distance is 1 less the cosine, and a zero vector is a value error.
enum class Metric : uint8_t { kEuclidean, kCosine };

// The `k` nearest, with ties to the lowest id; or all, where a structure has fewer.
GRT_API Neighbors KnnGraph(const NDArray& pos, int64_t k, const SearchOptions& options = {},
                           Metric metric = Metric::kEuclidean);

// Distinct ids, structure after structure, each the farthest from those before it, with ties to the
// lowest. `counts` and `starts` have one entry, or one for each structure, within which a start
// counts. A structure with too few points gives them all.
GRT_API NDArray FarthestPoints(const NDArray& pos, const std::vector<int64_t>& counts,
                               const NDArray& offsets = {},
                               const std::vector<int64_t>& starts = {0});

// Numbers the voxels floor(pos / size) that hold a point, by structure and then by coordinates, and
// gives each point's. `size` has one entry, or one for each axis.
GRT_API NDArray VoxelCluster(const NDArray& pos, const std::vector<double>& size,
                             const NDArray& offsets = {});

}  // namespace graphrt

#endif  // GRAPHRT_GRAPH_GEOMETRY_H_
