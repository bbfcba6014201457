#include "graph/algorithms/edge_weights.h"

#include <bit>
#include <mutex>

namespace graphrt::algorithms {

EdgeWeights::EdgeWeights(const Checker& check, const Graph& graph, const NDArray& weights,
                         const Range& range)
    : array_(EdgeValues::Check(check, "weights", weights, EdgesOf(graph))), values_(array_) {
  if (!given()) return;
  least_ = kInfinity;
  greatest_ = 0;
  std::mutex mutex;
  WithReader([&](const auto reader) {
    ParallelRanges(graph.num_edges(), 1, [&](int64_t begin, int64_t end) {
      // As integers, which need no branch: NaNs and negative numbers then lie above infinity.
      uint64_t low = UINT64_MAX;
      uint64_t high = 0;
      for (int64_t edge = begin; edge < end; ++edge) {
        const auto bits = std::bit_cast<uint64_t>(reader[edge] + 0.0);
        low = std::min(low, bits);
        high = std::max(high, bits);
      }
      const auto fits = [&](double weight) {
        return weight >= range.least && weight <= range.greatest;
      };
      const bool all_fit = fits(std::bit_cast<double>(low)) && fits(std::bit_cast<double>(high));
      for (int64_t edge = begin; !all_fit && edge < end; ++edge) {
        if (!fits(reader[edge])) EdgeValues::Refuse(check, "weights", array_, edge, range.words);
      }
      const std::lock_guard lock(mutex);
      least_ = std::min(least_, std::bit_cast<double>(low));
      greatest_ = std::max(greatest_, std::bit_cast<double>(high));
    });
  });
}

}  // namespace graphrt::algorithms
