// The front of a search for neighbours: it picks the method, and sizes the result.
#ifndef GRAPHRT_SRC_ARRAY_GEOMETRY_NEIGHBORS_H_
#define GRAPHRT_SRC_ARRAY_GEOMETRY_NEIGHBORS_H_

#include <cstdint>
#include <vector>

#include "array/geometry/search.h"
#include "array/sparse/csr.h"

namespace graphrt {
namespace array {

struct NeighborRules {
  double r = INFINITY;
  int64_t cap = INT64_MAX;
  bool drops_self = false;  // Only if the queries are the points.
  bool is_cosine = false;   // Both then have length 1.
  NDArray lattices = {};    // From Lattices, or null.
  DType dtype = kFloat64;   // Of the distances.
};

struct FoundNeighbors {
  Csr csr;
  NDArray distances;
  NDArray shifts;
};

// `queries` may be `points` itself.
FoundNeighbors FindNeighbors(const Checker& check, const Points& points, const Points& queries,
                             const NeighborRules& rules);

// Int64 ids. The counts are at most the structures' sizes, and the starts within them.
NDArray FindFarthest(const Checker& check, const Points& points, const Shape& counts,
                     const Shape& starts);

// There is a point or more, and a size for each axis.
NDArray LabelVoxels(const Points& points, const std::vector<double>& sizes);

}  // namespace array

namespace kernel {

// These two are for the CPU. Each runs the second pass if the job has `offsets`, or else the first.
struct SearchByTree {
  static constexpr const char* kName = "search";
  const SearchJob& job;
  int64_t num_queries;
  std::vector<NDArray>& notes;  // From the first pass for the second. Empty before it.
  int64_t heap;                 // How many keys a row may need.
};

// For points with many axes, among which a tree rules nothing out. The job has no tree.
struct SearchByProducts {
  static constexpr const char* kName = "search";
  const SearchJob& job;
  const array::Points& points;
  const array::Points& queries;
  int64_t heap;  // How many keys a row may need.
};

// `offsets` are those of each structure's part of `out`. `starts` are ids, as `out` gets.
struct Farthest {
  static constexpr const char* kName = "farthest_points";
  const NDArray& out;
  const array::Points& points;
  const Shape& offsets;
  const Shape& starts;
};

}  // namespace kernel
}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_GEOMETRY_NEIGHBORS_H_
