#include "array/geometry/tree.h"

#include <graphrt/array/dense.h>
#include <graphrt/array/ids.h>

#include <algorithm>
#include <bit>

#include "array/core/each.h"
#include "array/dense/take.h"

namespace graphrt::array {

NDArray SpatialOrder(const Points& points, int64_t most_unordered) {
  const Device device = points.device();
  NDArray order = Arange(0, points.size(), 1, kInt32, device);
  if (device.is_host()) {
    cpu::Run(kernel::OrderPoints{order, points, most_unordered});
    return order;
  }
  constexpr int64_t kMostUnordered = 512;  // A level takes a sort, which costs more than it saves.
  if (points.Largest() <= std::max(kMostUnordered, most_unordered) || points.dims() > kPartialSums)
    return order;
  const NDArray keys = NewEmpty(order, {order.size()}, kInt64);
  int turn = 0;
  for (auto span = static_cast<int64_t>(std::bit_ceil<uint64_t>(points.Largest()));
       span > kLeafSize; span /= 2) {
    ForEach(device, order.size(),
            kernel::SplitKeys{Data<int64_t>(keys), Data<int32_t>(order), Data<double>(points.rows),
                              points.dims(), Data<int64_t>(points.offsets),
                              Data<int32_t>(points.structure_of), span, turn++});
    order = Take(order, Argsort(keys));
  }
  return order;
}

Tree::Tree(const Points& points, const NDArray& order) : structures_(points.structures()) {
  // A row of starts for each level. Leaves are counted from 0, and so are all the nodes together.
  Shape starts = {0};
  for (int64_t s = 0; s < structures_; ++s)
    starts.push_back(starts.back() + (points.SizeOf(s) + kLeafSize - 1) / kLeafSize);
  const int64_t leaves = starts.back();
  Shape level_sizes = {leaves};
  int64_t nodes = 0;
  for (bool has_more = leaves > 0; has_more;) {
    const int64_t below = std::ssize(starts) - structures_ - 1;
    const int64_t first = nodes;
    has_more = false;
    starts.push_back(nodes);
    for (int64_t s = 0; s < structures_; ++s) {
      const int64_t children = starts[below + s + 1] - starts[below + s];
      const bool has_root = below > 0 && children <= 1;
      nodes += has_root ? 0 : (children + kChildren - 1) / kChildren;
      has_more |= children > kChildren;
      starts.push_back(nodes);
    }
    level_sizes.push_back(nodes - first);
  }
  const Device device = points.device();
  leaves_ = NDArray::Empty({leaves, points.dims(), kLeafSize}, kFloat64, device);
  ids_ = NDArray::Empty({leaves, kLeafSize}, kInt32, device);
  boxes_ = NDArray::Empty({nodes, points.dims(), 2, kChildren}, kFloat64, device);
  least_ids_ = NDArray::Empty({nodes, kChildren}, kInt32, device);
  starts_ = ToDevice(starts, device);
  const int64_t cost = 2 * points.dims() * kLeafSize;
  ForEach(device, leaves,
          kernel::FillLeaves{view(), Data<double>(points.rows), Data<int32_t>(order),
                             Data<int64_t>(points.offsets)},
          2 * cost);
  for (int level = 1; level < std::ssize(level_sizes); ++level)
    ForEach(device, level_sizes[level] * kChildren, kernel::FillBoxes{view(), level}, cost);
}

TreeView Tree::view() const {
  return {Data<double>(leaves_),     Data<int32_t>(ids_),    Data<double>(boxes_),
          Data<int32_t>(least_ids_), Data<int64_t>(starts_), structures_,
          leaves_.shape(1)};
}

}  // namespace graphrt::array
