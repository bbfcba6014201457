// Checked points, and the one formula for a squared distance.
#ifndef GRAPHRT_SRC_ARRAY_GEOMETRY_POINTS_H_
#define GRAPHRT_SRC_ARRAY_GEOMETRY_POINTS_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string_view>

#include "array/core/checks.h"
#include "array/core/half.h"

namespace graphrt {

// Squares are added in this many interleaved sums, which are then added in order. So up to this
// many axes are simply added in order, and a long row can still be added in vectors.
inline constexpr int64_t kPartialSums = 16;

// `gap(axis)` is a double, or a vector of them. Rounding keeps order, so with smaller gaps the
// result is never greater: a box's is a true bound on those of its points.
template <class Gap>
GRT_INLINE auto SumOfSquares(int64_t dims, const Gap& gap) {
  decltype(gap(0)) total{};
  for (int64_t first = 0; first < dims && first < kPartialSums; ++first) {
    auto part = gap(first);
    part *= part;
    for (int64_t axis = first + kPartialSums; axis < dims; axis += kPartialSums) {
      const auto next = gap(axis);
      part += next * next;
    }
    total = first == 0 ? part : total + part;
  }
  return total;
}

namespace array {

struct Points {
  // Checks and copies them. `offsets` may be null.
  Points(const Checker& check, std::string_view name, const NDArray& given,
         std::string_view offsets_name, const NDArray& offsets);

  // From parts that are known to be sound.
  Points(NDArray coordinates, Shape host_bounds);

  int64_t size() const { return rows.shape(0); }
  int64_t dims() const { return rows.shape(1); }
  int64_t structures() const { return std::ssize(bounds) - 1; }
  int64_t SizeOf(int64_t structure) const { return bounds[structure + 1] - bounds[structure]; }
  int64_t Largest() const;
  Device device() const { return rows.device(); }

  // Scales each to length 1. Throws a value error for a zero vector.
  void Normalize(const Checker& check, std::string_view name) const;

  NDArray rows;          // Contiguous float64, all finite.
  Shape bounds;          // The structures' offsets,
  NDArray offsets;       // and the same on the device.
  NDArray structure_of;  // int32.

 private:
  void Index();
};

// Some int64 on a device.
inline NDArray ToDevice(const Shape& values, Device device) {
  const NDArray host = NDArray::Empty({std::ssize(values)}, kInt64);
  std::ranges::copy(values, Data<int64_t>(host));
  return device.is_host() ? host : host.CopyTo(device);
}

// The first of some bools that is true, or -1.
int64_t FirstTrue(const NDArray& flags);

}  // namespace array

namespace kernel {

struct FindNonFinite {
  static constexpr const char* kName = "points";
  GRT_INLINE void operator()(int64_t i) const {
    double zero = 0;
    for (int64_t axis = 0; axis < dims; ++axis) zero += rows[i * dims + axis] * 0;
    found[i] = !(zero == 0);
  }

  bool* found;
  const double* rows;
  int64_t dims;
};

// Dividing by the greatest first gives exact multiples of one vector the same result.
struct Normalize {
  static constexpr const char* kName = "points";
  GRT_INLINE void operator()(int64_t i) const {
    double* row = rows + i * dims;
    double greatest = 0;
    for (int64_t axis = 0; axis < dims; ++axis) greatest = fmax(greatest, fabs(row[axis]));
    is_zero[i] = greatest == 0;
    for (int64_t axis = 0; axis < dims; ++axis) row[axis] /= greatest;
    const double length = sqrt(SumOfSquares(dims, [=](int64_t axis) { return row[axis]; }));
    for (int64_t axis = 0; axis < dims; ++axis) row[axis] /= length;
  }

  bool* is_zero;
  double* rows;
  int64_t dims;
};

// An int64 with the order of each point's voxel along one axis: below 2^61, its very number.
struct FindVoxels {
  static constexpr const char* kName = "voxel_cluster";
  GRT_INLINE void operator()(int64_t i) const {
    constexpr double kExact = 0x1p61;
    const double voxel = floor(coordinates[i * dims] / size);
    const int64_t beyond = BitCast<int64_t>(fabs(voxel)) - BitCast<int64_t>(kExact);
    const int64_t far = (int64_t{1} << 61) + (beyond > 0 ? beyond : 0);
    keys[i] = beyond <= 0 ? static_cast<int64_t>(voxel) : (voxel > 0 ? far : -far);
  }

  int64_t* keys;
  const double* coordinates;
  int64_t dims;
  double size;
};

}  // namespace kernel
}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_GEOMETRY_POINTS_H_
