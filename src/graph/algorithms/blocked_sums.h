// Sums a number from each source over each node's incoming edges, for more nodes than a cache
// holds.
//
// Rows are cut into bands whose sums stay in cache, and a band's edges are sorted by block of
// sources. Random reads of memory then become one sweep for each band. A row has two sums, of its
// even and its odd terms, each by rising source: the bits are those of PageRank's plain order.
#ifndef GRAPHRT_SRC_GRAPH_ALGORITHMS_BLOCKED_SUMS_H_
#define GRAPHRT_SRC_GRAPH_ALGORITHMS_BLOCKED_SUMS_H_

#include <vector>

#include "graph/algorithms/support.h"

namespace graphrt::algorithms {

class BlockedSums {
 public:
  // Whether they save more over so many sums than sorting costs.
  static bool Pay(const NeighborLists& in, int64_t sums);

  // `weights` may be null. Otherwise they are by position, and are put in a new order where they
  // lie.
  BlockedSums(const NeighborLists& in, double* weights);

  // `sums` has two for each row.
  void Sum(const double* values, double* sums) const;

  // Adds each node's out-degree.
  void CountSources(double* counts) const;

 private:
  static constexpr int kBlockBits = 12;  // A block's values fit L1.

  template <class Body>
  void ForEachBand(const Body& body) const;

  NeighborLists in_;
  double* weights_;
  int64_t band_rows_;
  int64_t blocks_;
  Buffer<int64_t> ends_;    // For each band and block, in `edges_`.
  Buffer<uint32_t> edges_;  // The sum within its band, and then the source within its block.
};

}  // namespace graphrt::algorithms

#endif  // GRAPHRT_SRC_GRAPH_ALGORITHMS_BLOCKED_SUMS_H_
