// The fewest axes that walk several strided arrays of one shape together.
#ifndef GRAPHRT_SRC_RUNTIME_NDARRAY_MERGED_AXES_H_
#define GRAPHRT_SRC_RUNTIME_NDARRAY_MERGED_AXES_H_

#include <graphrt/runtime/dtype.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <vector>

namespace graphrt {

inline constexpr size_t kMaxOperands = 3;

struct MergedAxis {
  int64_t extent = 1;
  std::array<int64_t, kMaxOperands> step{};  // In bytes.
};

// Innermost first by the first operand's strides, with neighbours merged where every operand
// allows. Never empty. The tensors have elements.
inline std::vector<MergedAxis> MergedAxes(std::span<const DLTensor* const> operands) {
  std::vector<MergedAxis> axes;
  for (int i = operands[0]->ndim; i-- > 0;) {
    if (operands[0]->shape[i] == 1) continue;
    MergedAxis& axis = axes.emplace_back(MergedAxis{operands[0]->shape[i], {}});
    for (size_t k = 0; k < operands.size(); ++k) {
      axis.step[k] = operands[k]->strides[i] * DType(operands[k]->dtype).size();
    }
  }
  std::ranges::sort(axes, {}, [](const MergedAxis& axis) { return std::abs(axis.step[0]); });
  std::vector<MergedAxis> merged;
  for (const MergedAxis& axis : axes) {
    const auto continues = [&](int64_t outer, int64_t inner) {
      return outer % merged.back().extent == 0 && outer / merged.back().extent == inner;
    };
    if (!merged.empty() && std::ranges::equal(axis.step, merged.back().step, continues)) {
      merged.back().extent *= axis.extent;
    } else {
      merged.push_back(axis);
    }
  }
  if (merged.empty()) merged.emplace_back();
  return merged;
}

}  // namespace graphrt

#endif  // GRAPHRT_SRC_RUNTIME_NDARRAY_MERGED_AXES_H_
