// Reverse Cuthill-McKee: a breadth-first order from the edge of each component, taking each node's
// neighbours by rising degree, and reversed (Cuthill and McKee, 1969; George, 1971).
#include <algorithm>
#include <vector>

#include "array/sparse/kernels.h"
#include "graph/derived.h"

namespace graphrt {

template <>
struct ValueTraits<Ordering> {
  static Ordering Unpack(const Value& value) {
    return UnpackEnum<Ordering>(value, {"rcm", "degree"});
  }
};

namespace {

class Sweeper {
 public:
  Sweeper(const Adjacency& edges, const int64_t* degrees)
      : sides_{CsrView(edges.GroupedBy(Target::kDst)), CsrView(edges.GroupedBy(Target::kSrc))},
        degrees_(degrees),
        seen_(edges.count(Target::kDst)) {}

  bool Seen(int64_t node) const { return seen_[node] != 0; }

  // Writes the component of `root` from `queue` on, and returns its end.
  int64_t* Sweep(int64_t root, int64_t* queue, uint8_t mark) {
    int64_t* end = queue;
    *end++ = root;
    seen_[root] = mark;
    for (; queue < end; ++queue) {
      if (++visits_ % 1024 == 0) CheckInterrupt();
      int64_t* const first = end;
      for (const CsrView& side : sides_) {
        for (int64_t at = side.offsets[*queue]; at < side.offsets[*queue + 1]; ++at) {
          if (std::exchange(seen_[side.cols[at]], mark) != mark) *end++ = side.cols[at];
        }
      }
      std::sort(first, end, [&](int64_t a, int64_t b) {
        return std::pair(degrees_[a], a) < std::pair(degrees_[b], b);
      });
    }
    return end;
  }

 private:
  std::array<CsrView, 2> sides_;
  const int64_t* degrees_;
  std::vector<uint8_t> seen_;
  int64_t visits_ = 0;
};

}  // namespace

NDArray LocalityOrder(const Graph& graph, Ordering method) {
  const Checker check("locality_order");
  const int64_t nodes = SquareSize(check, graph);
  const NDArray degrees = Binary(BinaryOp::kAdd, graph.InDegrees(), graph.OutDegrees());
  if (method == Ordering::kDegree)
    return Argsort(Binary(BinaryOp::kSub, Scalar(int64_t{0}), degrees));
  NeedsCpu(check, graph);
  const NDArray roots = Argsort(degrees);
  NDArray order = EmptyLike(roots);
  Sweeper sweeper(EdgesOf(graph), Data<int64_t>(degrees));
  int64_t* next = Data<int64_t>(order);
  for (const int64_t root : std::span(Data<int64_t>(roots), nodes)) {
    // The first sweep only finds a node that is far from the others.
    if (!sweeper.Seen(root)) next = sweeper.Sweep(sweeper.Sweep(root, next, 1)[-1], next, 2);
  }
  std::reverse(Data<int64_t>(order), next);
  return order;
}

GRT_REGISTER("graph.locality_order(g, method)", LocalityOrder);

}  // namespace graphrt
