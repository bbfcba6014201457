#include "graph/algorithms/paths/dijkstra.h"

namespace graphrt::algorithms {

Lengths::Lengths(const Csr& csr, const EdgeWeights& weights) : rows(csr), values(rows.edges()) {
  NodeRanges(rows).ForEachNode([&, ids = Ids(csr.edge_ids)](int64_t node) {
    for (int64_t at = rows.offsets[node], first = at; at < rows.offsets[node + 1]; ++at) {
      if (rows.cols[at] != rows.cols[first]) first = at;
      values[at] = kInfinity;
      // Never negative, though another thread may write to the weights after the check.
      values[first] = std::min(values[first], std::max(0.0, weights[ids[at]]));
    }
  });
}

Dijkstra::Dijkstra(const Lengths& lengths)
    : lengths_(lengths), distances_(lengths.rows.nodes, kInfinity), waiting_(lengths.rows.nodes) {}

void Dijkstra::Start(int32_t source) {
  for (const int32_t node : settled_) distances_[node] = kInfinity;
  settled_.clear();
  waiting_.Offer(source, distances_[source] = 0);
}

void Dijkstra::Resume(int64_t& budget) {
  const NeighborLists rows = lengths_.rows;
  const double* lengths = lengths_.values.data();
  double* distances = distances_.data();
  while (budget > 0 && !done()) {
    lengths_.Prefetch(waiting_.top());
    const int32_t node = waiting_.Pop();
    settled_.push_back(node);
    budget -= rows.Degree(node) + 32;
    const double own = distances[node];
    ForEdgesThat(
        rows, node, [&](int64_t edge) { return own + lengths[edge] < distances[rows.cols[edge]]; },
        [&](int64_t edge) {
          waiting_.Offer(rows.cols[edge], distances[rows.cols[edge]] = own + lengths[edge]);
        });
  }
}

}  // namespace graphrt::algorithms
