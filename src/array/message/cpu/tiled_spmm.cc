// For each slice of the features: pack it, and let each band reduce it tile by tile.
#include "array/message/cpu/tiled_spmm.h"

#include <algorithm>
#include <limits>

#include "array/dense/kernels.h"

namespace graphrt::cpu {
namespace {

// One per edge and contiguous: packed if they are stored, and otherwise in the canonical order.
NDArray WeightsOf(const Tiles& tiles, const kernel::Spmm& args) {
  if (!args.w) return {};
  if (args.stored) return PackedWeights(tiles, *args.stored);
  if (!args.csr.edge_ids) return Contiguous(args.w);
  NDArray ordered = EmptyLike(args.w);
  Run(kernel::MoveRows{ordered, args.w, args.csr.edge_ids});
  return ordered;
}

template <class A>
class Slices {
 public:
  Slices(const Tiles& tiles, const kernel::Spmm& args, const RowResults& results)
      : tiles_(tiles),
        args_(args),
        size_(args.x.dtype().size()),
        width_(simd::kSliceBytes / size_),
        kernels_(DispatchIsa([&](auto isa) {
          return simd::SelectTileKernels<isa()>(
              args.x.dtype(), args.w ? ReduceMode::kWeighted : ModeOf(args.reduce));
        })),
        writer_(results, width_),
        weights_(WeightsOf(tiles, args)),
        packed_(args.csr.num_cols, simd::kSliceBytes) {}

  void ReduceAll() const {
    const int workers = WorkersFor(args_.csr.num_edges * width_);
    const Buffer<A> acc(workers * tiles_.most_rows, width_);
    for (int64_t next = 0; next < args_.broadcast.width; next += width_) {
      const int64_t first =
          std::min(next, args_.broadcast.width - width_);  // The last one overlaps.
      ParallelRanges(args_.csr.num_cols, width_, [&](int64_t begin, int64_t end) {
        const IndexedRows rows = Sequential(args_.x, begin);
        kernels_.pack(&packed_[begin * simd::kSliceBytes], rows.base + first * size_, rows.stride,
                      end - begin);
      });
      ParallelFor(std::ssize(tiles_.bands), workers, [&](int64_t band, int worker) {
        A* own = &acc[worker * tiles_.most_rows * width_];
        ReduceBand(tiles_.bands[band], own);
        StoreBand(tiles_.bands[band], own, first);
      });
    }
  }

 private:
  void ReduceBand(const Band& band, A* acc) const {
    A start = 0;
    if (args_.reduce == Reducer::kMax) start = -std::numeric_limits<A>::infinity();
    if (args_.reduce == Reducer::kMin) start = std::numeric_limits<A>::infinity();
    std::fill_n(acc, band.rows.size() * width_, start);
    band.ForEachTile([&](size_t tile, const simd::Segment* segments, int64_t count, int64_t edge) {
      const char* weights =
          weights_ ? Data<char>(weights_) + (args_.stored ? edge : band.first_edge()) * size_
                   : nullptr;
      return kernels_.reduce({segments, count, &tiles_.columns[edge],
                              &packed_[tile * simd::kTileColumns * simd::kSliceBytes], weights,
                              args_.stored != nullptr, acc});
    });
  }

  void StoreBand(const Band& band, A* acc, int64_t first) const {
    for (const Span& span : band.spans) {
      writer_.WriteSpan(span, 0, span.rows, acc, first);
      acc += span.rows * width_;
    }
  }

  const Tiles& tiles_;
  const kernel::Spmm& args_;
  int64_t size_;
  int64_t width_;
  simd::TileKernels kernels_;
  RowWriter writer_;
  NDArray weights_;
  Buffer<char> packed_;
};

}  // namespace

void TiledSpmm(const Tiles& tiles, const kernel::Spmm& args, const RowResults& results) {
  if (args.x.dtype() == kFloat64) return Slices<double>(tiles, args, results).ReduceAll();
  Slices<float>(tiles, args, results).ReduceAll();
}

}  // namespace graphrt::cpu
