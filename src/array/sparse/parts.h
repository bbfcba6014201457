// Items that pick some of many small graphs, which lie end to end and number their own nodes from
// 0. The arrays may be a mapped file that nobody has checked, so they are checked where they are
// read.
#ifndef GRAPHRT_SRC_ARRAY_SPARSE_PARTS_H_
#define GRAPHRT_SRC_ARRAY_SPARSE_PARTS_H_

#include <cstdint>

#include "array/core/each.h"
#include "array/core/half.h"

namespace graphrt::kernel {

// Where each chosen part starts, and its length; or -1 if its offsets are out of order.
struct MeasureParts {
  static constexpr const char* kName = "collate";
  GRT_INLINE void operator()(int64_t i) const {
    const int64_t begin = starts[i] = offsets[chosen[i]];
    const int64_t end = offsets[chosen[i] + 1];
    lengths[i] = begin >= 0 && begin <= end && end <= total ? end - begin : -1;
  }

  int64_t* starts;
  int64_t* lengths;
  const int64_t* chosen;
  const int64_t* offsets;
  int64_t total;
};

// Turns the part of each row of the batch into the place where that row lies.
struct PlaceRows {
  static constexpr const char* kName = "collate";
  GRT_INLINE void operator()(int64_t i) const { rows[i] = starts[rows[i]] + i - offsets[rows[i]]; }

  int64_t* rows;
  const int64_t* starts;
  const int64_t* offsets;
};

// The same for edges, whose ends it renumbers. If either is outside its part, the source is -1.
struct PlaceEdges {
  static constexpr const char* kName = "collate";
  GRT_INLINE void operator()(int64_t i) const {
    const int64_t* nodes = node_offsets + place.rows[i];
    place(i);
    const int64_t from = nodes[0] + given_src[place.rows[i]];
    const int64_t to = nodes[0] + given_dst[place.rows[i]];
    const bool sound = from >= nodes[0] && from < nodes[1] && to >= nodes[0] && to < nodes[1];
    src[i] = sound ? static_cast<int32_t>(from) : -1;
    dst[i] = static_cast<int32_t>(to);
  }

  PlaceRows place;
  int32_t* src;
  int32_t* dst;
  const int32_t* given_src;
  const int32_t* given_dst;
  const int64_t* node_offsets;
};

}  // namespace graphrt::kernel

#endif  // GRAPHRT_SRC_ARRAY_SPARSE_PARTS_H_
