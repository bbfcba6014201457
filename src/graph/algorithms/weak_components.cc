// Weak components by union-find with sampling, after Afforest (Sutton, Ben-Nun and Barak, 2018).
//
// Most of the largest component is found cheaply, and only edges outside it need the forest. If the
// graph has its edges grouped both ways, a search finds that part, and its rows are never read.
// Otherwise a sample of the edges does, and no grouping is built. A root is always linked under a
// smaller one, which makes it the label.
#include <array>
#include <numeric>

#include "array/core/random.h"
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

// Joins nodes that are known to be connected. No other thread may be joining.
void JoinMembers(const Forest& forest, const Bitmap& members) {
  int32_t root = INT32_MAX;
  members.ForEach(0, std::ssize(members.words), [&](int32_t node) {
    const int32_t own = forest.Root(node);
    if (root != INT32_MAX) forest.parents[std::max(root, own)] = std::min(root, own);
    root = std::min(root, own);
  });
}

void JoinBySearch(const Forest& forest, const Graph& graph) {
  const NeighborLists out = Outgoing(graph);
  // The end of some edge is likely to be a hub.
  Bitmap reached = Reach(graph, out.cols[out.edges() / 2], nullptr);
  JoinMembers(forest, reached);
  for (uint64_t& word : reached.words) word = ~word;
  ParallelRanges(std::ssize(reached.words), 64 * 8, [&](int64_t begin, int64_t end) {
    reached.ForEach(begin, end, [&](int32_t node) {
      // No edge leaves what was reached, so the others' outgoing edges are all that remain.
      for (const int32_t next : node < out.nodes ? out[node] : std::span<const int32_t>())
        forest.Join(node, next);
    });
  });
}

Bitmap LargestTree(const Forest& forest, int64_t nodes) {
  std::array<int32_t, 63> roots{};
  for (size_t i = 0; i < roots.size(); ++i)
    roots[i] = forest.Root(static_cast<int32_t>(Random(0).Below(i, nodes)));
  const int32_t root =
      std::ranges::max(roots, {}, [&](int32_t one) { return std::ranges::count(roots, one); });
  Bitmap members(nodes);
  // A parent is smaller than its child, so its bit is ready.
  members.words[root / 64] = uint64_t{1} << root % 64;
  for (int32_t node = root + 1; node < nodes; ++node)
    members.words[node / 64] |= uint64_t{members[forest.parents[node]]} << node % 64;
  return members;
}

void JoinBySample(const Forest& forest, const Coo& coo, int64_t nodes) {
  const int32_t* src = Data<int32_t>(coo.src);
  const int32_t* dst = Data<int32_t>(coo.dst);
  const int64_t edges = coo.src.size();
  const int64_t stride = 2 * edges / nodes + 1;
  ParallelRanges(edges / stride, 1, [=](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) forest.Join(src[i * stride], dst[i * stride]);
  });
  // Each thread grows its own copy, so that they seldom write to shared memory.
  constexpr int64_t kStep = 1 << 16;
  std::vector<Bitmap> largest(WorkersFor(edges), LargestTree(forest, nodes));
  ParallelFor(
      (edges + kStep - 1) / kStep, static_cast<int>(largest.size()), [&](int64_t task, int worker) {
        uint64_t* words = largest[worker].words.data();
        for (int64_t edge = task * kStep, end = std::min(edges, edge + kStep); edge < end; ++edge) {
          const uint32_t a = src[edge];
          const uint32_t b = dst[edge];
          const uint64_t has_a = words[a / 64] >> a % 64;
          const uint64_t has_b = words[b / 64] >> b % 64;
          if ((has_a & has_b & 1) != 0) continue;
          if (((has_a | has_b) & 1) == 0) {
            forest.Join(src[edge], dst[edge]);
          } else {
            words[a / 64] |= uint64_t{1} << a % 64;
            words[b / 64] |= uint64_t{1} << b % 64;
          }
        }
      });
  for (const Bitmap& own : largest)
    std::ranges::transform(own.words, largest[0].words, largest[0].words.begin(), std::bit_or());
  JoinMembers(forest, largest[0]);
}

}  // namespace
}  // namespace algorithms

NDArray WeakComponents(const Graph& graph) {
  const int64_t nodes = algorithms::CheckGraph(Checker("connected_components"), graph);
  const NDArray parents = Arange(0, nodes, 1, kInt32);
  const algorithms::Forest forest{Data<int32_t>(parents)};
  const Adjacency& edges = EdgesOf(graph);
  if (graph.num_edges() > 0) {
    edges.IsGrouped(Target::kSrc) && edges.IsGrouped(Target::kDst)
        ? algorithms::JoinBySearch(forest, graph)
        : algorithms::JoinBySample(forest, edges.coo(), nodes);
  }
  NDArray labels = NDArray::Empty({nodes}, kInt64);
  int64_t* out = Data<int64_t>(labels);
  for (int64_t node = 0; node < nodes; ++node) {
    out[node] = node;  // A root's; any other node's parent is smaller, and has its label.
    out[node] = out[forest.parents[node]];
  }
  return labels;
}

GRT_REGISTER("graph.connected_components(g, strong)", [](const Graph& g, bool strong) {
  return strong ? StrongComponents(g) : WeakComponents(g);
});

}  // namespace graphrt
