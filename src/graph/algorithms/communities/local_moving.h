#ifndef GRAPHRT_SRC_GRAPH_ALGORITHMS_COMMUNITIES_LOCAL_MOVING_H_
#define GRAPHRT_SRC_GRAPH_ALGORITHMS_COMMUNITIES_LOCAL_MOVING_H_

#include "graph/algorithms/communities/network.h"

namespace graphrt::algorithms {

// Moves single nodes to the communities that suit them best, in sweeps over `order`, until a sweep
// adds less than `tolerance` to the modularity. Returns what all of them added.
double MoveNodes(const Network& network, double resolution, double tolerance,
                 std::span<const int32_t> order, Labels& communities);

}  // namespace graphrt::algorithms

#endif  // GRAPHRT_SRC_GRAPH_ALGORITHMS_COMMUNITIES_LOCAL_MOVING_H_
