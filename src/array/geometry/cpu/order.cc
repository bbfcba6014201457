// Puts points in the order of a k-d tree whose left halves are powers of two.
#include <graphrt/runtime/parallel.h>

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "array/core/cpu/buffer.h"
#include "array/core/launch.h"
#include "array/core/random.h"
#include "array/geometry/tree.h"

namespace graphrt::cpu {
namespace {

// Moves the least `count` of some distinct keys to the front. Half of all comparisons go each way,
// so it partitions with no branch.
void SelectLeast(uint64_t* keys, int64_t size, int64_t count) {
  const Random random(size);
  for (int64_t draw = 0; count > 0 && count < size; draw += 3) {
    const uint64_t a = keys[random.Below(draw, size)];
    const uint64_t b = keys[random.Below(draw + 1, size)];
    const uint64_t pivot =
        std::clamp(keys[random.Below(draw + 2, size)], std::min(a, b), std::max(a, b));
    int64_t below = 0;
    for (int64_t i = 0; i < size; ++i) {
      const uint64_t key = keys[i];
      keys[i] = keys[below];
      keys[below] = key;
      below += key < pivot ? 1 : 0;
    }
    if (count <= below) {
      size = below;
    } else {
      keys += below;
      size -= below;
      count -= below;
    }
  }
}

// Each key has a point's id in its low half.
struct Range {
  uint64_t* keys = nullptr;
  int64_t size = 0;
  int depth = 0;
};

std::array<Range, 2> Halve(const Range& range, const double* rows, int64_t dims) {
  uint64_t* const keys = range.keys;
  const auto id_at = [=](int64_t at) { return static_cast<int64_t>(keys[at] & UINT32_MAX); };
  const Split split(rows, dims, range.size, range.depth, id_at);
  for (int64_t i = 0; i < range.size; ++i)
    keys[i] = uint64_t{split.Key(rows + id_at(i) * dims)} << 32 | id_at(i);
  const auto left = static_cast<int64_t>(std::bit_floor<uint64_t>(range.size - 1));
  SelectLeast(keys, range.size, left);
  return {{{keys, left, range.depth + 1}, {keys + left, range.size - left, range.depth + 1}}};
}

void Finish(const Range& range, const double* rows, int64_t dims) {  // NOLINT(misc-no-recursion)
  if (range.size <= kLeafSize) return;
  for (const Range& half : Halve(range, rows, dims)) Finish(half, rows, dims);
}

}  // namespace

template <>
void Run(const kernel::OrderPoints& args) {
  constexpr int64_t kTaskPoints = 1 << 14;  // With their keys, they fit in a core's cache.
  const array::Points& points = args.points;
  if (points.Largest() <= args.most_unordered) return;
  const double* rows = Data<double>(points.rows);
  int32_t* order = Data<int32_t>(args.order);
  const Buffer<uint64_t> keys(points.size());
  std::copy_n(order, points.size(), keys.data());
  std::vector<Range> ranges;
  for (int64_t s = 0; s < points.structures(); ++s) {
    if (points.SizeOf(s) > args.most_unordered)
      ranges.push_back({&keys[points.bounds[s]], points.SizeOf(s)});
  }
  while (!ranges.empty()) {
    std::vector<Range> halves(2 * ranges.size());
    ParallelFor(std::ssize(ranges), WorkersFor(32 * points.size()), [&](int64_t i, int) {
      if (ranges[i].size <= kTaskPoints) return Finish(ranges[i], rows, points.dims());
      std::ranges::copy(Halve(ranges[i], rows, points.dims()), halves.begin() + 2 * i);
    });
    std::erase_if(halves, [](const Range& range) { return range.size == 0; });
    ranges = std::move(halves);
  }
  for (int64_t i = 0; i < points.size(); ++i) order[i] = static_cast<int32_t>(keys[i] & UINT32_MAX);
}

}  // namespace graphrt::cpu
