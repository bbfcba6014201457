// The inner loops of the searches.
#ifndef GRAPHRT_SRC_ARRAY_GEOMETRY_CPU_SIMD_KERNELS_H_
#define GRAPHRT_SRC_ARRAY_GEOMETRY_CPU_SIMD_KERNELS_H_

#include <cstdint>

#include "array/geometry/search.h"
#include "runtime/isa.h"

namespace graphrt::cpu::simd {

inline constexpr int64_t kMostNoted = 256;

// The first pass, for some places in the job's order. Gives the length of the notes that spare the
// second pass its search: for each query a number and that many ids, or -1. Each query needs room
// for kMostNoted ids and two leaves more.
template <Isa>
int64_t CountNeighbors(const SearchJob& job, int64_t begin, int64_t end, int32_t* notes);

// The second. `notes` may be null, and `keys` has room for one row's.
template <Isa>
void WriteNeighbors(const SearchJob& job, int64_t begin, int64_t end, const int32_t* notes,
                    double* keys);

inline constexpr int64_t kPanel = 64;     // Points that lie together, axis by axis.
inline constexpr int64_t kChunk = 1024;   // Points whose products are kept at once.
inline constexpr int64_t kTileRows = 32;  // Queries that share each load of a panel.

// Some consecutive queries, against the points of their structure. All are centred and rounded to
// float32, and a norm is a squared length, lowered by all that rounding could add to a distance.
struct ProductTile {
  const float* panels;
  const float* norms;
  int64_t first_point;
  int64_t end_point;
  const float* queries;  // kTileRows of them.
  const float* query_norms;
  int64_t first_query;
  int64_t rows;
  float* bounds;  // Scratch, of (kTileRows, kChunk).
  double* keys;   // Scratch, with `heap` for each row.
  int64_t heap;
};

template <Isa>
void SearchTile(const SearchJob& job, const ProductTile& tile);

// Each point's distance to the nearest that has been chosen, and in each box the farthest point.
// A point that is chosen, or that does not exist, has -1.
struct FarthestState {
  TreeView tree;
  double* of_points;  // (leaf, point).
  double* of_boxes;   // (node, child).
  int64_t* slots;     // Likewise: places in the tree's `ids`.
};

// Chooses the point in a slot, and gives the slot of the farthest that remains.
template <Isa>
int64_t ChooseFarthest(const FarthestState& state, int64_t structure, int64_t slot,
                       const double* point, bool is_first);

}  // namespace graphrt::cpu::simd

#endif  // GRAPHRT_SRC_ARRAY_GEOMETRY_CPU_SIMD_KERNELS_H_
