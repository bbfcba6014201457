// A sample grows hop by hop. Each relation draws edges into the nodes that are to be expanded, and
// then each type numbers the sources that all its relations drew.
#include <graphrt/array/dense.h>
#include <graphrt/array/ids.h>
#include <graphrt/graph/typed_sampling.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <numeric>
#include <span>

#include "array/sampling/sampling.h"
#include "graph/graph_object.h"
#include "graph/sampling/request.h"
#include "runtime/process_state.h"

namespace graphrt {
namespace {

using array::Entries;
using SharedIndex = std::shared_ptr<const array::TimeIndex>;

struct TimeIndexLock {};  // Guards every graph's `time_indexes`.

// No index is dropped under the lock, since that may run the deleter of the user's times.
SharedIndex IndexFor(const Checker& check, const Graph& graph, const array::Times& times,
                     bool anew) {
  auto& kept = graph.object().time_indexes;
  const auto fits = [&](const SharedIndex& index) { return index && index->IsFor(times); };
  if (!anew) {
    const Locked<TimeIndexLock> lock;
    if (fits(kept[1])) std::swap(kept[0], kept[1]);
    if (fits(kept[0])) return kept[0];
  }
  SharedIndex made = std::make_shared<array::TimeIndex>(check, EdgesOf(graph), times);
  SharedIndex dropped;
  const Locked<TimeIndexLock> lock;
  if (!fits(kept[0])) std::swap(kept[0], kept[1]);
  dropped = std::exchange(kept[0], made);
  return made;
}

NDArray Joined(const std::vector<NDArray>& parts, const NDArray& none) {
  return parts.empty() ? none : parts.size() == 1 ? parts.front() : Concat(parts);
}

NDArray From(const NDArray& a, int64_t start) {
  return a && start > 0 ? Narrow(a, 0, start, a.size() - start) : a;
}

// Calls body(i) for each job that has some edges to work on. A job's steps are mostly too short to
// share, so threads take whole jobs, the largest first. One that would hold the rest up goes alone.
template <class Body>
void ShareOut(Device device, const Shape& edges, const Body& body) {
  constexpr int64_t kEdgeCost = 32;
  constexpr int64_t kMostEdges = 1 << 20;  // A job that is shared out cannot be interrupted.
  Shape jobs;
  int64_t total = 0;
  for (int64_t i = 0; i < std::ssize(edges); ++i) {
    if (edges[i] > 0) jobs.push_back(i);
    total += std::min(edges[i], kMostEdges);
  }
  std::ranges::sort(jobs, {}, [&](int64_t i) { return std::pair(-edges[i], i); });
  const int workers = device.is_host() ? WorkersFor(kEdgeCost * total) : 1;
  std::span rest(jobs);
  for (; !rest.empty(); rest = rest.subspan(1)) {
    const int64_t own = std::min(edges[rest[0]], kMostEdges);
    if (workers > 1 && own < kMostEdges && 3 * own < 2 * total) break;
    body(rest[0]);
    total -= own;
  }
  ParallelFor(std::ssize(rest), workers, [&](int64_t task, int) { body(rest[task]); });
}

class Sampler {
 public:
  Sampler(const Request& request, uint64_t seed, bool new_indexes)
      : request_(request),
        random_(seed),
        nodes_(request.seeds),
        stale_(request.has_times ? Zeros({1}, kInt32, request.device) : NDArray()),
        none_(request.check.Empty({0}, kInt32, request.device)) {
    for (size_t r = 0; r < request.relations.size(); ++r) {
      const auto& [borrowed, num_edges, prob, exclude, times, cutoffs] = request.relations[r];
      const TypedOptions& options = request.options;
      if (borrowed) {
        timeline_of_.push_back(nullptr);
        samplers_.emplace_back(array::BorrowedSampler{
            request.check, *borrowed, prob, options.replace, exclude ? Unique(exclude) : exclude,
            times, cutoffs, options.latest});
        continue;
      }
      const auto& graph = std::get<Graph>(request.graph.relations[r].graph);
      const array::Timeline* timeline = nullptr;
      if (times) {
        indexes_.push_back(IndexFor(request.check, graph, *times, new_indexes));
        timelines_.push_back({*indexes_.back(), *times, cutoffs, stale_});
        timeline = &timelines_.back();
        timeline->Probe();
      }
      timeline_of_.push_back(timeline);
      samplers_.emplace_back(
          array::NeighborSampler(request.check, EdgesOf(graph), prob, options.replace,
                                 exclude ? Clone(exclude) : exclude, timeline, options.latest));
    }
  }

  bool SawStaleTimes() const { return stale_ && *Data<int32_t>(stale_.CopyTo(kCpu)) != 0; }

  std::vector<TypedSample> Blocks() {
    std::vector<TypedSample> blocks(request_.hops);
    for (size_t hop = 0; hop < request_.hops; ++hop) {
      TypedSample& block = blocks[request_.hops - 1 - hop];
      const Shape destinations = Counts();
      Start(block);
      const std::vector<Entries> edges = Expand(hop, Shape(nodes_.size(), 0), block);
      Finish(edges, destinations, block);
    }
    return blocks;
  }

  TypedSample Subgraph() {
    TypedSample sample;
    Start(sample);
    std::vector<std::vector<Entries>> hops;
    for (Shape expanded(nodes_.size(), 0); hops.size() < request_.hops;) {
      const Shape first = std::exchange(expanded, Counts());
      hops.push_back(Expand(hops.size(), first, sample));
    }
    std::vector<Entries> edges(samplers_.size(), {none_, none_, none_});
    Shape drawn;
    for (const Shape& counts : sample.num_edges)
      drawn.push_back(std::reduce(counts.begin(), counts.end()));
    ShareOut(request_.device, drawn, [&](size_t r) {
      const auto of_all = [&](NDArray Entries::* part) {
        std::vector<NDArray> parts;
        for (const std::vector<Entries>& hop : hops) {
          if (hop[r].rows.size() > 0) parts.push_back(hop[r].*part);
        }
        return Joined(parts, none_);
      };
      edges[r] = {of_all(&Entries::rows), of_all(&Entries::cols), of_all(&Entries::edge_ids)};
    });
    Finish(edges, Counts(), sample);
    return sample;
  }

 private:
  Shape Counts() const {
    Shape counts;
    for (const TreeNodes& nodes : nodes_) counts.push_back(nodes.ids.size());
    return counts;
  }

  void Start(TypedSample& sample) const {
    for (const int64_t count : Counts()) sample.num_nodes.push_back({count});
    sample.num_edges.resize(samplers_.size());
  }

  // Draws edges into the nodes of each type from its `first` on. Their ends are places in `nodes_`.
  std::vector<Entries> Expand(size_t hop, const Shape& first, TypedSample& sample) {
    std::vector<Entries> edges(samplers_.size(), {none_, none_, none_});
    std::vector<NDArray> trees(samplers_.size());
    const auto fanout_of = [&](size_t r) { return request_.options.relations[r].fanouts[hop]; };
    Shape work;
    for (size_t r = 0; r < samplers_.size(); ++r) {
      const Relation& relation = request_.graph.relations[r];
      const int64_t degree = 1 + request_.relations[r].num_edges /
                                     (request_.graph.node_types[relation.dst_type].count + 1);
      const int64_t frontier = nodes_[relation.dst_type].ids.size() - first[relation.dst_type];
      work.push_back(frontier * (fanout_of(r) < 0 ? degree : std::min(degree, fanout_of(r))));
    }
    ShareOut(request_.device, work, [&](size_t r) {
      const int64_t type = request_.graph.relations[r].dst_type;
      const TreeNodes& into = nodes_[type];
      const auto draw = [&](const auto& sampler) {
        return sampler.Draw(From(into.ids, first[type]), fanout_of(r), random_.For(hop).For(r),
                            From(into.trees, first[type]));
      };
      Entries& drawn = edges[r] = std::visit(draw, samplers_[r]);
      if (first[type] > 0) drawn.rows = Binary(BinaryOp::kAdd, drawn.rows, Scalar(first[type]));
      if (into.trees) trees[r] = array::Take(into.trees, drawn.rows);
      if (timeline_of_[r]) timeline_of_[r]->Confirm(drawn.cols, drawn.edge_ids, trees[r]);
    });
    Shape drawn(nodes_.size());
    for (size_t r = 0; r < samplers_.size(); ++r) {
      sample.num_edges[r].push_back(edges[r].rows.size());
      drawn[request_.graph.relations[r].src_type] += edges[r].rows.size();
    }
    const Shape before = Counts();
    ShareOut(request_.device, drawn, [&](int64_t type) { NumberSources(type, edges, trees); });
    for (size_t type = 0; type < nodes_.size(); ++type)
      sample.num_nodes[type].push_back(nodes_[type].ids.size() - before[type]);
    return edges;
  }

  void NumberSources(int64_t type, std::vector<Entries>& edges, const std::vector<NDArray>& trees) {
    std::vector<Entries*> own;
    std::vector<NDArray> own_ids;
    std::vector<NDArray> own_trees;
    for (size_t r = 0; r < edges.size(); ++r) {
      if (request_.graph.relations[r].src_type != type || edges[r].cols.size() == 0) continue;
      own.push_back(&edges[r]);
      own_ids.push_back(edges[r].cols);
      own_trees.push_back(trees[r]);
    }
    TreeNodes& nodes = nodes_[type];
    const NDArray ids = Joined(own_ids, none_);
    const array::Renumbered all =
        nodes.trees
            ? array::RenumberInTrees(request_.check, nodes.ids, ids,
                                     {nodes.trees, Joined(own_trees, none_), request_.num_seeds})
            : array::Renumber(request_.check, "seeds", nodes.ids, ids,
                              request_.graph.node_types[type].count, true);
    nodes = {all.nodes, all.trees};
    int64_t start = 0;
    for (Entries* entries : own) {
      entries->cols = Narrow(all.local, 0, start, entries->cols.size());
      start += entries->cols.size();
    }
  }

  void Finish(const std::vector<Entries>& edges, const Shape& destinations,
              TypedSample& sample) const {
    for (size_t r = 0; r < edges.size(); ++r) {
      const Relation& relation = request_.graph.relations[r];
      sample.graphs.push_back(GraphObject::Make({{edges[r].cols, edges[r].rows},
                                                 nodes_[relation.src_type].ids.size(),
                                                 destinations[relation.dst_type]},
                                                relation.src_type != relation.dst_type));
      const NDArray& ids = edges[r].edge_ids;
      sample.edge_ids.push_back(ids.dtype() == kInt64 ? ids : Cast(ids, kInt64));
    }
    for (const TreeNodes& nodes : nodes_) {
      sample.nodes.push_back(Cast(nodes.ids, kInt64));
      sample.seeds.push_back(nodes.trees ? Cast(nodes.trees, kInt64) : NDArray());
    }
  }

  const Request& request_;
  Random random_;
  std::vector<TreeNodes> nodes_;  // By type: all that have been reached.
  NDArray stale_;
  NDArray none_;
  std::vector<SharedIndex> indexes_;
  std::deque<array::Timeline> timelines_;
  std::vector<const array::Timeline*> timeline_of_;
  std::vector<std::variant<array::NeighborSampler, array::BorrowedSampler>> samplers_;
};

// If the user has written to the times since they were indexed, it starts again.
template <class Result>
Result Sample(const Request& request, uint64_t seed, Result (Sampler::*form)()) {
  for (const bool new_indexes : {false, true}) {
    Sampler sampler(request, seed, new_indexes);
    Result result = (sampler.*form)();
    if (!sampler.SawStaleTimes()) return result;
  }
  request.check.Fail(ErrorKind::kValue, "the times changed while they were being read");
}

}  // namespace

std::vector<TypedSample> SampleTypedBlocks(const HeteroGraph& graph,
                                           const std::vector<Seeds>& seeds, uint64_t seed,
                                           const TypedOptions& options) {
  return Sample({Checker("sample_blocks"), graph, seeds, options}, seed, &Sampler::Blocks);
}

TypedSample SampleSubgraph(const HeteroGraph& graph, const std::vector<Seeds>& seeds, uint64_t seed,
                           const TypedOptions& options) {
  return Sample({Checker("sample_subgraph"), graph, seeds, options}, seed, &Sampler::Subgraph);
}

}  // namespace graphrt
