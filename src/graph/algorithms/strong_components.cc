// Strong components. Real graphs have one giant, which two parallel searches find as the nodes that
// a hub both reaches and is reached from (Hong, Rodia and Olukotun, 2013). Tarjan's algorithm
// (1972), with its stack on the heap, takes the rest.
#include <vector>

#include "graph/algorithms/paths/bfs.h"
#include "graph/algorithms/support.h"

namespace graphrt {
namespace algorithms {
namespace {

void LabelGiant(const Graph& graph, int64_t* labels) {
  const NeighborLists out = Outgoing(graph);
  const NeighborLists in = Incoming(graph);
  const auto both_ways = [&](int32_t node) { return std::min(out.Degree(node), in.Degree(node)); };
  int32_t hub = 0;
  for (int32_t node = 1; node < out.nodes; ++node)
    hub = both_ways(node) > both_ways(hub) ? node : hub;
  const Bitmap after = Reach(graph, hub);
  const Bitmap before = Reach(graph.Reverse(), hub);
  int64_t label = -1;
  for (int32_t node = 0; node < out.nodes; ++node) {
    if (after[node] && before[node]) labels[node] = label = label < 0 ? node : label;
  }
}

// A node that has a label is finished, and is passed over.
class Tarjan {
 public:
  Tarjan(const NeighborLists& out, int64_t* labels)
      : out_(out), labels_(labels), places_(out.nodes, -1) {}

  void Run(int32_t root) {
    Enter(root);
    while (!path_.empty()) {
      interrupts_.Add(1);
      Frame& top = path_.back();
      if (top.next == out_.offsets[top.node + 1]) {
        Leave();
      } else if (const int32_t next = out_.cols[top.next++]; labels_[next] < 0) {
        places_[next] < 0 ? Enter(next) : void(top.low = std::min(top.low, places_[next]));
      }
    }
  }

 private:
  struct Frame {
    int64_t next;
    int32_t node;
    int32_t low;  // The lowest place that it is known to reach.
  };

  void Enter(int32_t node) {
    places_[node] = static_cast<int32_t>(open_.size());
    open_.push_back(node);
    path_.push_back({out_.offsets[node], node, places_[node]});
  }

  void Leave() {
    const Frame done = path_.back();
    path_.pop_back();
    if (done.low < places_[done.node]) {
      path_.back().low = std::min(path_.back().low, done.low);
      return;
    }
    const std::span members = std::span(open_).subspan(done.low);
    const int32_t label = std::ranges::min(members);
    for (const int32_t node : members) labels_[node] = label;
    open_.resize(done.low);
  }

  NeighborLists out_;
  int64_t* labels_;
  std::vector<int32_t> places_;  // In `open_`.
  std::vector<int32_t> open_;    // Entered, and not yet in a component.
  std::vector<Frame> path_;
  InterruptPoller interrupts_;
};

}  // namespace
}  // namespace algorithms

NDArray StrongComponents(const Graph& graph) {
  const int64_t nodes = algorithms::CheckGraph(Checker("connected_components"), graph);
  NDArray result = Full({nodes}, int64_t{-1}, kInt64);
  int64_t* labels = Data<int64_t>(result);
  if (nodes > 0) algorithms::LabelGiant(graph, labels);
  algorithms::Tarjan tarjan(algorithms::Outgoing(graph), labels);
  for (int32_t node = 0; node < nodes; ++node) {
    if (labels[node] < 0) tarjan.Run(node);
  }
  return result;
}

}  // namespace graphrt
