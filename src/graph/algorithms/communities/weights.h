// The arguments that modularity and its optimisers share.
#ifndef GRAPHRT_SRC_GRAPH_ALGORITHMS_COMMUNITIES_WEIGHTS_H_
#define GRAPHRT_SRC_GRAPH_ALGORITHMS_COMMUNITIES_WEIGHTS_H_

#include <cmath>

#include "graph/algorithms/edge_weights.h"

namespace graphrt::algorithms {

// Modularity does not change with the unit of weight. These are multiplied by a power of two that
// brings the greatest near 1, so that no sum overflows.
class ScaledWeights {
 public:
  ScaledWeights(const Checker& check, const Graph& graph, const NDArray& weights)
      : weights_(check, graph, weights, EdgeWeights::kFinite),
        scale_(std::ldexp(1.0, -std::max(std::ilogb(weights_.greatest()), -1000))) {}

  bool given() const { return weights_.given(); }

  // Clamped, since another thread may write to the array after the check.
  double operator[](int64_t edge) const {
    const double scaled = weights_[edge] * scale_;
    return scaled > 0 ? std::min(scaled, 2.0) : 0;
  }

 private:
  EdgeWeights weights_;
  double scale_;
};

inline void CheckResolution(const Checker& check, double resolution) {
  if (!EdgeValues::IsWeight(resolution))
    check.Fail(ErrorKind::kValue, "resolution must be finite and not negative, got ", resolution);
}

}  // namespace graphrt::algorithms

#endif  // GRAPHRT_SRC_GRAPH_ALGORITHMS_COMMUNITIES_WEIGHTS_H_
