// Choosing some points, and grouping them: what a point cloud's pooling needs.
#include <graphrt/array/dense.h>
#include <graphrt/array/ids.h>

#include "array/core/each.h"
#include "array/dense/id_checks.h"
#include "array/geometry/neighbors.h"

namespace graphrt::array {

NDArray FindFarthest(const Checker& check, const Points& points, const Shape& counts,
                     const Shape& starts) {
  Shape offsets = {0};
  Shape ids;
  for (int64_t s = 0; s < points.structures(); ++s) {
    offsets.push_back(offsets.back() + counts[s]);
    ids.push_back(points.bounds[s] + starts[s]);
  }
  NDArray out = check.Empty({offsets.back()}, kInt64, points.device());
  if (out.size() > 0) Launch(points.device(), kernel::Farthest{out, points, offsets, ids});
  return out;
}

// Each axis adds a digit to a label. Where the digits would overflow, ranks stand for them.
NDArray LabelVoxels(const Points& points, const std::vector<double>& sizes) {
  constexpr int64_t kMostLabels = int64_t{1} << 62;
  NDArray labels = Cast(points.structure_of, kInt64);
  const auto compact = [](NDArray& values) {
    auto [distinct, ranks] = UniqueWithInverse(values);
    values = std::move(ranks);
    return distinct.size();
  };
  int64_t count = points.structures();
  for (int64_t axis = 0; axis < points.dims(); ++axis) {
    NDArray digits = EmptyLike(labels);
    ForEach(points.device(), points.size(),
            kernel::FindVoxels{Data<int64_t>(digits), Data<double>(points.rows) + axis,
                               points.dims(), sizes[axis]},
            8);
    const auto [least, greatest] = IdRange(digits);
    int64_t base = 0;
    if (__builtin_sub_overflow(greatest, least, &base) || base >= INT32_MAX) {
      base = compact(digits);
    } else {
      digits = Binary(BinaryOp::kSub, digits, Scalar(least));
      ++base;
    }
    if (count > kMostLabels / base) count = compact(labels);
    labels = Binary(BinaryOp::kAdd, Binary(BinaryOp::kMul, labels, Scalar(base)), digits);
    count *= base;
  }
  compact(labels);
  return labels;
}

}  // namespace graphrt::array
