#include <graphrt/runtime/parallel.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <optional>
#include <vector>

#include "array/core/cpu/buffer.h"
#include "array/core/launch.h"
#include "array/geometry/cpu/simd/kernels.h"
#include "array/geometry/neighbors.h"

namespace graphrt::cpu {
namespace {

using simd::kPanel;
using simd::kTileRows;

// Points as the products take them. Each structure is centred on the median of a few of its points,
// which no outlier moves: the nearer the origin, the less rounding hides.
class Rounded {
 public:
  explicit Rounded(const array::Points& points)
      : dims_(points.dims()),
        centres_(points.structures(), dims_),
        panels_((points.size() + kPanel - 1) / kPanel * kPanel, dims_),
        norms_((points.size() + kPanel - 1) / kPanel, kPanel) {
    const double* rows = Data<double>(points.rows);
    ParallelRanges(points.structures(), 64 * dims_, [&](int64_t begin, int64_t end) {
      for (int64_t s = begin; s < end; ++s)
        FindCentre(rows + points.bounds[s] * dims_, points.SizeOf(s), &centres_[s * dims_]);
    });
    const int32_t* structure_of = Data<int32_t>(points.structure_of);
    ParallelRanges((points.size() + kPanel - 1) / kPanel, 2 * kPanel * dims_,
                   [&](int64_t begin, int64_t end) {
                     for (int64_t at = begin * kPanel; at < end * kPanel; ++at) {
                       const int64_t i = std::min(at, points.size() - 1);
                       float* out = &panels_[at / kPanel * kPanel * dims_ + at % kPanel];
                       norms_[at] = Round(rows + i * dims_, structure_of[i], out, kPanel);
                     }
                   });
  }

  // Gives the lowered norm. The products' rounding is at most `dims` halves of an epsilon of both
  // norms together, and that of the coordinates and the sums a few more.
  float Round(const double* row, int64_t structure, float* out, int64_t stride) const {
    const double* centre = &centres_[structure * dims_];
    double norm = 0;
    for (int64_t axis = 0; axis < dims_; ++axis) {
      const double value = row[axis] - centre[axis];
      out[axis * stride] = static_cast<float>(value);
      norm += value * value;
    }
    const auto terms = static_cast<double>(dims_ + 16);
    return norm < FLT_MAX / 8
               ? static_cast<float>(norm * (1 - terms * FLT_EPSILON) - terms * FLT_MIN)
               : -INFINITY;
  }

  const float* panels() const { return panels_.data(); }
  const float* norms() const { return norms_.data(); }

 private:
  void FindCentre(const double* rows, int64_t size, double* centre) const {
    std::array<double, 9> sample{};
    for (int64_t axis = 0; axis < dims_; ++axis) {
      for (int64_t i = 0; size > 0 && i < std::ssize(sample); ++i)
        sample[i] = rows[i * size / std::ssize(sample) * dims_ + axis];
      std::ranges::sort(sample);
      centre[axis] = sample[sample.size() / 2];
    }
  }

  int64_t dims_;
  Buffer<double> centres_;
  Buffer<float> panels_;
  Buffer<float> norms_;
};

}  // namespace

template <>
void Run(const kernel::SearchByTree& args) {
  constexpr int64_t kQueryCost = 512;
  constexpr int64_t kTaskQueries = 128;
  const SearchJob& job = args.job;
  const int64_t tasks = (args.num_queries + kTaskQueries - 1) / kTaskQueries;
  // A result that is too large must be refused before its notes fill the memory.
  if (!job.offsets && args.num_queries <= job.most / simd::kMostNoted) args.notes.resize(tasks);
  const int workers = WorkersFor(args.num_queries * kQueryCost);
  const int64_t room = job.offsets ? 0 : kTaskQueries * (simd::kMostNoted + int64_t{2} * kLeafSize);
  const Buffer<int32_t> scratch(workers, room);
  ParallelFor(tasks, workers, [&](int64_t task, int worker) {
    const int64_t begin = task * kTaskQueries;
    const int64_t end = std::min(begin + kTaskQueries, args.num_queries);
    DispatchIsa([&](auto isa) {
      if (job.offsets) {
        const Buffer<double> keys(args.heap);
        const int32_t* notes = args.notes.empty() ? nullptr : Data<int32_t>(args.notes[task]);
        return simd::WriteNeighbors<isa()>(job, begin, end, notes, keys.data());
      }
      int32_t* notes = &scratch[worker * room];
      const int64_t length = simd::CountNeighbors<isa()>(job, begin, end, notes);
      if (args.notes.empty()) return;
      args.notes[task] = NDArray::Empty({length}, kInt32);
      std::copy_n(notes, length, Data<int32_t>(args.notes[task]));
    });
  });
}

template <>
void Run(const kernel::SearchByProducts& args) {
  struct Scratch {
    Buffer<float> queries;
    Buffer<float> bounds;
    Buffer<double> keys;
  };
  const array::Points& queries = args.queries;
  const int64_t dims = queries.dims();
  const Rounded points(args.points);
  std::vector<int64_t> firsts;
  for (int64_t s = 0; s < queries.structures(); ++s) {
    for (int64_t i = queries.bounds[s]; i < queries.bounds[s + 1]; i += kTileRows)
      firsts.push_back(i);
  }
  const int workers =
      WorkersFor(queries.size() * std::min<int64_t>(args.points.Largest(), 1 << 16));
  std::vector<std::optional<Scratch>> scratch(workers);
  ParallelFor(std::ssize(firsts), workers, [&](int64_t task, int worker) {
    std::optional<Scratch>& own = scratch[worker];
    if (!own) {
      own = {Buffer<float>(kTileRows, dims), Buffer<float>(kTileRows, simd::kChunk),
             Buffer<double>(kTileRows, args.heap)};
    }
    const int64_t first = firsts[task];
    const int64_t structure = args.job.structure_of[first];
    const int64_t rows = std::min(kTileRows, queries.bounds[structure + 1] - first);
    std::array<float, kTileRows> norms{};
    std::fill_n(own->queries.data(), kTileRows * dims, 0.0F);
    for (int64_t row = 0; row < rows; ++row)
      norms[row] = points.Round(args.job.queries + (first + row) * dims, structure,
                                &own->queries[row * dims], 1);
    const simd::ProductTile tile{points.panels(),
                                 points.norms(),
                                 args.points.bounds[structure],
                                 args.points.bounds[structure + 1],
                                 own->queries.data(),
                                 norms.data(),
                                 first,
                                 rows,
                                 own->bounds.data(),
                                 own->keys.data(),
                                 args.heap};
    DispatchIsa([&](auto isa) { simd::SearchTile<isa()>(args.job, tile); });
  });
}

}  // namespace graphrt::cpu
