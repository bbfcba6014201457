// What the algorithms share: their checks, and loops over a graph's rows.
#ifndef GRAPHRT_SRC_GRAPH_ALGORITHMS_SUPPORT_H_
#define GRAPHRT_SRC_GRAPH_ALGORITHMS_SUPPORT_H_

#include <graphrt/array/ids.h>
#include <graphrt/graph/algorithms.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "array/core/cpu/buffer.h"
#include "array/core/id_view.h"
#include "array/core/packed_types.h"
#include "graph/graph_object.h"

namespace graphrt::algorithms {

using cpu::Buffer;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Throws unless the graph is on the CPU and has one set of nodes. Returns their number.
inline int64_t CheckGraph(const Checker& check, const Graph& graph) {
  NeedsCpu(check, graph);
  return SquareSize(check, graph);
}

inline int32_t CheckSource(const Checker& check, int64_t source, int64_t nodes) {
  if (source >= 0 && source < nodes) return static_cast<int32_t>(source);
  check.Fail(ErrorKind::kIndex, "source is ", source, ", outside the range [0, ", nodes,
             ") of the nodes");
}

// The distinct nodes of a list of sources, rising.
inline std::vector<int32_t> CheckSources(const Checker& check, const NDArray& sources,
                                         const Graph& graph) {
  check.HasElements("sources", sources);
  const NDArray own = Unique(NodeIds(check, "sources", sources, graph, Target::kSrc));
  return {Data<int64_t>(own), Data<int64_t>(own) + own.size()};
}

// For a registered function: search(parents), and on request those parents after it.
template <class Search>
Value WithParents(bool wanted, const Search& search) {
  NDArray parents;
  const NDArray distances = search(wanted ? &parents : nullptr);
  return wanted ? Value::List({distances, parents}) : Value(distances);
}

// For memory that several threads touch within one ParallelFor, whose end orders everything.
template <class T>
T Load(T& shared) {
  return std::atomic_ref(shared).load(std::memory_order_relaxed);
}
template <class T>
void Store(T& shared, T value) {
  std::atomic_ref(shared).store(value, std::memory_order_relaxed);
}

// Each node's neighbours on one side, rising, with repeats.
struct NeighborLists {
  explicit NeighborLists(const Csr& csr)
      : offsets(Data<int64_t>(csr.offsets)),
        cols(Data<int32_t>(csr.indices)),
        nodes(csr.num_rows()) {}
  NeighborLists(const int64_t* starts, const int32_t* ids, int64_t count)
      : offsets(starts), cols(ids), nodes(count) {}

  std::span<const int32_t> operator[](int64_t node) const {
    return {cols + offsets[node], cols + offsets[node + 1]};
  }
  int64_t Degree(int64_t node) const { return offsets[node + 1] - offsets[node]; }
  int64_t edges() const { return offsets[nodes]; }

  // For a loop that is at `list[i]`: fetches the offsets, and then the rows, of later nodes.
  void Prefetch(const int32_t* list, int64_t i, int64_t end) const {
    constexpr int64_t kAhead = 6;
    if (i + 2 * kAhead >= end) return;
    FetchEarly(offsets + list[i + 2 * kAhead]);
    const int32_t* row = cols + offsets[list[i + kAhead]];
    FetchEarly(row);
    FetchEarly(row + 16);
  }

  const int64_t* offsets;
  const int32_t* cols;
  int64_t nodes;
};

// Calls visit(edge) for those of a node's edges that pass the test, in no set order. It is for
// tests that a branch could not guess: up to 64 edges are tested before any of them is visited.
template <class Test, class Visit>
void ForEdgesThat(const NeighborLists& rows, int32_t node, const Test& test, const Visit& visit) {
  for (int64_t first = rows.offsets[node], end = rows.offsets[node + 1]; first < end; first += 64) {
    const int64_t last = std::min(end, first + 64) - 1;
    uint64_t passed = 0;
    for (int64_t at = first; at <= last; ++at) passed = 2 * passed + (test(at) ? 1 : 0);
    for (; passed != 0; passed &= passed - 1) visit(last - std::countr_zero(passed));
  }
}

inline NeighborLists Outgoing(const Graph& graph) {
  return NeighborLists(EdgesOf(graph).GroupedBy(Target::kSrc));
}
inline NeighborLists Incoming(const Graph& graph) {
  return NeighborLists(EdgesOf(graph).GroupedBy(Target::kDst));
}

// The nodes in ranges of about equal work. The cut depends on the graph alone, so sums that are
// taken by range, and then in order, have the same bits at any thread count.
class NodeRanges {
 public:
  // `cost` is that of an edge, and `other` has more edges to count.
  explicit NodeRanges(const NeighborLists& rows, int64_t cost = 1,
                      const NeighborLists* other = nullptr) {
    const auto before = [&](int64_t node) {
      return node + rows.offsets[node] + (other ? other->offsets[node] : 0);
    };
    const int64_t step = (int64_t{1} << 15) / cost + 1;
    for (int64_t node = 0; node < rows.nodes; cuts_.push_back(node)) {
      const int64_t goal = before(node) + step;
      node = FirstThat(node + 1, std::min(rows.nodes, node + step),
                       [&](int64_t at) { return before(at) >= goal; });
    }
    workers_ = WorkersFor(before(rows.nodes) * cost);
  }

  int64_t count() const { return std::ssize(cuts_) - 1; }
  int workers() const { return workers_; }

  // Calls body(begin, end, range, worker).
  template <class Body>
  void ForEach(const Body& body) const {
    ParallelFor(count(), workers_, [&](int64_t range, int worker) {
      body(cuts_[range], cuts_[range + 1], range, worker);
    });
  }

  template <class Body>
  void ForEachNode(const Body& body) const {
    ForEach([&](int64_t begin, int64_t end, int64_t, int) {
      for (int64_t node = begin; node < end; ++node) body(node);
    });
  }

 private:
  std::vector<int64_t> cuts_ = {0};
  int workers_;
};

// Checks for Ctrl-C once in a while, in a loop on one thread.
class InterruptPoller {
 public:
  void Add(int64_t work) {
    left_ -= work + 1;
    if (left_ > 0) return;
    left_ = kInterval;
    CheckInterrupt();
  }

 private:
  static constexpr int64_t kInterval = 1 << 16;
  int64_t left_ = kInterval;
};

}  // namespace graphrt::algorithms

#endif  // GRAPHRT_SRC_GRAPH_ALGORITHMS_SUPPORT_H_
