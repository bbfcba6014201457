#include "array/sampling/sampling.h"

#include <graphrt/array/dense.h>
#include <graphrt/array/ids.h>

#include <algorithm>

#include "array/sampling/negative_kernels.h"
#include "array/sampling/neighbor_kernels.h"
#include "array/sampling/walk_kernels.h"

namespace graphrt::array {
namespace {

// The least of a kernel's results, unless that reports a bad weight.
int64_t CheckReports(const Checker& check, const NDArray& results, const NDArray& prob) {
  const int64_t least = IdRange(results).first;
  if (least < -1) EdgeValues::Refuse(check, "prob", prob, -2 - least);
  return least;
}

// The ids that are not negative and not repeats, in their order.
NDArray FirstOfEach(const NDArray& ids) {
  const NDArray order = Argsort(ids);
  const NDArray sorted = Take(ids, order);
  const NDArray rises =
      Binary(BinaryOp::kGt, sorted, Pad(sorted, {1, -1}, PadMode::kConstant, int64_t{-1}));
  const NDArray is_first = EmptyLike(rises);
  Put(is_first, order, rises);
  return Take(ids, Nonzero(is_first));
}

}  // namespace

Entries DrawPositions(const Checker& check, const Hop& hop, const NDArray& nodes,
                      const NDArray& prob) {
  const Device device = nodes.device();
  if (hop.replace && hop.fanout > INT64_MAX / (nodes.size() + 1))
    check.Fail(ErrorKind::kMemory, "a fanout of ", hop.fanout,
               " with replacement is too many edges");
  const NDArray slots = NewEmpty(nodes, {nodes.size()}, kInt64);
  ForEach(device, nodes.size(), kernel::CountSlots{Data<int64_t>(slots), hop}, kMiss);
  const NDArray offsets = Cumsum(slots, true);
  const int64_t total = Total(offsets);
  NDArray positions = check.Empty({total}, kInt64, device);
  NDArray rows = NewEmpty(nodes, {total});
  if (prob) {
    Launch(device, kernel::DrawWeighted{Data<int64_t>(positions), Data<int32_t>(rows), hop,
                                        Data<int64_t>(offsets), EdgeValues(prob), &nodes,
                                        !hop.csr.ids.data});
    if (CheckReports(check, positions, prob) < 0) {
      const NDArray filled = WhereFound(positions);
      positions = Take(positions, filled);
      rows = Take(rows, filled);
    }
  } else {
    const bool hashes = !hop.replace && hop.fanout > kernel::DrawUniform::kMostCompared;
    const NDArray tables = hashes ? check.Empty({total, 2}, kInt64, device) : NDArray();
    ForEach(device, nodes.size(),
            kernel::DrawUniform{Data<int64_t>(positions), Data<int32_t>(rows),
                                Data<int64_t>(tables), hop, Data<int64_t>(offsets)},
            kMiss + 8 * total / (nodes.size() + 1));
  }
  return {rows, {}, positions};
}

NeighborSampler::NeighborSampler(const Checker& check, const Adjacency& edges, NDArray prob,
                                 bool replace, const NDArray& exclude, const Timeline* timeline,
                                 bool takes_latest)
    : check_(check),
      csr_(timeline ? timeline->index.csr : edges.GroupedBy(Target::kDst)),
      prob_(std::move(prob)),
      replace_(replace),
      timeline_(timeline),
      takes_latest_(timeline && takes_latest) {
  if (!exclude) return;
  const NDArray& positions = exclude;
  if (timeline) {
    timeline->Locate(edges, positions);
  } else {
    ForEach(edges.device(), positions.size(),
            kernel::LocateEdges{Data<int64_t>(positions), CsrView(csr_),
                                Data<int32_t>(edges.coo().dst), Data<int32_t>(edges.coo().src)},
            4 * kMiss);
  }
  excluded_ = Unique(positions);
}

Entries NeighborSampler::Draw(const NDArray& nodes, int64_t fanout, Random random,
                              const NDArray& trees) const {
  if (fanout < 0 && !prob_ && !excluded_ && !timeline_) return SliceRows(csr_, nodes);
  const Device device = nodes.device();
  const NDArray ends = timeline_ ? timeline_->Ends(nodes, trees) : NDArray();
  const Hop hop{CsrView(csr_),
                Data<int32_t>(nodes),
                Data<int64_t>(excluded_),
                excluded_ ? excluded_.size() : 0,
                fanout < 0 ? INT64_MAX : fanout,
                replace_ && fanout >= 0,
                random,
                Data<int32_t>(trees),
                Data<int64_t>(ends),
                takes_latest_};
  const auto [rows, none, positions] = DrawPositions(check_, hop, nodes, prob_);
  const NDArray cols = EmptyLike(rows);
  ForEach(device, cols.size(),
          kernel::ReadPositions{Data<int32_t>(cols), Data<int64_t>(positions), hop.csr}, kMiss);
  return {rows, cols, positions};
}

// Every node gets `fanout` slots, which must not be far more than a graph could fill.
bool NeighborSampler::CanDrawLayer(const Adjacency& edges, int64_t num_nodes, int64_t fanout) {
  constexpr int64_t kSmallFanout = 64;
  if (edges.device().is_host() || edges.count(Target::kDst) == 0 || num_nodes == 0 || fanout < 0)
    return false;
  return fanout < (fanout <= kSmallFanout ? 1 << 30 : 1 << 22) / num_nodes;
}

std::optional<Layer> NeighborSampler::DrawLayer(const NDArray& nodes, int64_t fanout,
                                                Random random) const {
  const Device device = nodes.device();
  const Hop hop{
      CsrView(csr_), nullptr, Data<int64_t>(excluded_), excluded_ ? excluded_.size() : 0, fanout,
      replace_,      random};
  const auto new_ids = [&](int64_t count) { return check_.Empty({count}, kInt64, device); };
  Layer layer;
  int64_t report = -1;
  LaunchOnDevice(device,
                 kernel::DrawLayer{layer, nodes, csr_.num_rows(), hop, prob_, new_ids, report});
  if (layer.src_nodes && report < -1) EdgeValues::Refuse(check_, "prob", prob_, -2 - report);
  return layer.src_nodes ? std::optional(std::move(layer)) : std::nullopt;
}

NDArray Walk(const Checker& check, const Csr& outgoing, const NDArray& starts, int64_t length,
             const WalkRules& rules, Random random) {
  // These keep Ctrl-C prompt. A biased step may scan a hub's row.
  const bool biased = rules.p != 1 || rules.q != 1;
  const int64_t steps_at_once = biased ? 4 : 1024;
  const int64_t step_cost = biased ? 32 * kMiss : kMiss;
  const Device device = starts.device();
  const int64_t count = starts.size();
  NDArray paths = check.Empty({count, length + 1}, kInt64, device);
  if (count == 0) return paths;
  Copy(Select(paths, 1, 0), starts);
  const NDArray sums = rules.prob ? NewEmpty(starts, {outgoing.num_edges}, kFloat64) : NDArray();
  if (sums) {
    ForEach(
        device, outgoing.num_rows(),
        kernel::AccumulateWeights{Data<double>(sums), CsrView(outgoing), EdgeValues(rules.prob)},
        4 * outgoing.num_edges / outgoing.num_rows());
  }
  const int64_t together = device.is_host() ? 32 : 1;
  const double least = std::min({rules.p, 1.0, rules.q});
  for (int64_t first = 0; first < length; first += steps_at_once) {
    const int64_t last = std::min(length, first + steps_at_once);
    CheckInterrupt();
    ForEach(device, (count + together - 1) / together,
            kernel::Walk{Data<int64_t>(paths), count, length + 1, together, first, last,
                         CsrView(outgoing), Data<double>(sums), rules.restart, biased,
                         least / rules.p, least, least / rules.q, random},
            step_cost * together * (last - first));
  }
  if (sums) CheckReports(check, Contiguous(Select(paths, 1, length)), rules.prob);
  return paths;
}

// It draws and rejects for as long as that costs less than shuffling every pair, and to the end if
// the counts alone show that most pairs are free and unwanted.
Entries DrawNonEdges(const Checker& check, const Adjacency& edges, bool bipartite, int64_t count,
                     Random random) {
  const Device device = edges.device();
  const int64_t num_src = edges.count(Target::kSrc);
  const int64_t num_pairs = num_src * edges.count(Target::kDst);
  const kernel::FreePairs is_free{CsrView(edges.GroupedBy(Target::kDst)), num_src, !bipartite};
  const int64_t loops = bipartite ? 0 : num_src;
  const int64_t surely_free = num_pairs - loops - edges.count(Target::kEdge);
  const int64_t most_draws = count <= surely_free - (num_pairs + 1) / 2 ? INT64_MAX : num_pairs / 4;
  NDArray pairs = Zeros({0}, kInt64, device);
  for (int64_t draws = std::min(count, num_pairs) / 8 * 9 + 24;
       pairs.size() < count && draws <= most_draws; draws *= 2) {
    const NDArray drawn = check.Empty({draws}, kInt64, device);
    ForEach(device, draws, kernel::DrawPairs{Data<int64_t>(drawn), num_pairs, is_free, random},
            2 * kMiss);
    pairs = FirstOfEach(drawn);
  }
  if (pairs.size() < count && count > surely_free) {
    const Entries joined = Merge(edges.GroupedBy(Target::kDst), false).first;
    const NDArray taken =
        bipartite ? joined.rows : Nonzero(Binary(BinaryOp::kNe, joined.rows, joined.cols));
    if (const int64_t available = num_pairs - loops - taken.size(); count > available) {
      check.Fail(ErrorKind::kValue, "count is ", count, ", but the graph has only ", available,
                 " pairs of nodes that are neither edges nor loops");
    }
  }
  if (pairs.size() < count) {
    const NDArray keys = check.Empty({num_pairs}, kInt64, device);
    ForEach(device, num_pairs, kernel::ShufflePairs{Data<int64_t>(keys), is_free, random}, kMiss);
    pairs = WhereFound(keys);
    pairs = Take(pairs, Argsort(Take(keys, pairs)));
  }
  pairs = Narrow(pairs, 0, 0, count);
  const Scalar divisor = std::max<int64_t>(num_src, 1);
  return {Binary(BinaryOp::kFloorDiv, pairs, divisor), Binary(BinaryOp::kMod, pairs, divisor)};
}

NDArray DrawNonNeighbors(const Checker& check, const Adjacency& edges, bool bipartite,
                         const NDArray& sources, int64_t count, Random random) {
  const Device device = edges.device();
  const int64_t num_dst = edges.count(Target::kDst);
  if (count == 0 || sources.size() == 0) return check.Empty({0}, kInt64, device);
  if (count > num_dst) {
    check.Fail(ErrorKind::kValue, "count is ", count, ", but the graph has only ", num_dst,
               " destinations");
  }
  const NDArray drawn = check.Empty({sources.size(), count}, kInt64, device);
  const NDArray tables = count > kernel::DrawUniform::kMostCompared
                             ? check.Empty({sources.size(), 2 * count}, kInt64, device)
                             : NDArray();
  ForEach(device, sources.size(),
          kernel::DrawNonNeighbors{Data<int64_t>(drawn), Data<int64_t>(tables), count,
                                   Data<int32_t>(sources), CsrView(edges.GroupedBy(Target::kSrc)),
                                   num_dst, !bipartite, random},
          2 * kMiss * count);
  const NDArray firsts = Select(drawn, 1, 0);
  const NDArray failed = Nonzero(Binary(BinaryOp::kLt, firsts, Scalar(int64_t{0})));
  if (failed.size() == 0) return Reshape(drawn, {-1});
  const auto of_first = [at = IdRange(failed).first](const NDArray& ids) {
    return *Data<int64_t>(Cast(Narrow(ids, 0, at, 1), kInt64).CopyTo(kCpu));
  };
  check.Fail(ErrorKind::kValue, "count is ", count, ", but source ", of_first(sources),
             " has only ", -1 - of_first(firsts), " destinations that it has no edge to");
}

}  // namespace graphrt::array
