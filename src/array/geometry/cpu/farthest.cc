#include <graphrt/runtime/parallel.h>

#include <algorithm>
#include <vector>

#include "array/core/cpu/buffer.h"
#include "array/core/launch.h"
#include "array/geometry/cpu/simd/kernels.h"
#include "array/geometry/neighbors.h"

namespace graphrt::cpu {

// Threads share out the structures. Each takes a bounded number of steps at a time, since a task
// cannot be interrupted.
template <>
void Run(const kernel::Farthest& args) {
  constexpr int64_t kCoordinatesAtOnce = int64_t{1} << 28;  // If every step met every point.
  const array::Points& points = args.points;
  const array::Tree tree(points, array::SpatialOrder(points));
  const Buffer<double> of_points(tree.num_leaves(), kLeafSize);
  const Buffer<double> of_boxes(tree.num_nodes(), kChildren);
  const Buffer<int64_t> slots(tree.num_nodes(), kChildren);
  const simd::FarthestState state{tree.view(), of_points.data(), of_boxes.data(), slots.data()};
  const auto choose = DispatchIsa([](auto isa) { return &simd::ChooseFarthest<isa()>; });
  struct Progress {
    int64_t structure;
    int64_t next;  // In the result.
    int64_t slot;
  };
  std::vector<Progress> open;
  for (int64_t s = 0; s < points.structures(); ++s) {
    const int32_t* ids = state.tree.ids + state.tree.starts[s] * kLeafSize;
    if (args.offsets[s] == args.offsets[s + 1]) continue;
    open.push_back({s, args.offsets[s],
                    std::find(ids, ids + points.SizeOf(s), args.starts[s]) - state.tree.ids});
  }
  int64_t* out = Data<int64_t>(args.out);
  const double* rows = Data<double>(points.rows);
  while (!open.empty()) {
    CheckInterrupt();
    ParallelFor(std::ssize(open), WorkersFor(32 * points.size()), [&](int64_t task, int) {
      auto [s, next, slot] = open[task];
      const int64_t steps = 1 + kCoordinatesAtOnce / (points.SizeOf(s) * points.dims());
      for (const int64_t end = std::min(args.offsets[s + 1], next + steps); next < end; ++next) {
        out[next] = state.tree.ids[slot];
        slot = choose(state, s, slot, rows + out[next] * points.dims(), next == args.offsets[s]);
      }
      open[task] = {s, next, slot};
    });
    std::erase_if(open,
                  [&](const Progress& one) { return one.next == args.offsets[one.structure + 1]; });
  }
}

}  // namespace graphrt::cpu
