// A graph's incoming edges in order of time, so that a node's past is found by a binary search.
#ifndef GRAPHRT_SRC_ARRAY_SAMPLING_TIMES_H_
#define GRAPHRT_SRC_ARRAY_SAMPLING_TIMES_H_

#include <cstdint>
#include <string>

#include "array/sparse/adjacency.h"

namespace graphrt::array {

// Real numbers from EdgeValues::Check. They are compared exactly, whatever their dtypes, as keys:
// int64 that have the order of the integers, or else that of the floats.
struct Times {
  bool are_floats() const {
    return values.dtype().code == kDLFloat || values.dtype().code == kDLBfloat;
  }

  std::string name;  // For messages.
  NDArray values;
  bool are_dates = false;  // Then the least int64 is NumPy's NaT.
  bool of_nodes = false;   // An edge then has the time of its source.
};

// The greatest key of that kind which is no later than each time. Throws a value error for NaN.
NDArray TimeKeys(const Checker& check, const Times& times, bool of_floats);

// Each row of `csr` is in order of time, and then of edge id.
struct TimeIndex {
  TimeIndex(const Checker& check, const Adjacency& edges, Times given);

  // Whether these are the same memory. Its content may have changed.
  bool IsFor(const Times& other) const;

  Times times;  // Kept, so that no other array takes their address.
  Csr csr;
  NDArray keys;  // By position.
};

// An index, beside the times as they are now. Whatever sees that they differ sets `stale`.
struct Timeline {
  // Compares every time of a small graph, and a fixed number of a large one's.
  void Probe() const;

  // Replaces int64 edge ids by their positions.
  void Locate(const Adjacency& edges, const NDArray& ids) const;

  // Where the past of each node ends, as a position. `cutoffs` has a key for each tree.
  NDArray Ends(const NDArray& nodes, const NDArray& trees) const;

  // Compares each drawn edge with its tree's cutoff, so that none is ever from the future.
  void Confirm(const NDArray& sources, const NDArray& edge_ids, const NDArray& trees) const;

  const TimeIndex& index;
  const Times& times;
  NDArray cutoffs;
  NDArray stale;  // One int32.
};

}  // namespace graphrt::array

#endif  // GRAPHRT_SRC_ARRAY_SAMPLING_TIMES_H_
