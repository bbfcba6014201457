#include <algorithm>

#include "array/core/cpu/buffer.h"
#include "array/sampling/neighbor_kernels.h"

namespace graphrt::cpu {

template <>
void Run(const kernel::DrawWeighted& args) {
  constexpr int64_t kRowCost = 256;  // A row's weights are as many cache misses.
  ParallelRanges(args.nodes->size(), kRowCost, [&](int64_t begin, int64_t end) {
    int64_t longest = 0;
    for (int64_t i = begin; i < end; ++i) longest = std::max(longest, args.hop.Of(i).count);
    const Buffer<double> tree(longest, 2);
    const kernel::DrawWeighted draw = args;
    for (int64_t i = begin; i < end; ++i) draw(OneThread(), i, tree.data());
  });
}

}  // namespace graphrt::cpu
