// An order of a square Csr's rows, for sparse graphs that have communities.
//
// Rows that share their sources come together, so what one has gathered is still in cache for the
// next. Each row keeps its edges in their order, so the bits are those of the plain order, whatever
// the clusters are. That is why finding them may depend on the timing of threads.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CPU_ORDER_CLUSTERS_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CPU_ORDER_CLUSTERS_H_

#include <optional>

#include "array/sparse/csr.h"

namespace graphrt::cpu {

struct Clusters {
  NDArray nodes;  // int64: the node at each place in the order.
  Csr csr;        // Its row i is that of nodes[i], and its edge ids are the original ones.
  bool packed;    // Whether its columns are places too, so that what is gathered must be in order.
};

// Nothing if the graph has no communities, which costs a few milliseconds to see, unless `always`.
// By default, it is `packed` if a copy of the sources is cheap beside their gathers.
std::optional<Clusters> FindClusters(const Csr& csr, bool always, std::optional<bool> packed);

// Rows that are in the order of the edges of `csr`, in that of the clusters' edges.
NDArray InClusterOrder(const Clusters& clusters, const Csr& csr, const NDArray& rows);

}  // namespace graphrt::cpu

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CPU_ORDER_CLUSTERS_H_
