// Union-find that threads may share. A root is always linked under a smaller one.
#ifndef GRAPHRT_SRC_GRAPH_ALGORITHMS_FOREST_H_
#define GRAPHRT_SRC_GRAPH_ALGORITHMS_FOREST_H_

#include "graph/algorithms/support.h"

namespace graphrt::algorithms {

struct Forest {
  // It halves the path as it goes. Racing with a link is safe, since only roots are linked.
  int32_t Root(int32_t node) const {
    for (int32_t parent = Load(parents[node]);; parent = Load(parents[node])) {
      const int32_t above = Load(parents[parent]);
      if (above == parent) return parent;
      Store(parents[node], above);
      node = above;
    }
  }

  // False if they were in one tree already.
  bool Join(int32_t a, int32_t b) const {
    while ((a = Root(a)) != (b = Root(b))) {
      int32_t high = std::max(a, b);
      if (std::atomic_ref(parents[high]).compare_exchange_strong(high, std::min(a, b))) return true;
    }
    return false;
  }

  // Makes each node's parent its root. No other thread may be at work.
  void Flatten(int64_t nodes) const {
    for (int64_t node = 0; node < nodes; ++node) parents[node] = parents[parents[node]];
  }

  int32_t* parents;
};

}  // namespace graphrt::algorithms

#endif  // GRAPHRT_SRC_GRAPH_ALGORITHMS_FOREST_H_
