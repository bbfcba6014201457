// Weak components by union-find with sampling, after Afforest (Sutton, Ben-Nun and Barak, 2018).
//
// Most of the largest component is found cheaply, and only edges outside it need the forest. If the
// graph has its edges grouped both ways, a search finds that part, and its rows are never read.
// Otherwise it is grown from a hub in a pass over the edges, and no grouping is built. A root is
// always linked under a smaller one, which makes it the label.
#include <array>

#include "array/core/random.h"
#include "graph/algorithms/forest.h"
#include "graph/algorithms/paths/bfs.h"

namespace graphrt {
namespace algorithms {
namespace {

// Joins nodes that are known to be connected. No other thread may be joining.
template <class ForEachMember>
void JoinMembers(const Forest& forest, const ForEachMember& for_each_member) {
  int32_t root = INT32_MAX;
  for_each_member([&](int32_t node) {
    const int32_t own = forest.Root(node);
    if (root != INT32_MAX) forest.parents[std::max(root, own)] = std::min(root, own);
    root = std::min(root, own);
  });
}

void JoinBySearch(const Forest& forest, const Graph& graph) {
  const NeighborLists out = Outgoing(graph);
  // The end of some edge is likely to be a hub.
  Bitmap reached = Reach(graph, out.cols[out.edges() / 2]);
  JoinMembers(forest,
              [&](const auto& visit) { reached.ForEach(0, std::ssize(reached.words), visit); });
  for (uint64_t& word : reached.words) word = ~word;
  ParallelRanges(std::ssize(reached.words), 64 * 8, [&](int64_t begin, int64_t end) {
    reached.ForEach(begin, end, [&](int32_t node) {
      // No edge leaves what was reached, so the others' outgoing edges are all that remain.
      for (const int32_t next : node < out.nodes ? out[node] : std::span<const int32_t>())
        forest.Join(node, next);
    });
  });
}

uint32_t CommonestOfSample(const uint32_t* ids, int64_t count) {
  std::vector<uint32_t> sample(std::min<int64_t>(count / 256 + 1, 1024));
  for (size_t i = 0; i < sample.size(); ++i) sample[i] = ids[Random(0).Below(i, count)];
  std::ranges::sort(sample);
  size_t most = 0;
  uint32_t commonest = sample.front();
  for (size_t i = 0; i + most < sample.size(); ++i) {
    for (; i + most < sample.size() && sample[i + most] == sample[i]; ++most) commonest = sample[i];
  }
  return commonest;
}

// The nodes known to be in the component of some hub. As bits, they stay in the nearest caches.
class alignas(64) Giant {
 public:
  Giant(const Coo& coo, int64_t nodes)
      : src_(Data<uint32_t>(coo.src)), dst_(Data<uint32_t>(coo.dst)), members_(nodes) {
    const uint32_t hub = CommonestOfSample(src_, coo.src.size());
    members_.words[hub / 64] = uint64_t{1} << hub % 64;
  }

  const Bitmap& members() const { return members_; }

  void Merge(const Giant& other) {
    std::ranges::transform(members_.words, other.members_.words, members_.words.begin(),
                           std::bit_or());
  }

  // Takes in the other end of each edge that has one end here. Returns how many then lie within.
  int64_t Grow(int64_t begin, int64_t end) {
    int64_t within = 0;
    for (int64_t edge = begin; edge < end; ++edge) within += Spread(src_[edge], dst_[edge]) ? 1 : 0;
    return within;
  }

  // The same, and the edges that have no end here wait for a second chance.
  void GrowOrJoin(const Forest& forest, int64_t begin, int64_t end) {
    constexpr int64_t kRun = 256;
    for (; begin < end; begin += kRun) {
      const uint32_t* src = src_ + begin;
      const uint32_t* dst = dst_ + begin;
      const uint64_t* words = members_.words.data();
      std::array<uint8_t, kRun> doubtful;
      size_t count = 0;
      for (int64_t i = 0, size = std::min(kRun, end - begin); i < size; ++i) {
        doubtful[count] = static_cast<uint8_t>(i);
        count += ~(words[src[i] / 64] >> src[i] % 64 & words[dst[i] / 64] >> dst[i] % 64) & 1;
      }
      for (const uint8_t i : std::span(doubtful).first(count)) {
        if (Spread(src[i], dst[i])) continue;
        if (waiting_pays_) {
          waiting_.emplace_back(src[i], dst[i]);
        } else {
          forest.Join(static_cast<int32_t>(src[i]), static_cast<int32_t>(dst[i]));
        }
      }
      if (waiting_.size() >= kMostWaiting) Settle(forest);
    }
  }

  // Most edges that waited touch the giant by now. The others go to the forest.
  void Settle(const Forest& forest) {
    size_t joined = 0;
    for (const auto& [a, b] : waiting_) {
      if (Spread(a, b)) continue;
      forest.Join(static_cast<int32_t>(a), static_cast<int32_t>(b));
      ++joined;
    }
    waiting_pays_ = 8 * joined < 7 * waiting_.size();  // Not on a road map, which has no hubs.
    waiting_.clear();
  }

 private:
  static constexpr size_t kMostWaiting = 1 << 17;  // A megabyte.

  // Whether either end is here. If so, both are afterwards.
  bool Spread(uint32_t a, uint32_t b) {
    uint64_t* words = members_.words.data();
    const uint64_t either = (words[a / 64] >> a % 64 | words[b / 64] >> b % 64) & 1;
    words[a / 64] |= either << a % 64;
    words[b / 64] |= either << b % 64;
    return either != 0;
  }

  const uint32_t* src_;
  const uint32_t* dst_;
  Bitmap members_;
  std::vector<std::pair<uint32_t, uint32_t>> waiting_;
  bool waiting_pays_ = true;
};

void JoinByGrowth(const Forest& forest, const Coo& coo, int64_t nodes) {
  constexpr int64_t kStep = 1 << 14;
  const int64_t edges = coo.src.size();
  const int64_t tasks = (edges + kStep - 1) / kStep;
  const auto end_of = [=](int64_t task) { return std::min(edges, (task + 1) * kStep); };
  // A head start, until half of the edges touch it or it proves slow. The edges may be in any
  // order, so they are taken from all over.
  Giant start(coo, nodes);
  for (int64_t draw = 0, most = std::min(tasks, 3 * nodes / kStep); draw < most; ++draw) {
    constexpr int64_t kPiece = 512;
    int64_t within = 0;
    for (int64_t piece = 0; piece < kStep / kPiece; ++piece) {
      const int64_t begin = Random(draw).Below(piece, edges);
      within += start.Grow(begin, std::min(edges, begin + kPiece));
    }
    if (2 * within > kStep || (within < 8 && 4 * draw > most)) break;
    CheckInterrupt();
  }
  // Each thread grows its own copy, so that they seldom write to shared memory.
  std::vector<Giant> giants(WorkersFor(edges), start);
  ParallelFor(tasks, static_cast<int>(giants.size()), [&](int64_t task, int worker) {
    giants[worker].GrowOrJoin(forest, task * kStep, end_of(task));
  });
  for (Giant& own : giants) {
    own.Settle(forest);
    start.Merge(own);
  }
  JoinMembers(forest, [&](const auto& visit) {
    start.members().ForEach(0, std::ssize(start.members().words), visit);
  });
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
        : algorithms::JoinByGrowth(forest, edges.coo(), nodes);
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
