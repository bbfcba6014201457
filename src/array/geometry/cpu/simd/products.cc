// A squared distance is |p|^2 + |q|^2 - 2 p.q, and those products run at the speed of a matrix
// product. In float32 they give only a lower bound, so each point that they cannot rule out is then
// measured exactly.
#include "array/geometry/cpu/simd/lanes.h"

namespace graphrt::cpu::simd {
namespace {

constexpr int kStep = kLanes<float>;
constexpr int kRows = 4;
constexpr int kVectors = kIsa == Isa::kAvx512 ? 4 : 2;  // With kRows, half of the registers.
constexpr float kInfinity = __builtin_inff();

// For kRows queries and one panel. Each bound lacks its query's norm.
void Multiply(const float* panel, const float* norms, const float* queries, int64_t dims,
              float* bounds) {
  for (int64_t first = 0; first < kPanel; first += int64_t{kVectors} * kStep) {
    Floats sums[kRows][kVectors] = {};
    for (int64_t axis = 0; axis < dims; ++axis) {
      GRT_UNROLL
      for (int row = 0; row < kRows; ++row) {
        const auto coordinate = Splat<Floats>(queries[row * dims + axis]);
        GRT_UNROLL
        for (int64_t v = 0; v < kVectors; ++v) {
          const auto points = LoadBits<Floats>(panel + axis * kPanel + first + v * kStep);
          sums[row][v] = MulAdd(coordinate, points, sums[row][v]);
        }
      }
    }
    GRT_UNROLL
    for (int row = 0; row < kRows; ++row) {
      GRT_UNROLL
      for (int64_t v = 0; v < kVectors; ++v) {
        const int64_t at = first + v * kStep;
        // What has overflowed rules nothing out.
        const Floats bound = LoadBits<Floats>(norms + at) - 2 * sums[row][v];
        StoreBits(bounds + row * kChunk + at,
                  bound < kInfinity ? bound : Splat<Floats>(-kInfinity));
      }
    }
  }
}

// A value that at least `count` of some bounds are within, and not many more: it is that rank among
// the least of each column of the panels.
float LikelyLimit(const float* bounds, int64_t size, int64_t count) {
  float least[kPanel];
  for (int64_t column = 0; column < kPanel; column += kStep) {
    auto best = Splat<Floats>(kInfinity);
    for (int64_t at = column; at < size; at += kPanel) {
      const auto next = LoadBits<Floats>(bounds + at);
      best = next < best ? next : best;
    }
    StoreBits(least + column, best);
  }
  float limit = kInfinity;
  for (const float value : least) {
    int within = 0;
    for (int64_t at = 0; at < kPanel; at += kStep)
      within += __builtin_popcount(AtMost(LoadBits<Floats>(least + at), Splat<Floats>(value)));
    limit = Min(limit, within >= count ? value : kInfinity);
  }
  return limit;
}

// Offers the points whose bounds are at most `most`, and marks them as done.
template <class Pass>
GRT_INLINE void Offer(Pass& pass, float* bounds, int64_t first, int64_t size, double norm,
                      float most) {
  for (int64_t at = 0; at < size; at += kStep) {
    const double room = pass.limit - norm;  // Raised, since it is then rounded.
    const auto limit = static_cast<float>(room + __builtin_fabs(room) * 0x1p-22);
    unsigned mask =
        AtMost(LoadBits<Floats>(bounds + at), Splat<Floats>(limit < most ? limit : most));
    for (; mask != 0; mask &= mask - 1) {
      const auto point = static_cast<int32_t>(first + at + LowestBit(mask));
      bounds[at + LowestBit(mask)] = __builtin_nanf("");
      if (pass.Skips(0, point)) continue;
      const double distance = pass.DistanceTo(point);
      if (distance <= pass.limit) pass.Take(1, &distance, &point);
    }
  }
}

template <class Pass>
[[gnu::flatten]] void Search(const SearchJob& job, const ProductTile& tile) {
  Pass passes[kTileRows];
  for (int64_t row = 0; row < tile.rows; ++row)
    passes[row].Start(job, tile.first_query + row, tile.keys + row * tile.heap);
  for (int64_t first = tile.first_point / kPanel * kPanel; first < tile.end_point;
       first += kChunk) {
    bool is_wanted = false;
    for (int64_t row = 0; row < tile.rows; ++row)
      is_wanted |= !passes[row].Skips(0, static_cast<int32_t>(first));
    if (!is_wanted) break;
    const int64_t size = Min(kChunk, (tile.end_point - first + kPanel - 1) / kPanel * kPanel);
    for (int64_t at = 0; at < size; at += kPanel) {
      for (int64_t row = 0; row < tile.rows; row += kRows) {
        Multiply(tile.panels + (first + at) * job.dims, tile.norms + first + at,
                 tile.queries + row * job.dims, job.dims, tile.bounds + row * kChunk + at);
      }
    }
    for (int64_t row = 0; row < tile.rows; ++row) {
      float* bounds = tile.bounds + row * kChunk;
      for (int64_t at = 0; at < tile.first_point - first; ++at) bounds[at] = __builtin_nanf("");
      for (int64_t at = tile.end_point - first; at < size; ++at) bounds[at] = __builtin_nanf("");
      // A heap that starts with nearly the right points has few to replace.
      const bool is_new =
          first <= tile.first_point && passes[row].WantsNearest() && job.cap < kPanel;
      for (int round = is_new ? 0 : 1; round < 2; ++round) {
        Offer(passes[row], bounds, first, size, tile.query_norms[row],
              round == 0 ? LikelyLimit(bounds, size, job.cap + 1) : kInfinity);
      }
    }
  }
  for (int64_t row = 0; row < tile.rows; ++row) passes[row].Finish();
}

}  // namespace

template <>
void SearchTile<kIsa>(const SearchJob& job, const ProductTile& tile) {
  (job.offsets ? Search<Writer<VectorLanes>> : Search<Counter<VectorLanes>>)(job, tile);
}

}  // namespace graphrt::cpu::simd
