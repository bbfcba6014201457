// Random neighbours, walks and non-edges. The caller has checked the arguments; see
// graph/sampling.h.
#ifndef GRAPHRT_SRC_ARRAY_SAMPLING_SAMPLING_H_
#define GRAPHRT_SRC_ARRAY_SAMPLING_SAMPLING_H_

#include <cstdint>
#include <optional>

#include "array/core/random.h"
#include "array/sampling/times.h"
#include "array/sparse/adjacency.h"
#include "array/sparse/sparse.h"

namespace graphrt::array {

// A block, whose sources begin with its destinations.
struct Layer {
  Coo edges;
  NDArray src_nodes;  // These three are int64.
  NDArray dst_nodes;
  NDArray edge_ids;
};

// Draws incoming edges. `prob` is from EdgeValues::Check and `exclude` is int64, and overwritten;
// either may be null. With a `timeline`, each node sees only the past of its tree.
class NeighborSampler {
 public:
  NeighborSampler(const Checker& check, const Adjacency& edges, NDArray prob, bool replace,
                  const NDArray& exclude, const Timeline* timeline = nullptr,
                  bool takes_latest = false);

  // The entries' `rows` index `nodes`. `trees` has an int32 for each of those, or is null.
  Entries Draw(const NDArray& nodes, int64_t fanout, Random random,
               const NDArray& trees = {}) const;

  // On a GPU, a bounded fanout is drawn and renumbered in one step, with one wait. `nodes` are
  // int32 or int64, and unchecked: the result is nothing unless they are distinct and in range.
  static bool CanDrawLayer(const Adjacency& edges, int64_t num_nodes, int64_t fanout);
  std::optional<Layer> DrawLayer(const NDArray& nodes, int64_t fanout, Random random) const;

 private:
  Checker check_;
  const Csr& csr_;
  NDArray prob_;
  bool replace_;
  NDArray excluded_;  // Positions, distinct and rising.
  const Timeline* timeline_;
  bool takes_latest_;
};

struct WalkRules {
  double p;
  double q;
  double restart;
  NDArray prob;
};
NDArray Walk(const Checker& check, const Csr& outgoing, const NDArray& starts, int64_t length,
             const WalkRules& rules, Random random);

// As int64, in `rows` (destinations) and `cols` (sources).
Entries DrawNonEdges(const Checker& check, const Adjacency& edges, bool bipartite, int64_t count,
                     Random random);

// `count` distinct destinations for each of some int32 sources in turn, as int64.
NDArray DrawNonNeighbors(const Checker& check, const Adjacency& edges, bool bipartite,
                         const NDArray& sources, int64_t count, Random random);

}  // namespace graphrt::array

#endif  // GRAPHRT_SRC_ARRAY_SAMPLING_SAMPLING_H_
