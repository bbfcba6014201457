#include "array/sampling/times.h"

#include <graphrt/array/dense.h>
#include <graphrt/array/ids.h>

#include <algorithm>

#include "array/sampling/time_kernels.h"

namespace graphrt::array {

NDArray TimeKeys(const Checker& check, const Times& times, bool of_floats) {
  const NDArray& values = times.values;
  NDArray keys = NewEmpty(values, {values.size()}, kInt64);
  const NDArray missing = NewEmpty(values, {values.size()}, kBool);
  ForEach(keys.device(), keys.size(),
          kernel::ReadTimes{Data<int64_t>(keys), Data<bool>(missing), TimeView(times), of_floats});
  const NDArray where = Nonzero(missing);
  if (where.size() == 0) return keys;
  const std::string_view what = times.are_floats() ? "NaN"
                                : times.are_dates  ? "NaT"
                                                   : "beyond int64";
  check.Fail(ErrorKind::kValue, times.name, "[", IdRange(where).first, "] is ", what,
             ", which is no time");
}

TimeIndex::TimeIndex(const Checker& check, const Adjacency& edges, Times given)
    : times(std::move(given)), keys(TimeKeys(check, times, times.are_floats())) {
  const Coo& coo = edges.coo();
  if (times.of_nodes) keys = Take(keys, coo.src);
  NDArray order = Argsort(keys);
  order = Take(order, Argsort(Take(coo.dst, order)));
  keys = Take(keys, order);
  csr = {.num_cols = edges.count(Target::kSrc),
         .num_edges = order.size(),
         .offsets = Cumsum(edges.Degrees(Target::kDst), true),
         .indices = Take(coo.src, order),
         .edge_ids = order.size() <= INT32_MAX ? Cast(order, kInt32) : order};
}

bool TimeIndex::IsFor(const Times& other) const {
  const NDArray& own = times.values;
  return own.raw_data() == other.values.raw_data() && own.dtype() == other.values.dtype() &&
         own.strides()[0] == other.values.strides()[0] && times.of_nodes == other.of_nodes &&
         times.are_dates == other.are_dates;
}

void Timeline::Probe() const {
  constexpr int64_t kMostCompared = 1 << 15;  // About as long as a small batch takes.
  constexpr int64_t kProbes = 1 << 10;
  const int64_t edges = index.csr.num_edges;
  const int64_t step = edges <= kMostCompared ? 1 : edges / kProbes;
  ForEach(stale.device(), edges / step, kernel::ProbeTimes{TimelineView(*this), step});
}

void Timeline::Locate(const Adjacency& edges, const NDArray& ids) const {
  ForEach(ids.device(), ids.size(),
          kernel::LocateInTime{Data<int64_t>(ids), TimelineView(*this),
                               Data<int32_t>(edges.coo().src), Data<int32_t>(edges.coo().dst)},
          4 * kMiss);
}

NDArray Timeline::Ends(const NDArray& nodes, const NDArray& trees) const {
  NDArray ends = NewEmpty(nodes, {nodes.size()}, kInt64);
  const auto search = [&]<int kTogether>(std::integral_constant<int, kTogether>) {
    ForEach(nodes.device(), (nodes.size() + kTogether - 1) / kTogether,
            kernel::FindEnds<kTogether>{Data<int64_t>(ends), nodes.size(), TimelineView(*this),
                                        Data<int32_t>(nodes), Data<int32_t>(trees)},
            6 * kMiss * kTogether);
  };
  nodes.device().is_host() ? search(std::integral_constant<int, 32>())
                           : search(std::integral_constant<int, 1>());
  return ends;
}

void Timeline::Confirm(const NDArray& sources, const NDArray& edge_ids,
                       const NDArray& trees) const {
  ForEach(trees.device(), trees.size(),
          kernel::ConfirmTimes{TimelineView(*this), Ids(times.of_nodes ? sources : edge_ids),
                               Data<int32_t>(trees)},
          kMiss);
}

}  // namespace graphrt::array
