#include <graphrt/graph/geometry.h>

#include <algorithm>

#include "array/core/packed_types.h"
#include "array/dense/take.h"
#include "array/geometry/neighbors.h"
#include "graph/graph_object.h"

namespace graphrt {

template <>
struct ValueTraits<Neighbors> {
  static Value Pack(const Neighbors& found) {
    return Value::List({found.graph, found.distances, found.shifts, found.edge_offsets});
  }
};

template <>
struct ValueTraits<Metric> {
  static Metric Unpack(const Value& value) {
    return UnpackEnum<Metric>(value, {"euclidean", "cosine"});
  }
};

namespace {

using array::Points;

// The points, and the queries if they are others.
struct Inputs {
  Inputs(const Checker& check, const NDArray& pos, const SearchOptions& options)
      : points(check, "pos", pos, "offsets", options.offsets) {
    if (!options.query && options.query_offsets)
      check.Fail(ErrorKind::kValue, "query_offsets needs query");
    if (!options.query) return;
    check.OnDevice("query", options.query, "pos", pos.device());
    others.emplace(check, "query", options.query, "query_offsets", options.query_offsets);
    if (others->dims() != points.dims()) {
      check.Fail(ErrorKind::kValue, "query must have the ", points.dims(), " axes of pos, got ",
                 others->dims());
    }
    if (others->structures() != points.structures()) {
      check.Fail(ErrorKind::kValue, "query_offsets must cut query into the ", points.structures(),
                 " structures of pos, got ", others->structures());
    }
  }

  Neighbors Search(const Checker& check, array::NeighborRules rules, bool loop) const {
    const Points& queries = others ? *others : points;
    rules.drops_self = !loop && !others;
    const auto [csr, distances, shifts] = array::FindNeighbors(check, points, queries, rules);
    const Adjacency edges({csr.indices, RowOfEach(csr.offsets, csr.num_edges, kInt32)},
                          points.size(), queries.size());
    edges.Adopt(Target::kDst, csr);
    return {GraphObject::Make(edges, others.has_value()), distances, shifts,
            array::Take(csr.offsets, queries.offsets, check)};
  }

  Points points;
  std::optional<Points> others;
};

// One value stands for all.
template <class T>
std::vector<T> OneOrEach(const Checker& check, std::string_view name, const std::vector<T>& given,
                         int64_t count, std::string_view items) {
  if (given.size() == 1) return std::vector<T>(count, given.front());
  if (std::ssize(given) == count) return given;
  check.Fail(ErrorKind::kValue, name, " must be one number, or one for each of ", count, " ", items,
             ", got ", given.size());
}

}  // namespace

Neighbors RadiusGraph(const NDArray& pos, double r, const RadiusOptions& options) {
  const Checker check("radius_graph");
  if (!(r >= 0) || (options.cell && std::isinf(r))) {
    check.Fail(ErrorKind::kValue, "r must not be negative or NaN, nor infinite with a cell, got ",
               r);
  }
  const int64_t cap = options.max_neighbors.value_or(INT64_MAX);
  NotNegative(check, "max_neighbors", cap);
  const Inputs in(check, pos, options);
  const NDArray lattices =
      options.cell ? array::Lattices(check, in.points, options.cell, options.pbc, r) : NDArray();
  return in.Search(check, {.r = r, .cap = cap, .lattices = lattices, .dtype = pos.dtype()},
                   options.loop);
}

Neighbors KnnGraph(const NDArray& pos, int64_t k, const SearchOptions& options, Metric metric) {
  const Checker check("knn_graph");
  NotNegative(check, "k", k);
  const Inputs in(check, pos, options);
  const bool is_cosine = metric == Metric::kCosine;
  if (is_cosine) in.points.Normalize(check, "pos");
  if (is_cosine && in.others) in.others->Normalize(check, "query");
  return in.Search(check, {.cap = k, .is_cosine = is_cosine, .dtype = pos.dtype()}, options.loop);
}

NDArray FarthestPoints(const NDArray& pos, const std::vector<int64_t>& counts,
                       const NDArray& offsets, const std::vector<int64_t>& starts) {
  const Checker check("farthest_points");
  const Points points(check, "pos", pos, "offsets", offsets);
  Shape own_counts = OneOrEach(check, "count", counts, points.structures(), "structures");
  Shape own_starts = OneOrEach(check, "start", starts, points.structures(), "structures");
  for (int64_t s = 0; s < points.structures(); ++s) {
    NotNegative(check, "count", own_counts[s]);
    own_counts[s] = std::min(own_counts[s], points.SizeOf(s));
    if (own_counts[s] == 0) own_starts[s] = 0;
    if (own_counts[s] > 0 && (own_starts[s] < 0 || own_starts[s] >= points.SizeOf(s))) {
      check.Fail(ErrorKind::kIndex, "start is ", own_starts[s], ", outside the ", points.SizeOf(s),
                 " points of structure ", s);
    }
  }
  return array::FindFarthest(check, points, own_counts, own_starts);
}

NDArray VoxelCluster(const NDArray& pos, const std::vector<double>& size, const NDArray& offsets) {
  const Checker check("voxel_cluster");
  for (const double length : size) {
    if (!(length > 0)) check.Fail(ErrorKind::kValue, "size must be positive, got ", length);
  }
  const Points points(check, "pos", pos, "offsets", offsets);
  if (points.size() == 0) return check.Empty({0}, kInt64, points.device());
  return array::LabelVoxels(points, OneOrEach(check, "size", size, points.dims(), "axes"));
}

GRT_REGISTER(
    "graph.radius_graph(pos, r, offsets, query, query_offsets, loop, cell, pbc, max_neighbors)",
    [](const NDArray& pos, double r, const MaybeArray& offsets, const MaybeArray& query,
       const MaybeArray& query_offsets, bool loop, const MaybeArray& cell, const MaybeArray& pbc,
       std::optional<int64_t> max_neighbors) {
      return RadiusGraph(pos, r, {{offsets, query, query_offsets, loop}, cell, pbc, max_neighbors});
    });
GRT_REGISTER("graph.knn_graph(pos, k, offsets, query, query_offsets, loop, metric)",
             [](const NDArray& pos, int64_t k, const MaybeArray& offsets, const MaybeArray& query,
                const MaybeArray& query_offsets, bool loop, Metric metric) {
               return KnnGraph(pos, k, {offsets, query, query_offsets, loop}, metric);
             });
GRT_REGISTER("graph.farthest_points(pos, count, offsets, start)",
             [](const NDArray& pos, const Shape& count, const MaybeArray& offsets,
                const Shape& start) { return FarthestPoints(pos, count, offsets, start); });
GRT_REGISTER("graph.voxel_cluster(pos, size, offsets)",
             [](const NDArray& pos, const std::vector<double>& size, const MaybeArray& offsets) {
               return VoxelCluster(pos, size, offsets);
             });

}  // namespace graphrt
