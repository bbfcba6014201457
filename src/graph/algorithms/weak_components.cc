// Weak components by union-find with sampling, after Afforest (Sutton, Ben-Nun and Barak, 2018).
//
// A sample of the edges is enough to gather most of the largest component. The other edges then
// cost two bits' lookup each, unless they have an end outside it. It reads the edges as they were
// given, so it builds no CSR. A root is always linked under a smaller one, which makes it the
// label.
#include <array>
#include <numeric>

#include "array/random.h"
#include "graph/algorithms/bfs.h"
#include "graph/algorithms/support.h"

namespace graphrt {
namespace algorithms {
namespace {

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

  void Join(int32_t a, int32_t b) const {
    while ((a = Root(a)) != (b = Root(b))) {
      int32_t high = std::max(a, b);
      if (std::atomic_ref(parents[high]).compare_exchange_strong(high, std::min(a, b))) return;
    }
  }

  int32_t* parents;
};

Bitmap LargestTree(const Forest& forest, int64_t nodes) {
  std::array<int32_t, 63> roots{};
  for (size_t i = 0; i < roots.size(); ++i)
    roots[i] = forest.Root(static_cast<int32_t>(Random(0).Below(i, nodes)));
  const int32_t root =
      std::ranges::max(roots, {}, [&](int32_t one) { return std::ranges::count(roots, one); });
  Bitmap members(nodes);
  ParallelRanges(std::ssize(members.words), 64 * 4, [&](int64_t begin, int64_t end) {
    for (int64_t node = begin * 64; node < std::min(nodes, end * 64); ++node) {
      const bool member = forest.Root(static_cast<int32_t>(node)) == root;
      members.words[node / 64] |= uint64_t{member} << node % 64;
    }
  });
  return members;
}

void JoinAll(const Forest& forest, const Coo& coo, int64_t nodes) {
  const int32_t* src = Data<int32_t>(coo.src);
  const int32_t* dst = Data<int32_t>(coo.dst);
  const int64_t edges = coo.src.size();
  const int64_t stride = edges / nodes + 1;
  ParallelRanges(edges / stride, 16, [=](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) forest.Join(src[i * stride], dst[i * stride]);
  });
  Bitmap largest = LargestTree(forest, nodes);
  ParallelRanges(edges, 2, [=, words = largest.words.data()](int64_t begin, int64_t end) {
    for (int64_t edge = begin; edge < end; ++edge) {
      const uint32_t a = src[edge];
      const uint32_t b = dst[edge];
      const uint64_t has_a = Load(words[a / 64]) >> a % 64 & 1;
      const uint64_t has_b = Load(words[b / 64]) >> b % 64 & 1;
      if ((has_a & has_b) != 0) continue;
      forest.Join(src[edge], dst[edge]);
      if ((has_a | has_b) == 0) continue;
      // A race may lose a bit, which costs only a needless join.
      const uint32_t added = has_a != 0 ? b : a;
      Store(words[added / 64], Load(words[added / 64]) | uint64_t{1} << added % 64);
    }
  });
}

}  // namespace
}  // namespace algorithms

NDArray WeakComponents(const Graph& graph) {
  const int64_t nodes = algorithms::Admit(Checker("connected_components"), graph);
  const NDArray parents = Arange(0, nodes, 1, kInt32);
  const algorithms::Forest forest{Data<int32_t>(parents)};
  if (graph.num_edges() > 0) algorithms::JoinAll(forest, EdgesOf(graph).coo(), nodes);
  NDArray labels = NDArray::Empty({nodes}, kInt64);
  ParallelRanges(nodes, 4, [=, out = Data<int64_t>(labels)](int64_t begin, int64_t end) {
    for (int64_t node = begin; node < end; ++node)
      out[node] = forest.Root(static_cast<int32_t>(node));
  });
  return labels;
}

GRT_REGISTER("graph.connected_components(g, strong)", [](const Graph& g, bool strong) {
  return strong ? StrongComponents(g) : WeakComponents(g);
});

}  // namespace graphrt
