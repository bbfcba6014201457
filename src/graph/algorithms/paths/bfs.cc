// Direction-optimising breadth-first search (Beamer, Asanovic and Patterson, 2012).
//
// A small level follows its outgoing edges through a queue, and a middling one marks their ends in
// a bitmap. A large one is not followed at all: each node not yet reached looks through its
// incoming edges, and stops at the first from a node that is.
#include "graph/algorithms/paths/bfs.h"

#include <bit>

#include "graph/algorithms/frontier.h"

namespace graphrt {
namespace algorithms {
namespace {

class Search {
 public:
  Search(const Graph& graph, int64_t* hops)
      : graph_(graph),
        out_(Outgoing(graph)),
        hops_(hops),
        seen_(out_.nodes),
        fresh_(out_.nodes),
        frontier_(out_.nodes) {}

  // The sources are distinct.
  Bitmap Run(std::span<const int32_t> sources) && {
    int64_t edges = 0;
    for (const int32_t source : sources) {
      seen_.words[source / 64] |= uint64_t{1} << source % 64;
      frontier_.Push(source);
      edges += Arrive(source);
    }
    int64_t unexplored = out_.edges();
    while (edges > 0) {
      ++depth_;
      unexplored -= edges;
      // Looking back may cost every node and unexplored edge, so the level must be a fixed share of
      // both: that keeps the whole search linear.
      const bool look_back = kShare * edges > unexplored + out_.nodes;
      if (!look_back && frontier_.empty())
        fresh_.ForEach(0, std::ssize(fresh_.words), [&](int32_t node) { frontier_.Push(node); });
      if (look_back) {
        edges = LookBack();
      } else {
        edges = kShare * edges > out_.nodes ? Mark(edges) : Follow(edges);
      }
    }
    return std::move(seen_);
  }

 private:
  static constexpr int64_t kShare = 8;

  // Each step returns the number of edges out of the new level.
  int64_t Follow(int64_t edges) {
    frontier_.Expand(
        out_, edges < kLeastShared ? 1 : WorkersFor(4 * edges),
        [rows = out_, words = seen_.words.data()](int32_t node, const auto& push, auto shared) {
          for (const uint32_t next : rows[node]) {
            uint64_t& word = words[next / 64];
            const uint64_t bit = uint64_t{1} << next % 64;
            if ((Load(word) & bit) != 0) continue;
            const uint64_t before =
                shared ? std::atomic_ref(word).fetch_or(bit) : std::exchange(word, word | bit);
            if ((before & bit) == 0) push(next);
          }
        });
    edges = 0;
    for (const int32_t node : frontier_.level()) edges += Arrive(node);
    return edges;
  }

  int64_t Arrive(int32_t node) const {
    if (hops_) hops_[node] = depth_;
    return out_.Degree(node);
  }

  // Each thread has a bitmap of its own, so an edge costs no test and no atomic write.
  int64_t Mark(int64_t edges) {
    const std::span<const int32_t> level = frontier_.level();
    const int64_t size = std::ssize(level);
    const int64_t tasks = std::min(size, edges / 8192 + 1);
    std::vector<Bitmap> marks(WorkersFor(edges), Bitmap(out_.nodes));
    ParallelFor(tasks, static_cast<int>(marks.size()), [&](int64_t task, int worker) {
      uint64_t* __restrict words = marks[worker].words.data();
      for (int64_t i = task * size / tasks, end = (task + 1) * size / tasks; i < end; ++i) {
        out_.Prefetch(level.data(), i, size);
        for (const uint32_t next : out_[level[i]]) words[next / 64] |= uint64_t{1} << next % 64;
      }
    });
    return Advance([&](int64_t word) {
      uint64_t marked = 0;
      for (const Bitmap& own : marks) marked |= own.words[word];
      return marked & ~seen_.words[word];
    });
  }

  int64_t LookBack() {
    return Advance([&, in = Incoming(graph_)](int64_t word) { return LookBackFrom(in, word); });
  }

  // Makes the next level from reached(word), which gives the bits of its nodes.
  template <class Reached>
  int64_t Advance(const Reached& reached) {
    frontier_.Skip();
    std::atomic<int64_t> edges = 0;
    ParallelRanges(std::ssize(fresh_.words), 64 * 8, [&](int64_t begin, int64_t end) {
      int64_t own = 0;
      for (int64_t word = begin; word < end; ++word) fresh_.words[word] = reached(word);
      fresh_.ForEach(begin, end, [&](int32_t node) { own += Arrive(node); });
      edges += own;
    });
    std::ranges::transform(fresh_.words, seen_.words, seen_.words.begin(), std::bit_or());
    return edges;
  }

  // Which of a word's nodes are reached now.
  uint64_t LookBackFrom(const NeighborLists& in, int64_t word) const {
    const auto unseen = [&](int64_t at) {
      const int64_t count = std::clamp<int64_t>(in.nodes - at * 64, 0, 64);
      return count == 0 ? 0 : ~seen_.words[at] & ~uint64_t{0} >> (64 - count);
    };
    for (uint64_t bits = unseen(word + 1); bits != 0; bits &= bits - 1)
      FetchEarly(in.cols + in.offsets[(word + 1) * 64 + std::countr_zero(bits)]);
    uint64_t found = 0;
    for (uint64_t bits = unseen(word); bits != 0; bits &= bits - 1) {
      const std::span<const int32_t> row = in[word * 64 + std::countr_zero(bits)];
      // Four at a time, since the branch that ends the look costs more than the loads.
      const uint64_t* words = seen_.words.data();
      uint64_t any = 0;
      for (size_t i = 0; i < row.size() && (any & 1) == 0; i += 4) {
        for (size_t j = i; j < i + 4; ++j) {
          const uint32_t from = row[std::min(j, row.size() - 1)];
          any |= words[from / 64] >> from % 64;
        }
      }
      found |= bits & -bits & -(any & 1);
    }
    return found;
  }

  // Below this many edges, atomic writes cost more than a second thread saves.
  static constexpr int64_t kLeastShared = 1 << 18;

  const Graph& graph_;
  NeighborLists out_;
  int64_t* hops_;
  Bitmap seen_;
  Bitmap fresh_;  // The level that Advance made.
  Frontier frontier_;
  int64_t depth_ = 0;
};

NDArray Parents(const NeighborLists& in, const int64_t* hops) {
  NDArray result = NDArray::Empty({in.nodes}, kInt64);
  NodeRanges(in).ForEachNode([&, parents = Data<int64_t>(result)](int64_t node) {
    const auto is_nearer = [&](int32_t from) { return hops[from] == hops[node] - 1; };
    parents[node] = hops[node] > 0    ? *std::ranges::find_if(in[node], is_nearer)
                    : hops[node] == 0 ? node
                                      : -1;
  });
  return result;
}

NDArray Hops(const Graph& graph, std::span<const int32_t> sources, NDArray* parents) {
  NDArray hops = Full({graph.num_nodes()}, int64_t{-1}, kInt64);
  Search(graph, Data<int64_t>(hops)).Run(sources);
  if (parents) *parents = Parents(Incoming(graph), Data<int64_t>(hops));
  return hops;
}

}  // namespace

Bitmap Reach(const Graph& graph, int32_t source) {
  return Search(graph, nullptr).Run({&source, 1});
}

}  // namespace algorithms

NDArray Bfs(const Graph& graph, int64_t source, NDArray* parents) {
  const Checker check("bfs");
  const int32_t start =
      algorithms::CheckSource(check, source, algorithms::CheckGraph(check, graph));
  return algorithms::Hops(graph, {&start, 1}, parents);
}

NDArray MultiSourceBfs(const Graph& graph, const NDArray& sources, NDArray* parents) {
  const Checker check("bfs");
  algorithms::CheckGraph(check, graph);
  return algorithms::Hops(graph, algorithms::CheckSources(check, sources, graph), parents);
}

GRT_REGISTER("graph.bfs(g, source, return_parents)",
             [](const Graph& g, int64_t source, bool return_parents) {
               return algorithms::WithParents(
                   return_parents, [&](NDArray* parents) { return Bfs(g, source, parents); });
             });
GRT_REGISTER("graph.multi_source_bfs(g, sources, return_parents)",
             [](const Graph& g, const NDArray& sources, bool return_parents) {
               return algorithms::WithParents(return_parents, [&](NDArray* parents) {
                 return MultiSourceBfs(g, sources, parents);
               });
             });

}  // namespace graphrt
