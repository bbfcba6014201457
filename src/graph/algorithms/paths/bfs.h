#ifndef GRAPHRT_SRC_GRAPH_ALGORITHMS_PATHS_BFS_H_
#define GRAPHRT_SRC_GRAPH_ALGORITHMS_PATHS_BFS_H_

#include <graphrt/graph/graph.h>

#include <bit>
#include <cstdint>
#include <vector>

namespace graphrt::algorithms {

// A bit for each node.
class Bitmap {
 public:
  explicit Bitmap(int64_t nodes) : words(nodes / 64 + 1) {}

  bool operator[](uint32_t node) const { return (words[node / 64] >> node % 64 & 1) != 0; }

  // Calls visit(node) for each bit that is set in a range of words, rising.
  template <class Visit>
  void ForEach(int64_t begin, int64_t end, const Visit& visit) const {
    for (int64_t word = begin; word < end; ++word) {
      for (uint64_t bits = words[word]; bits != 0; bits &= bits - 1)
        visit(static_cast<int32_t>(word * 64 + std::countr_zero(bits)));
    }
  }

  std::vector<uint64_t> words;
};

// The nodes that `source` reaches.
Bitmap Reach(const Graph& graph, int32_t source);

}  // namespace graphrt::algorithms

#endif  // GRAPHRT_SRC_GRAPH_ALGORITHMS_PATHS_BFS_H_
