// A sum with one weight for each edge and head, tile by tile. Unlike TiledSpmm it takes whole rows,
// so that a band's weights are needed once only, and can be made just before.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CPU_TILED_HEADS_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CPU_TILED_HEADS_H_

#include <algorithm>
#include <cstdint>

#include "array/message/cpu/order/tiles.h"
#include "array/message/cpu/results.h"

namespace graphrt::cpu {

class TiledHeads {
 public:
  // Null if the shape has none.
  static simd::HeadsKernel KernelFor(const NDArray& x, int64_t heads) {
    return DispatchIsa([&](auto isa) {
      return simd::SelectHeadsKernel<isa()>(x.dtype(), heads, RowWidth(x) / heads);
    });
  }

  TiledHeads(const Csr& csr, const NDArray& x, int64_t heads)
      : x_(x),
        heads_(heads),
        width_(RowWidth(x)),
        size_(AccumulatorOf(x.dtype()).size()),
        kernel_(KernelFor(x, heads)),
        tiles_(TilesOf(csr)) {}

  // Calls weigh(worker, span, weights) to have each span's weights written, in the type of
  // accumulation. Each thread makes its own worker.
  template <class Make, class Weigh>
  void Sum(const RowResults& results, const Make& make, const Weigh& weigh) const {
    struct Scratch {
      decltype(make()) worker;
      Buffer<char> weights;
      Buffer<char> sums;
    };
    const RowWriter writer(results);
    ForEachWithScratch(
        std::ssize(tiles_.bands), tiles_.most_edges * width_,
        [&] {
          return Scratch{make(), Buffer<char>(tiles_.most_edges, heads_ * size_),
                         Buffer<char>(tiles_.most_rows, width_ * size_)};
        },
        [&](const Scratch& own, int64_t item) {
          const Band& band = tiles_.bands[item];
          for (const Span& span : band.spans) {
            weigh(own.worker, span,
                  own.weights.data() + (span.first_edge() - band.first_edge()) * heads_ * size_);
          }
          char* sums = own.sums.data();
          std::fill_n(sums, band.rows.size() * width_ * size_, 0);
          band.ForEachTile(
              [&](size_t tile, const simd::Segment* segments, int64_t count, int64_t edge) {
                const IndexedRows rows = Sequential(x_, tile * simd::kTileColumns);
                return kernel_({segments, count, &tiles_.columns[edge], rows.base,
                                own.weights.data(), false, sums},
                               rows.stride, heads_);
              });
          for (const Span& span : band.spans) {
            writer.WriteSpan(span, 0, span.rows, sums);
            sums += span.rows * width_ * size_;
          }
        });
  }

 private:
  const NDArray& x_;
  int64_t heads_;
  int64_t width_;
  int64_t size_;
  simd::HeadsKernel kernel_;
  const Tiles& tiles_;
};

}  // namespace graphrt::cpu

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CPU_TILED_HEADS_H_
