// Farthest point sampling (Gonzalez, 1985). A new point changes nothing in a box that is farther
// from it than the box's own farthest point is from those before, so most boxes are passed over.
#include "array/geometry/cpu/simd/lanes.h"

namespace graphrt::cpu::simd {
namespace {

struct Best {
  double distance;
  int64_t slot;
};

template <int kDims>
struct Update {
  // The greatest of some distances, and of those the lowest id.
  template <int kCount, class SlotOf>
  GRT_INLINE Best Greatest(const double* distances, const SlotOf& slot_of) const {
    auto most = LoadBits<Doubles>(distances);
    for (int i = kLanes<double>; i < kCount; i += kLanes<double>) {
      const auto next = LoadBits<Doubles>(distances + i);
      most = next > most ? next : most;
    }
    double greatest = most[0];
    for (int i = 1; i < kLanes<double>; ++i) greatest = Max(greatest, +most[i]);
    unsigned mask = 0;
    for (int i = 0; i < kCount; i += kLanes<double>)
      mask |= AtMost(Splat<Doubles>(greatest), LoadBits<Doubles>(distances + i)) << i;
    int64_t slot = slot_of(LowestBit(mask));
    while (greatest >= 0 && (mask &= mask - 1) != 0) {
      const int64_t other = slot_of(LowestBit(mask));
      slot = state.tree.ids[other] < state.tree.ids[slot] ? other : slot;
    }
    return {greatest, slot};
  }

  GRT_INLINE Best Leaf(int64_t leaf) const {
    double now[kLeafSize];
    double* own = state.of_points + leaf * kLeafSize;
    VectorLanes::Leaf(state.tree.Leaf(leaf), point, dims(), 0, now);
    for (int i = 0; i < kLeafSize; i += kLanes<double>) {
      const auto next = LoadBits<Doubles>(now + i);
      const Doubles old =
          is_first ? (next >= 0 ? next : Splat<Doubles>(-1.0)) : LoadBits<Doubles>(own + i);
      StoreBits(own + i, next < old ? next : old);
    }
    if (leaf == chosen / kLeafSize) state.of_points[chosen] = -1;
    return Greatest<kLeafSize>(own, [=](int i) { return leaf * kLeafSize + i; });
  }

  [[gnu::flatten]] Best Node(int level, int64_t index) const {  // NOLINT(misc-no-recursion)
    const TreeView& tree = state.tree;
    const int64_t node = tree.Start(level, structure) + index;
    double* own = state.of_boxes + node * kChildren;
    int64_t* slots = state.slots + node * kChildren;
    double bounds[kChildren];
    unsigned mask = VectorLanes::Boxes(tree.Boxes(node), point, dims(), __builtin_inf(), bounds);
    for (int i = 0; is_first && i < kChildren; ++i) {
      own[i] = -1;
      slots[i] = chosen;
    }
    for (int i = 0; !is_first && i < kChildren; i += kLanes<double>)
      mask &= ~(AtMost(LoadBits<Doubles>(own + i), LoadBits<Doubles>(bounds + i)) << i);
    const int64_t holder = (chosen / kLeafSize - tree.starts[structure]) >> 3 * (level - 1);
    if (holder / kChildren == index) mask |= 1U << holder % kChildren;
    for (; mask != 0; mask &= mask - 1) {
      const int64_t child = index * kChildren + LowestBit(mask);
      const Best best = level > 1 ? Node(level - 1, child) : Leaf(tree.starts[structure] + child);
      own[LowestBit(mask)] = best.distance;
      slots[LowestBit(mask)] = best.slot;
    }
    return Greatest<kChildren>(own, [=](int i) { return slots[i]; });
  }

  GRT_INLINE int64_t dims() const { return kDims > 0 ? kDims : state.tree.dims; }

  FarthestState state;
  int64_t structure;
  int64_t chosen;
  const double* point;
  bool is_first;
};

}  // namespace

template <>
int64_t ChooseFarthest<kIsa>(const FarthestState& state, int64_t structure, int64_t slot,
                             const double* point, bool is_first) {
  const int top = state.tree.Height(structure);
  return state.tree.dims == 3
             ? Update<3>{state, structure, slot, point, is_first}.Node(top, 0).slot
             : Update<0>{state, structure, slot, point, is_first}.Node(top, 0).slot;
}

}  // namespace graphrt::cpu::simd
