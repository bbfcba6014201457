// The arguments of one typed sample, checked.
#ifndef GRAPHRT_SRC_GRAPH_SAMPLING_REQUEST_H_
#define GRAPHRT_SRC_GRAPH_SAMPLING_REQUEST_H_

#include <graphrt/graph/typed_sampling.h>

#include <optional>
#include <vector>

#include "array/sampling/borrowed.h"

namespace graphrt {

// Some int32 nodes of one type. `trees` is null, or has each one's seed.
struct TreeNodes {
  NDArray ids;
  NDArray trees;
};

struct Request {
  struct OfRelation {
    std::optional<array::BorrowedCsr> borrowed;  // Unless it is a Graph.
    int64_t num_edges = 0;
    NDArray prob;
    NDArray exclude;
    std::optional<array::Times> times;
    NDArray cutoffs;  // A key for each tree, if there are times.
  };

  Request(const Checker& checker, const HeteroGraph& typed, const std::vector<Seeds>& given,
          const TypedOptions& chosen);

  Checker check;
  const HeteroGraph& graph;
  const TypedOptions& options;
  Device device = kCpu;
  size_t hops = 0;
  int64_t num_seeds = 0;
  bool has_times = false;
  std::vector<TreeNodes> seeds;  // By type.
  std::vector<OfRelation> relations;

 private:
  void CheckGraph();

  // Adds a relation. Gives its device, and whether it has these counts.
  std::pair<Device, bool> TakeEdges(const std::variant<Graph, CsrArrays>& given, int64_t num_src,
                                    int64_t num_dst, bool is_square);

  void CheckTimeOptions(const std::vector<Seeds>& given);
  std::vector<array::Times> TakeSeeds(const std::vector<Seeds>& given);
  std::optional<array::Times> NodeTimes(int64_t type) const;
  std::string Named(std::string_view argument, int64_t type) const;
  std::string Named(std::string_view argument, const Relation& relation) const;
};

}  // namespace graphrt

#endif  // GRAPHRT_SRC_GRAPH_SAMPLING_REQUEST_H_
