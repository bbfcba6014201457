// A tree of bounding boxes over each structure's points, with eight children to a node.
//
// Its shape follows from the number of points alone: a leaf is 16 consecutive points, a node is
// eight consecutive leaves or nodes, and only the last of each may be short. What makes the boxes
// tight is the order of the points, which is that of a k-d tree (Bentley, 1975). Splitting by rank,
// and not by length, keeps it balanced for clustered, flat or identical points and for outliers.
// A node's boxes and a leaf's points lie axis by axis, so one vector tests them all.
#ifndef GRAPHRT_SRC_ARRAY_GEOMETRY_TREE_H_
#define GRAPHRT_SRC_ARRAY_GEOMETRY_TREE_H_

#include <cstdint>

#include "array/core/id_view.h"
#include "array/geometry/points.h"

namespace graphrt {

inline constexpr int kLeafSize = 16;
inline constexpr int kChildren = 8;
inline constexpr int kMostLevels = 10;  // With the leaves' own, which is level 0.

// The place of a child that does not exist holds NaN, which fails every comparison.
struct TreeView {
  // The level of a structure's root. 0 if it has no points.
  GRT_INLINE int Height(int64_t structure) const {
    const int64_t count = starts[structure + 1] - starts[structure];
    int height = count > 0 ? 1 : 0;
    while (count > int64_t{1} << 3 * height) ++height;
    return height;
  }

  // A structure's first leaf, or its first node on some level.
  GRT_INLINE int64_t Start(int level, int64_t structure) const {
    return starts[level * (structures + 1) + structure];
  }

  GRT_INLINE double* Leaf(int64_t leaf) const { return leaves + leaf * dims * kLeafSize; }
  GRT_INLINE double* Boxes(int64_t node) const { return boxes + node * dims * 2 * kChildren; }

  double* leaves;      // (leaf, axis, point).
  int32_t* ids;        // (leaf, point).
  double* boxes;       // (node, axis, low or high, child).
  int32_t* least_ids;  // (node, child), for ties.
  const int64_t* starts;
  int64_t structures;
  int64_t dims;
};

// How some points are to be split: along the axis on which a few of them are spread widest.
struct Split {
  template <class IdAt>
  GRT_INLINE Split(const double* rows, int64_t dims, int64_t size, int turn, const IdAt& id_at)
      : axis(turn % dims) {
    constexpr int kSamples = 12;
    double widest = 0;
    for (int64_t other = 0; other < dims; ++other) {
      double low = INFINITY;
      double high = -INFINITY;
      for (int i = 0; i < kSamples; ++i) {
        const double value = rows[id_at((2 * i + 1) * size / kSamples / 2) * dims + other];
        low = value < low ? value : low;
        high = value > high ? value : high;
      }
      axis = high - low > widest ? other : axis;
      widest = high - low > widest ? high - low : widest;
    }
    origin = rows[id_at(size / 2) * dims + axis];
  }

  // In the order of the coordinate. Measuring from one of the points keeps its precision there.
  GRT_INLINE uint32_t Key(const double* row) const {
    const auto bits = BitCast<uint32_t>(static_cast<float>(row[axis] - origin));
    return bits ^ (-(bits >> 31) | 1U << 31);
  }

  int64_t axis;
  double origin = 0;
};

namespace array {

// The points of each structure in turn, as int32, with near ones together. A structure of at most
// `most_unordered` points is left as it is, and so is searched by brute force.
NDArray SpatialOrder(const Points& points, int64_t most_unordered = int64_t{kLeafSize} * kChildren);

class Tree {
 public:
  Tree(const Points& points, const NDArray& order);
  TreeView view() const;
  int64_t num_leaves() const { return ids_.shape(0); }
  int64_t num_nodes() const { return least_ids_.shape(0); }

 private:
  int64_t structures_;
  NDArray leaves_;
  NDArray ids_;
  NDArray boxes_;
  NDArray least_ids_;
  NDArray starts_;
};

}  // namespace array

namespace kernel {

// For the CPU.
struct OrderPoints {
  static constexpr const char* kName = "points";
  const NDArray& order;
  const array::Points& points;
  int64_t most_unordered;
};

// For a GPU: keys whose sort splits each run of `span` points in a structure.
struct SplitKeys {
  static constexpr const char* kName = "points";
  GRT_INLINE void operator()(int64_t i) const {
    const int64_t* bounds = offsets + structure_of[i];
    const int64_t first = i - ((i - bounds[0]) & (span - 1));
    const int64_t size = bounds[1] - first < span ? bounds[1] - first : span;
    const Split split(rows, dims, size, turn, [&](int64_t at) { return order[first + at]; });
    keys[i] = first << 32 | split.Key(rows + order[i] * dims);
  }

  int64_t* keys;
  const int32_t* order;
  const double* rows;
  int64_t dims;
  const int64_t* offsets;
  const int32_t* structure_of;
  int64_t span;
  int turn;
};

struct FillLeaves {
  static constexpr const char* kName = "points";
  GRT_INLINE void operator()(int64_t leaf) const {
    const int64_t structure = LastAtMost(tree.starts, tree.structures, leaf);
    const int64_t first = offsets[structure] + (leaf - tree.starts[structure]) * kLeafSize;
    for (int i = 0; i < kLeafSize; ++i) {
      const int32_t id = first + i < offsets[structure + 1] ? order[first + i] : INT32_MAX;
      tree.ids[leaf * kLeafSize + i] = id;
      for (int64_t axis = 0; axis < tree.dims; ++axis)
        tree.Leaf(leaf)[axis * kLeafSize + i] = id < INT32_MAX ? rows[id * tree.dims + axis] : NAN;
    }
  }

  TreeView tree;
  const double* rows;
  const int32_t* order;
  const int64_t* offsets;
};

// An item for each child of each node on one level.
struct FillBoxes {
  static constexpr const char* kName = "points";
  GRT_INLINE void operator()(int64_t i) const {
    const int64_t node = tree.Start(level, 0) + i / kChildren;
    const int64_t place = i % kChildren;
    const int64_t structure =
        LastAtMost(tree.starts + level * (tree.structures + 1), tree.structures, node);
    const int64_t child = tree.Start(level - 1, structure) +
                          (node - tree.Start(level, structure)) * kChildren + place;
    const bool exists = child < tree.Start(level - 1, structure + 1);
    const int count = !exists ? 0 : (level == 1 ? kLeafSize : kChildren);
    const int32_t* ids = (level == 1 ? tree.ids : tree.least_ids) + child * count;
    int32_t least = INT32_MAX;
    for (int k = 0; k < count; ++k) least = ids[k] < least ? ids[k] : least;
    tree.least_ids[node * kChildren + place] = least;
    const double* lows = !exists ? tree.boxes : (level == 1 ? tree.Leaf(child) : tree.Boxes(child));
    for (int64_t axis = 0; axis < tree.dims; ++axis, lows += exists ? kLeafSize : 0) {
      const double* highs = level == 1 ? lows : lows + kChildren;
      double low = exists ? lows[0] : NAN;
      double high = exists ? highs[0] : NAN;
      for (int k = 1; k < count; ++k) {
        low = lows[k] < low ? lows[k] : low;
        high = highs[k] > high ? highs[k] : high;
      }
      tree.Boxes(node)[axis * 2 * kChildren + place] = low;
      tree.Boxes(node)[(axis * 2 + 1) * kChildren + place] = high;
    }
  }
  static_assert(kLeafSize == 2 * kChildren, "An axis is as long in a leaf as in a node.");

  TreeView tree;
  int level;
};

}  // namespace kernel
}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_GEOMETRY_TREE_H_
