#include "graph/algorithms/blocked_sums.h"

#include <algorithm>
#include <numeric>

#include "array/core/random.h"

namespace graphrt::algorithms {
namespace {

constexpr int64_t kLeastBand = 1 << 13;
constexpr int64_t kLargestBand = 1 << 15;  // Its sums take half of a core's cache.

}  // namespace

bool BlockedSums::Pay(const NeighborLists& in, int64_t sums) {
  constexpr int64_t kLeastSums = 4;
  constexpr int64_t kLeastNodes = 1 << 19;
  constexpr int64_t kSamples = 256;
  // With fewer edges, a band's sweep finds nothing in most of the cache lines.
  const int64_t lines = in.nodes / 8 * (in.nodes / kLargestBand);
  if (sums < kLeastSums || in.nodes < kLeastNodes || in.edges() < lines / 8) return false;
  int64_t far = 0;
  for (int64_t sample = 0; sample < kSamples; ++sample) {
    const int64_t edge = Random(sample).Below(0, in.edges());
    const int64_t row = std::upper_bound(in.offsets, in.offsets + in.nodes, edge) - in.offsets;
    far += std::abs(row - in.cols[edge]) > kLargestBand ? 1 : 0;
  }
  return far > kSamples / 2;
}

// Calls body(first row, end, the band's ends).
template <class Body>
void BlockedSums::ForEachBand(const Body& body) const {
  ParallelFor((in_.nodes - 1) / band_rows_ + 1, WorkersFor(in_.edges()), [&](int64_t band, int) {
    body(band * band_rows_, std::min(in_.nodes, (band + 1) * band_rows_), &ends_[band * blocks_]);
  });
}

BlockedSums::BlockedSums(const NeighborLists& in, double* weights)
    : in_(in),
      weights_(weights),
      band_rows_(std::clamp(in.nodes / (int64_t{4} * GetNumThreads()), kLeastBand, kLargestBand)),
      blocks_((in.nodes >> kBlockBits) + 1),
      ends_(in.nodes / band_rows_ + 1, blocks_),
      edges_(in.edges()) {
  ForEachBand([&, edges = edges_.data()](int64_t first, int64_t end, int64_t* next) {
    const int64_t start = in.offsets[first];
    const int64_t stop = in.offsets[end];
    std::fill_n(next, blocks_, 0);
    for (int64_t at = start; at < stop; ++at) ++next[in.cols[at] >> kBlockBits];
    std::exclusive_scan(next, next + blocks_, next, start);
    const auto given =
        weights ? std::vector(weights + start, weights + stop) : std::vector<double>();
    for (int64_t row = first, at = start; row < end; ++row) {
      for (const int32_t source : in[row]) {
        const int64_t to = next[source >> kBlockBits]++;
        const int64_t sum = 2 * (row - first) + (at - in.offsets[row]) % 2;
        edges[to] = static_cast<uint32_t>(sum << kBlockBits | source % (1 << kBlockBits));
        if (weights) weights[to] = given[at - start];
        ++at;
      }
    }
  });
}

void BlockedSums::CountSources(double* counts) const {
  ParallelFor(blocks_, WorkersFor(in_.edges()), [&](int64_t block, int) {
    double* const own = counts + (block << kBlockBits);
    // A block starts where the one before it ends, also from one band to the next.
    for (int64_t i = block; i / blocks_ * band_rows_ < in_.nodes; i += blocks_) {
      for (int64_t at = i > 0 ? ends_[i - 1] : 0; at < ends_[i]; ++at)
        ++own[edges_[at] % (1U << kBlockBits)];
    }
  });
}

void BlockedSums::Sum(const double* values, double* sums) const {
  ForEachBand([&, edges = edges_.data(), weights = weights_](int64_t first, int64_t end,
                                                             const int64_t* ends) {
    double* const own = sums + 2 * first;
    std::fill(own, sums + 2 * end, 0);
    int64_t at = in_.offsets[first];
    for (int64_t block = 0; block < blocks_; ++block) {
      const double* const from = values + (block << kBlockBits);
      // The next block's lines, at about the pace at which this one's are used.
      int64_t soon = (block + 1) << kBlockBits;
      const int64_t last = std::min(in_.nodes, (block + 2) << kBlockBits);
      for (const int64_t stop = ends[block]; at < stop; ++at) {
        if (soon < last) __builtin_prefetch(values + std::exchange(soon, soon + 8), 0, 2);
        const double value = from[edges[at] % (1U << kBlockBits)];
        own[edges[at] >> kBlockBits] += weights ? value * weights[at] : value;
      }
    }
  });
}

}  // namespace graphrt::algorithms
