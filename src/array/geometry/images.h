// Periodic cells. Each query is moved into its cell, and each point is copied to every place within
// the cutoff of that cell, after which the search is an ordinary one.
//
// Those coordinates are rounded, so they only find candidates. A pair's distance always comes from
// the positions as given and its shift, by a formula that gives its reverse the same.
#ifndef GRAPHRT_SRC_ARRAY_GEOMETRY_IMAGES_H_
#define GRAPHRT_SRC_ARRAY_GEOMETRY_IMAGES_H_

#include <cstdint>

#include "array/geometry/points.h"

namespace graphrt {

// NOLINTBEGIN(modernize-avoid-c-arrays): a GPU has no std::array.

// One structure's cell. Its periodic vectors are replaced by short and nearly orthogonal ones,
// which span the same lattice, so that a skewed cell needs no more images than a square one.
struct Lattice {
  GRT_INLINE double Shifted(const int32_t* shift, int axis) const {
    return shift[0] * cell[0][axis] + shift[1] * cell[1][axis] + shift[2] * cell[2][axis];
  }

  double cell[3][3];
  double steps[3][3];  // Each short vector, in whole numbers of the cell's.
  double duals[3][3];  // Their dot product with a position is its fraction of each short vector.
  double reach[3];     // The cutoff, as such a fraction.
  double extent;       // The sum of the periodic vectors' absolute coordinates.
};

// The images of one point: some ranges of whole numbers of each short vector.
struct ImageRanges {
  // A shift is an int32, and so is the difference of two.
  static constexpr double kMostShift = 0x1p29;

  GRT_INLINE ImageRanges(const Lattice& lattice, const double* point, bool with_images) {
    for (int i = 0; i < 3; ++i) {
      const double* dual = lattice.duals[i];
      const double fraction = dual[0] * point[0] + dual[1] * point[1] + dual[2] * point[2];
      const double reach = with_images ? lattice.reach[i] : 0;
      home[i] = -floor(fraction);
      first[i] = reach > 0 ? ceil(-reach - fraction) : home[i];
      sizes[i] = reach > 0 ? floor(1 + reach - fraction) - first[i] + 1 : 1;
      const double most = fabs(dual[0] * point[0]) + fabs(dual[1] * point[1]) +
                          fabs(dual[2] * point[2]) + reach + 2;
      const double* step = lattice.steps[i];
      greatest_shift += most * fmax(fmax(fabs(step[0]), fabs(step[1])), fabs(step[2]));
    }
  }

  GRT_INLINE bool is_too_far() const { return !(greatest_shift < kMostShift); }
  GRT_INLINE int64_t count() const { return static_cast<int64_t>(sizes[0] * sizes[1] * sizes[2]); }

  double home[3];
  double first[3];
  double sizes[3];
  double greatest_shift = 0;
};

struct Image {
  double given[3];  // The point's position, before any shift.
  int32_t point;
  int32_t shift[3];
};

// Null pointers if there is no cell.
struct ImagesView {
  // Replaces a query's images by their points, and writes their shifts and squared distances.
  template <int kMost>
  GRT_INLINE void Resolve(const Lattice& lattice, int64_t query, int count,
                          int32_t* __restrict__ ids, int32_t* __restrict__ pair_shifts,
                          double* __restrict__ squares) const {
    double gaps[3][kMost];
    int32_t steps[3][kMost];
    const Image to = of_queries[query];
    for (int i = 0; i < count; ++i) {
      const Image from = of_points[ids[i]];
      ids[i] = from.point;
      for (int k = 0; k < 3; ++k) {
        pair_shifts[3 * i + k] = steps[k][i] = from.shift[k] - to.shift[k];
        gaps[k][i] = from.given[k] - to.given[k];
      }
    }
    for (int i = 0; i < count; ++i) {
      const int32_t shift[3] = {steps[0][i], steps[1][i], steps[2][i]};
      squares[i] = SumOfSquares(3, [&](int64_t axis) {
        return gaps[axis][i] + lattice.Shifted(shift, static_cast<int>(axis));
      });
    }
  }

  GRT_INLINE double Distance(const Lattice& lattice, int64_t query, int32_t image) const {
    int32_t shift[3];
    double square = 0;
    Resolve<1>(lattice, query, 1, &image, shift, &square);
    return square;
  }

  // By how much the square of a distance below `r` may differ between the two ways to it.
  GRT_INLINE double Margin(const Lattice& lattice, const double* moved, double r) const {
    if (lattice.extent == 0) return 0;
    const double size = fabs(moved[0]) + fabs(moved[1]) + fabs(moved[2]) + r;
    const double error = 0x1p-47 * (size + 2 * greatest_shift * lattice.extent);
    return error * (2 * r + error);
  }

  const Lattice* lattices = nullptr;
  const Image* of_points = nullptr;
  const Image* of_queries = nullptr;
  double greatest_shift = 0;
};

namespace array {

// A Lattice for each structure, as bytes on the host. `pbc` may be null. Throws a value error for a
// singular cell, and a memory error if the points would have too many images.
NDArray Lattices(const Checker& check, const Points& points, const NDArray& cell,
                 const NDArray& pbc, double r);

// Copies of some points, in the order of those points. Without `with_images`, each has just one.
struct Images {
  static Images Of(const Checker& check, std::string_view name, const Points& points,
                   const NDArray& lattices, bool with_images);

  Points moved;
  NDArray records;         // An Image for each, as bytes.
  NDArray home_of;         // Each point's copy within the cell, as int32.
  int64_t greatest_shift;  // No shift is greater.
};

}  // namespace array

namespace kernel {

// Both results are -1 for a point that is too far from its cell.
struct CountImages {
  static constexpr const char* kName = "radius_graph";
  GRT_INLINE ImageRanges RangesOf(int64_t i) const {
    return {lattices[structure_of[i]], points + 3 * i, with_images};
  }
  GRT_INLINE void operator()(int64_t i) const {
    const ImageRanges ranges = RangesOf(i);
    counts[i] = ranges.is_too_far() ? -1 : ranges.count();
    greatest_shifts[i] = ranges.is_too_far() ? -1 : static_cast<int32_t>(ranges.greatest_shift) + 1;
  }

  int64_t* counts;
  int32_t* greatest_shifts;
  const double* points;
  const int32_t* structure_of;
  const Lattice* lattices;
  bool with_images;
};

struct PlaceImages {
  static constexpr const char* kName = "radius_graph";
  GRT_INLINE void operator()(int64_t i) const {
    const Lattice lattice = source.lattices[source.structure_of[i]];
    const double point[3] = {source.points[3 * i], source.points[3 * i + 1],
                             source.points[3 * i + 2]};
    const ImageRanges ranges = source.RangesOf(i);
    double n[3] = {ranges.first[0], ranges.first[1], ranges.first[2]};
    for (int64_t at = offsets[i]; at < offsets[i + 1]; ++at) {
      Image image{{point[0], point[1], point[2]}, static_cast<int32_t>(i), {}};
      for (int k = 0; k < 3; ++k) {
        image.shift[k] = static_cast<int32_t>(
            n[0] * lattice.steps[0][k] + n[1] * lattice.steps[1][k] + n[2] * lattice.steps[2][k]);
      }
      for (int axis = 0; axis < 3; ++axis)
        moved[3 * at + axis] = point[axis] + lattice.Shifted(image.shift, axis);
      records[at] = image;
      if (n[0] == ranges.home[0] && n[1] == ranges.home[1] && n[2] == ranges.home[2])
        home_of[i] = static_cast<int32_t>(at);
      for (int k = 2; k >= 0 && ++n[k] == ranges.first[k] + ranges.sizes[k]; --k)
        n[k] = ranges.first[k];
    }
  }

  double* moved;
  Image* records;
  int32_t* home_of;
  const int64_t* offsets;
  CountImages source;
};

// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace kernel
}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_GEOMETRY_IMAGES_H_
