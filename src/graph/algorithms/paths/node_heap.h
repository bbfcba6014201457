// A priority queue of nodes, in which a node's key can fall.
#ifndef GRAPHRT_SRC_GRAPH_ALGORITHMS_PATHS_NODE_HEAP_H_
#define GRAPHRT_SRC_GRAPH_ALGORITHMS_PATHS_NODE_HEAP_H_

#include <utility>
#include <vector>

#include "graph/algorithms/support.h"

namespace graphrt::algorithms {

class NodeHeap {
 public:
  explicit NodeHeap(int64_t nodes)
      : keys_(nodes + kChildren, kInfinity), nodes_(nodes), places_(nodes, kAbsent) {}

  bool empty() const { return size_ == 0; }
  int32_t top() const { return nodes_[0]; }

  // Adds the node, or lowers its key. Returns false if it has one as low. The key must be finite.
  bool Offer(int32_t node, double key) {
    const int32_t place = places_[node];
    if (place != kAbsent && keys_[place] <= key) return false;
    Raise(place == kAbsent ? size_++ : place, node, key);
    return true;
  }

  // The gap sinks to a leaf with no test on the way, and the last entry rises from there.
  int32_t Pop() {
    const int32_t first_out = top();
    const double last = std::exchange(keys_[--size_], kInfinity);
    int64_t gap = 0;
    for (int64_t first = 1; first < size_; first = gap * kChildren + 1) {
      const double* keys = keys_.data() + first;
      const int64_t left = keys[1] < keys[0] ? 1 : 0;
      const int64_t right = keys[3] < keys[2] ? 3 : 2;
      const int64_t least = first + left + (keys[right] < keys[left] ? 1 : 0) * (right - left);
      Put(gap, nodes_[least], keys_[least]);
      gap = least;
    }
    if (size_ > 0) Raise(gap, nodes_[size_], last);
    places_[first_out] = kAbsent;
    return first_out;
  }

 private:
  static constexpr int64_t kChildren = 4;
  static constexpr int32_t kAbsent = -1;

  void Put(int64_t place, int32_t node, double key) {
    keys_[place] = key;
    nodes_[place] = node;
    places_[node] = static_cast<int32_t>(place);
  }

  void Raise(int64_t place, int32_t node, double key) {
    for (int64_t above = 0; place > 0 && key < keys_[above = (place - 1) / kChildren];
         place = above)
      Put(place, nodes_[above], keys_[above]);
    Put(place, node, key);
  }

  std::vector<double> keys_;  // Those past the end are infinite.
  Buffer<int32_t> nodes_;
  std::vector<int32_t> places_;
  int64_t size_ = 0;
};

}  // namespace graphrt::algorithms

#endif  // GRAPHRT_SRC_GRAPH_ALGORITHMS_PATHS_NODE_HEAP_H_
