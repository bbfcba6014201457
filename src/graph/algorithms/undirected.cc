#include "graph/algorithms/undirected.h"

#include "array/sparse/sparse.h"

namespace graphrt::algorithms {
namespace {

// Whether every edge has its reverse, and none is a loop or a repeat.
bool IsPlain(const NeighborLists& out, const NeighborLists& in, const NodeRanges& ranges) {
  std::atomic<bool> plain = true;
  ranges.ForEachNode([&](int64_t node) {
    if (!plain.load(std::memory_order_relaxed)) return;
    const std::span<const int32_t> row = out[node];
    if (!std::ranges::equal(row, in[node]) || std::ranges::adjacent_find(row) != row.end() ||
        std::ranges::binary_search(row, node)) {
      plain = false;
    }
  });
  return plain;
}

}  // namespace

Undirected::Undirected(const Graph& graph)
    : out_(Outgoing(graph)),
      in_(Incoming(graph)),
      ranges_(out_, 1, &in_),
      plain_(
          graph.object().is_simple_and_symmetric.Get([&] { return IsPlain(out_, in_, ranges_); })) {
}

NDArray Undirected::Degrees() const {
  NDArray degrees = NDArray::Empty({out_.nodes}, kInt32);
  ranges_.ForEachNode([&, counts = Data<int32_t>(degrees)](int64_t node) {
    int32_t count = 0;
    ForNeighbors(node, [&](int32_t, int) { ++count; });
    counts[node] = count;
  });
  return degrees;
}

Oriented::Oriented(const Undirected& graph, bool with_ways)
    : degrees(graph.Degrees()), ranks(EmptyLike(degrees)) {
  array::Put(ranks, Argsort(degrees), Arange(0, ranks.size(), 1, kInt32));
  const int32_t* rank = Data<int32_t>(ranks);
  const NDArray lengths = NDArray::Empty({ranks.size()}, kInt64);
  graph.ranges().ForEachNode([&, counts = Data<int64_t>(lengths)](int64_t node) {
    int32_t count = 0;
    graph.ForNeighbors(node,
                       [&](int32_t other, int) { count += rank[other] > rank[node] ? 1 : 0; });
    counts[rank[node]] = count;
  });
  offsets = Cumsum(lengths, true);
  heads = Buffer<int32_t>(array::Total(offsets));
  ways = Buffer<uint8_t>(with_ways ? array::Total(offsets) : 0);
  graph.ranges().ForEachNode([&, starts = Data<int64_t>(offsets)](int64_t node) {
    const int32_t own = rank[node];
    const int64_t end = starts[own + 1];
    int64_t at = starts[own];
    graph.ForNeighbors(node, [&, to = heads.data()](int32_t other, int count) {
      if (at == end) return;  // Until then each is written, and only some kept: no hard branch.
      to[at] = rank[other];
      if (with_ways) ways[at] = count;
      at += rank[other] > own ? 1 : 0;
    });
  });
}

}  // namespace graphrt::algorithms
