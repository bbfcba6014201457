// A queue that each node enters once at most, and that is emptied a level at a time.
#ifndef GRAPHRT_SRC_GRAPH_ALGORITHMS_FRONTIER_H_
#define GRAPHRT_SRC_GRAPH_ALGORITHMS_FRONTIER_H_

#include <array>
#include <type_traits>

#include "graph/algorithms/support.h"

namespace graphrt::algorithms {

class Frontier {
 public:
  explicit Frontier(int64_t nodes) : queue_(nodes) {}

  std::span<const int32_t> level() const { return {queue_.data() + head_, queue_.data() + tail_}; }
  bool empty() const { return head_ == tail_; }
  int64_t entered() const { return tail_; }
  void Push(int32_t node) { queue_[tail_++] = node; }
  void Skip() { head_ = tail_; }

  // Calls visit(node, push, shared) for the nodes of this level, and makes the next level of those
  // for which it calls push(node), in no fixed order. `shared` is a bool_constant that says
  // whether other threads are at work. `rows` are what the visits read.
  template <class Visit>
  void Expand(const NeighborLists& rows, int workers, const Visit& visit) {
    const int64_t begin = std::exchange(head_, tail_);
    if (workers > 1 && head_ - begin > 1) return ExpandShared(rows, workers, begin, visit);
    int32_t* const queue = queue_.data();
    int64_t tail = tail_;
    const Visit local = visit;  // A copy that no store can alias stays in registers.
    const auto push = [&](int32_t node) { queue[tail++] = node; };
    for (int64_t i = begin, end = head_; i < end; ++i) {
      rows.Prefetch(queue, i, tail);
      interrupts_.Add(rows.Degree(queue[i]));
      local(queue[i], push, std::false_type());
    }
    tail_ = tail;
  }

 private:
  template <class Visit>
  void ExpandShared(const NeighborLists& rows, int workers, int64_t begin, const Visit& visit) {
    const int64_t step = std::clamp<int64_t>((head_ - begin) / (8 * workers), 1, 512);
    ParallelFor((head_ - begin + step - 1) / step, workers, [&](int64_t task, int) {
      std::array<int32_t, 1024> found;
      size_t count = 0;
      const auto flush = [&] {
        const auto size = static_cast<int64_t>(std::exchange(count, 0));
        std::copy_n(found.data(), size, &queue_[std::atomic_ref(tail_).fetch_add(size)]);
      };
      const auto push = [&](int32_t node) {
        found[count++] = node;
        if (count == found.size()) flush();
      };
      for (int64_t i = begin + task * step, end = std::min(head_, i + step); i < end; ++i) {
        rows.Prefetch(queue_.data(), i, head_);
        visit(queue_[i], push, std::true_type());
      }
      flush();
    });
  }

  Buffer<int32_t> queue_;
  int64_t head_ = 0;
  int64_t tail_ = 0;
  InterruptPoller interrupts_;
};

// For a level that does a Decrement for each of `edges` edges. An atomic one takes about three
// times as long, so fewer than four threads would lose to one.
inline int WorkersForAtomics(int64_t edges) {
  const int workers = WorkersFor(edges);
  return workers < 4 ? 1 : workers;
}

// Subtracts 1, and gives the number from before.
template <class T, bool kShared>
T Decrement(T& count, std::bool_constant<kShared> /*shared*/) {
  return kShared ? std::atomic_ref(count).fetch_sub(1, std::memory_order_relaxed) : count--;
}

}  // namespace graphrt::algorithms

#endif  // GRAPHRT_SRC_GRAPH_ALGORITHMS_FRONTIER_H_
