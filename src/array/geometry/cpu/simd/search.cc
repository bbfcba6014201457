#include "array/core/prefetch.h"
#include "array/geometry/cpu/simd/lanes.h"

namespace graphrt::cpu::simd {
namespace {

constexpr int64_t kAhead = 4;  // Near queries have ids that are far apart.

// Also notes the neighbours, while they are few and all sure.
struct Noter : Counter<VectorLanes> {
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the search is a template.
  GRT_INLINE void TakeLeaf(unsigned mask, const double* distances, const int32_t* ids) {
    const unsigned sure = Sure(mask, distances);
    if (size <= kMostNoted) size += VectorLanes::Append(noted + size, ids, sure, self);
    if (mask != sure) size = kMostNoted + 1;
    Counter::TakeLeaf(mask, distances, ids);
  }

  int32_t* noted;
  int64_t size;
};

GRT_INLINE void FetchQuery(const SearchJob& job, int64_t query) {
  FetchEarly(job.queries + query * job.dims);
  FetchEarly(job.structure_of + query);
  FetchEarly((job.offsets ? job.offsets : job.counts) + query);
  if (job.drops_self) job.self.Prefetch(query);
  if (!job.images.lattices) return;
  FetchEarly(job.images.of_queries + query);
  FetchEarly(&job.images.of_queries[query].shift[2]);
}

GRT_INLINE void FetchRow(const SearchJob& job, int64_t query) {
  const int64_t first = job.offsets[query];
  const int64_t size = Min(job.offsets[query + 1] - first, kMostNoted);
  const auto fetch = [&](const void* edges, int64_t each) {
    for (int64_t at = first * each / 64 * 64; at < (first + size) * each; at += 64)
      FetchEarly(static_cast<const char*>(edges) + at);
  };
  fetch(job.src, sizeof(int32_t));
  fetch(job.distances, job.is_float32 ? sizeof(float) : sizeof(double));
  if (job.shifts) fetch(job.shifts, 3 * sizeof(int32_t));
}

template <int kDims>
[[gnu::flatten]] int64_t Count(const SearchJob& shared, int64_t begin, int64_t end,
                               int32_t* notes) {
  const SearchJob job = shared;  // A copy that no store can alias.
  int64_t used = 0;
  for (int64_t i = begin; i < end; ++i) {
    FetchQuery(job, job.order[Min(i + kAhead, end - 1)]);
    Noter pass;
    pass.Start(job, job.order[i], nullptr);
    pass.noted = notes + used + 1;
    pass.size = 0;
    SearchTree<VectorLanes, kDims>(pass);
    pass.Finish();
    const bool is_whole = pass.size <= kMostNoted && pass.limit >= 0;
    notes[used] = is_whole ? static_cast<int32_t>(pass.size) : -1;
    used += is_whole ? 1 + pass.size : 1;
  }
  return used;
}

template <int kDims>
[[gnu::flatten]] void Write(const SearchJob& shared, int64_t begin, int64_t end,
                            const int32_t* notes, double* keys) {
  const SearchJob job = shared;
  for (int64_t i = begin; i < end; ++i) {
    FetchQuery(job, job.order[Min(i + kAhead, end - 1)]);
    FetchRow(job, job.order[Min(i + 1, end - 1)]);
    Writer<VectorLanes> pass;
    pass.Start(job, job.order[i], keys);
    if (const int32_t noted = notes ? *notes++ : -1; noted >= 0) {
      for (; pass.size < noted; ++pass.size) pass.row[pass.size] = notes[pass.size];
      notes += noted;
    } else {
      SearchTree<VectorLanes, kDims>(pass);
    }
    pass.Finish();
  }
}

}  // namespace

template <>
int64_t CountNeighbors<kIsa>(const SearchJob& job, int64_t begin, int64_t end, int32_t* notes) {
  return (job.dims == 3 ? Count<3> : Count<0>)(job, begin, end, notes);
}

template <>
void WriteNeighbors<kIsa>(const SearchJob& job, int64_t begin, int64_t end, const int32_t* notes,
                          double* keys) {
  (job.dims == 3 ? Write<3> : Write<0>)(job, begin, end, notes, keys);
}

}  // namespace graphrt::cpu::simd
