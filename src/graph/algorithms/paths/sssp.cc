// Delta-stepping (Meyer and Sanders, 2003). Nodes wait in buckets of distances `delta` wide, and
// the threads empty the nearest bucket together, again and again, until it stays empty.
//
// A bucket that holds a good share of the nodes is found by a sweep over all of them, which reads
// the rows in order. If few edges then lead to nodes that can still improve, those nodes look back
// along them instead, as in a direction-optimising breadth-first search.
//
// Rounded addition is monotone, so the distances that no edge can improve are unique: the order of
// the work does not show in the result.
#include <array>
#include <bit>
#include <cmath>
#include <queue>
#include <vector>

#include "array/core/random.h"
#include "graph/algorithms/edge_weights.h"

namespace graphrt {
namespace algorithms {
namespace {

constexpr int kBuckets = 64;  // One word says which are in use.
constexpr int64_t kMostScans = 8;
constexpr int64_t kNodesAtOnce = 1024;
constexpr int64_t kShortRow =
    8;  // Below this, testing edges ahead only delays their weights' loads.

// It is stale once its node has a smaller distance.
struct Visit {
  bool operator<(const Visit& other) const { return distance > other.distance; }

  double distance;
  int32_t node;
};

// One thread's buckets, and its visits beyond the last.
struct alignas(64) Buckets {
  std::array<std::vector<Visit>, kBuckets + 1> visits;
  uint64_t used = 0;
  double nearest = kInfinity;  // In the bucket being swept.
};

// A few times the lightest edge of a node that is met along an edge: narrow enough that hubs are
// seldom scanned twice, and wide enough on a road map that a bucket holds many nodes.
template <class Weights>
double PickDelta(const NeighborLists& out, const Weights& weights) {
  constexpr int64_t kSamples = 255;
  std::vector<double> sampled;
  double degrees = 0;
  for (int64_t i = 0; i < kSamples; ++i) {
    const int64_t edge = Random(0).Below(i, out.edges());
    degrees += static_cast<double>(out.Degree(LastAtMost(out.offsets, out.nodes, edge)));
    if (weights[edge] > 0 && weights[edge] < kInfinity) sampled.push_back(weights[edge]);
  }
  if (sampled.empty()) return 1;
  std::ranges::sort(sampled);
  return 4 * kSamples / degrees * sampled[sampled.size() / 2];
}

template <class Weights>
class Stepper {
 public:
  // No edge weighs less than `lightest`, so a bucket that wide is emptied in one pass.
  Stepper(const Adjacency& edges, Weights weights, double lightest, double* distances)
      : out_(edges.GroupedBy(Target::kSrc)),
        ids_(edges.GroupedBy(Target::kSrc).edge_ids),
        weights_(weights),
        distances_(distances),
        lightest_(lightest),
        delta_(std::clamp(std::max(lightest, PickDelta(out_, weights)), 1e-300, 1e300)),
        per_distance_(1 / delta_),
        // Grouping the edges by destination would cost more than one search gains from it.
        incoming_(delta_ == lightest && edges.IsGrouped(Target::kDst)
                      ? &edges.GroupedBy(Target::kDst)
                      : nullptr),
        buckets_(WorkersFor(out_.edges())) {}

  void Run(std::span<const int32_t> sources) {
    for (const int32_t source : sources) later_.push({0, source});
    while (!later_.empty()) {
      start_ = later_.top().distance;
      for (; !later_.empty() && BucketOf(later_.top().distance) < kBuckets; later_.pop())
        File(buckets_.front(), later_.top());
      for (int previous = 0, bucket = Nearest(); bucket < kBuckets;
           previous = std::exchange(bucket, Nearest())) {
        if (bucket > previous && IsCrowded(bucket)) {
          Sweep(bucket);
        } else {
          Take(bucket);
          ScanCurrent();
        }
        // So much scanned again shows that the buckets are too wide for these weights.
        if (scanned_ > kMostScans * (out_.edges() + out_.nodes)) return Dijkstra();
      }
      for (Buckets& own : buckets_)
        MoveFresh(own.visits.back(), [&](const Visit& visit) { later_.push(visit); });
    }
  }

 private:
  // Clamped below too, since another thread may write a negative weight after the check.
  int BucketOf(double distance) const {
    const double place = (distance - start_) * per_distance_;
    return place > 0 ? static_cast<int>(std::min<double>(place, kBuckets)) : 0;
  }

  void File(Buckets& own, const Visit& visit) const {
    const int bucket = BucketOf(visit.distance);
    own.visits[bucket].push_back(visit);
    if (bucket < kBuckets) own.used |= uint64_t{1} << bucket;
  }

  template <class Take>
  void MoveFresh(std::vector<Visit>& visits, const Take& take) {
    constexpr size_t kAhead = 12;
    for (size_t i = 0; i < visits.size(); ++i) {
      interrupts_.Add(1);
      if (i + kAhead < visits.size()) {
        FetchEarly(distances_ + visits[i + kAhead].node);
        FetchEarly(out_.offsets + visits[i + kAhead].node);
      }
      const Visit& visit = visits[i];
      if (distances_[visit.node] == visit.distance) take(visit);
    }
    visits.clear();
  }

  // kBuckets if all are empty.
  int Nearest() const {
    uint64_t used = 0;
    for (const Buckets& own : buckets_) used |= own.used;
    return std::countr_zero(used);
  }

  bool IsCrowded(int bucket) const {
    int64_t visits = 0;
    for (const Buckets& own : buckets_) visits += std::ssize(own.visits[bucket]);
    return visits > out_.nodes / 24 + 256;
  }

  // For a bucket's first turn, when none of its nodes has been scanned.
  void Sweep(int bucket) {
    for (Buckets& own : buckets_) {
      own.used &= ~(uint64_t{1} << bucket);
      own.visits[bucket].clear();
    }
    if (incoming_ && LookBack(bucket)) return;
    std::atomic<int64_t> scanned = 0;
    ForRanges([&](int64_t begin, int64_t end, Buckets& own) {
      std::array<Visit, kNodesAtOnce> found;
      int64_t count = 0;
      for (int64_t node = begin; node < end; ++node) {
        found[count] = {Load(distances_[node]), static_cast<int32_t>(node)};
        count += BucketOf(found[count].distance) == bucket ? 1 : 0;
      }
      int64_t edges = 0;
      for (int64_t i = 0; i < count; ++i) {
        if (i + 4 < count) Prefetch(found[i + 4].node);
        Scan(found[i], std::true_type(), [&](const Visit& next) { File(own, next); });
        edges += out_.Degree(found[i].node);
      }
      scanned += edges;
    });
    scanned_ += scanned;
  }

  // Does what scanning the bucket would, or returns false if that would be cheaper.
  bool LookBack(int bucket) {
    constexpr int64_t kCostOfAnEdge = 4;  // Its weight lies at random too.
    const NeighborLists in(*incoming_);
    std::atomic<int64_t> saving = 0;
    for (Buckets& own : buckets_) own.nearest = kInfinity;
    ForRanges([&](int64_t begin, int64_t end, Buckets& own) {
      int64_t saved = 0;
      for (int64_t node = begin; node < end; ++node) {
        const int place = BucketOf(distances_[node]);
        if (place == bucket) own.nearest = std::min(own.nearest, distances_[node]);
        saved += place == bucket ? out_.Degree(node) : 0;
        saved -= place > bucket ? kCostOfAnEdge * in.Degree(node) : 0;
      }
      saving += saved;
    });
    if (saving <= 0) return false;
    const double least_offer =
        std::ranges::min_element(buckets_, {}, &Buckets::nearest)->nearest + lightest_;
    ForRanges([&, ids = Ids(incoming_->edge_ids)](int64_t begin, int64_t end, Buckets& own) {
      for (int64_t node = begin; node < end; ++node) {
        const double known = distances_[node];
        if (known <= least_offer) continue;
        double best = known;
        for (int64_t at = in.offsets[node]; at < in.offsets[node + 1]; ++at) {
          const double from = Load(distances_[in.cols[at]]);
          if (from + lightest_ < best) best = std::min(best, from + weights_[ids[at]]);
        }
        if (best == known) continue;
        Store(distances_[node], best);
        File(own, {best, static_cast<int32_t>(node)});
      }
    });
    return true;
  }

  template <class Body>
  void ForRanges(const Body& body) {
    ParallelFor((out_.nodes + kNodesAtOnce - 1) / kNodesAtOnce, static_cast<int>(buckets_.size()),
                [&](int64_t task, int worker) {
                  body(task * kNodesAtOnce, std::min(out_.nodes, (task + 1) * kNodesAtOnce),
                       buckets_[worker]);
                });
  }

  void Take(int bucket) {
    current_.clear();
    current_edges_ = 0;
    for (Buckets& own : buckets_) {
      own.used &= ~(uint64_t{1} << bucket);
      MoveFresh(own.visits[bucket], [&](const Visit& visit) {
        current_.push_back(visit);
        current_edges_ += out_.Degree(visit.node) + 1;
        FetchEarly(out_.cols + out_.offsets[visit.node]);
      });
    }
  }

  void ScanCurrent() {
    const int64_t count = std::ssize(current_);
    const int workers = std::min<int>(WorkersFor(8 * current_edges_), buckets_.size());
    const int64_t tasks = std::min(count, current_edges_ / 2048 + 1);
    const auto scan = [&](auto shared) {
      ParallelFor(tasks, workers, [&](int64_t task, int worker) {
        for (int64_t i = task * count / tasks, end = (task + 1) * count / tasks; i < end; ++i) {
          if (i + 4 < count) Prefetch(current_[i + 4].node);
          Scan(current_[i], shared, [&](const Visit& next) { File(buckets_[worker], next); });
        }
      });
    };
    workers > 1 ? scan(std::true_type()) : scan(std::false_type());
    interrupts_.Add(current_edges_);
    scanned_ += current_edges_;
  }

  // The first lines of a row. The processor follows a longer one by itself.
  void Prefetch(int32_t node) const {
    const int64_t begin = out_.offsets[node];
    for (int64_t at = begin, end = std::min(out_.offsets[node + 1], begin + 64); at < end;
         at += 8) {
      FetchEarly(out_.cols + at);
      if constexpr (std::is_pointer_v<Weights>) {
        if (!ids_.data) FetchEarly(weights_ + at);
      }
    }
  }

  template <bool kShared, class Improved>
  void Scan(Visit visit, std::bool_constant<kShared> /*shared*/, const Improved& improved) const {
    double* const distances = distances_;
    if (Load(distances[visit.node]) != visit.distance) return;
    const Weights weights = weights_;
    const int32_t* cols = out_.cols;
    const auto relax = [&](int64_t at, double weight) {
      const Visit next{visit.distance + weight, cols[at]};
      double known = Load(distances[next.node]);
      if constexpr (kShared) {
        const std::atomic_ref distance(distances[next.node]);
        while (next.distance < known && !distance.compare_exchange_weak(known, next.distance)) {
        }
      } else if (next.distance < known) {
        distances[next.node] = next.distance;
      }
      if (next.distance < known) improved(next);
    };
    const Ids ids = ids_;
    if (out_.Degree(visit.node) < kShortRow) {
      for (const int32_t next : out_[visit.node]) FetchEarly(distances + next);
      for (int64_t at = out_.offsets[visit.node]; at < out_.offsets[visit.node + 1]; ++at)
        relax(at, weights[ids[at]]);
    } else if (ids.data) {
      // The weights lie at random, so only those that could matter are read.
      const double least = visit.distance + lightest_;
      ForEdgesThat(
          out_, visit.node, [&](int64_t at) { return least < Load(distances[cols[at]]); },
          [&](int64_t at) { relax(at, weights[ids[at]]); });
    } else {
      ForEdgesThat(
          out_, visit.node,
          [&](int64_t at) { return visit.distance + weights[at] < Load(distances[cols[at]]); },
          [&](int64_t at) { relax(at, weights[at]); });
    }
  }

  // Finishes from the distances so far, in time that no weights can make quadratic.
  void Dijkstra() {
    for (Buckets& own : buckets_) {
      for (std::vector<Visit>& visits : own.visits)
        MoveFresh(visits, [&](const Visit& visit) { later_.push(visit); });
    }
    while (!later_.empty()) {
      const Visit visit = later_.top();
      later_.pop();
      interrupts_.Add(out_.Degree(visit.node));
      Scan(visit, std::false_type(), [&](const Visit& next) { later_.push(next); });
    }
  }

  NeighborLists out_;
  Ids ids_;
  Weights weights_;
  double* distances_;
  double lightest_;
  double delta_;
  double per_distance_;
  const Csr* incoming_;  // Null unless looking back can pay.
  double start_ = 0;     // Of the first bucket.
  std::vector<Buckets> buckets_;
  std::priority_queue<Visit> later_;
  std::vector<Visit> current_;
  int64_t current_edges_ = 0;
  int64_t scanned_ = 0;
  InterruptPoller interrupts_;
};

// Each node's lowest predecessor on a shortest path, of those that are nearer. Where there is none,
// because edges weigh nothing, a search along such edges picks one, so parents never form a cycle.
NDArray Parents(const Csr& csr, const EdgeWeights& weights, std::span<const int32_t> sources,
                const double* distances) {
  const NeighborLists out(csr);
  const auto for_tight_edges = [&, ids = Ids(csr.edge_ids)](int64_t node, const auto& visit) {
    for (int64_t at = out.offsets[node]; at < out.offsets[node + 1]; ++at) {
      const double through = distances[node] + weights[ids[at]];
      if (through == distances[out.cols[at]] && through < kInfinity) visit(out.cols[at]);
    }
  };
  NDArray result = Full({out.nodes}, int64_t{-1}, kInt64);
  uint64_t* parents = Data<uint64_t>(result);  // So that -1 is the greatest.
  Buffer<bool> leads_level(out.nodes);
  NodeRanges(out, 4).ForEachNode([&](int64_t node) {
    leads_level[node] = false;
    for_tight_edges(node, [&](int32_t next) {
      if (distances[next] == distances[node]) {
        leads_level[node] = true;
        return;
      }
      const std::atomic_ref parent(parents[next]);
      const auto own = static_cast<uint64_t>(node);
      for (uint64_t known = parent; own < known && !parent.compare_exchange_weak(known, own);) {
      }
    });
  });
  for (const int32_t source : sources) parents[source] = source;
  std::vector<int32_t> queue;
  for (int32_t node = 0; node < out.nodes; ++node) {
    if (leads_level[node] && parents[node] != UINT64_MAX) queue.push_back(node);
  }
  InterruptPoller interrupts;
  for (size_t i = 0; i < queue.size(); ++i) {
    interrupts.Add(out.Degree(queue[i]));
    for_tight_edges(queue[i], [&](int32_t next) {
      if (parents[next] != UINT64_MAX) return;
      parents[next] = queue[i];
      queue.push_back(next);
    });
  }
  return result;
}

NDArray Distances(const Checker& check, const Graph& graph, std::span<const int32_t> sources,
                  const NDArray& weights, NDArray* parents) {
  check.HasElements("weights", weights);
  const EdgeWeights checked(check, graph, weights, EdgeWeights::kNotNegative);
  NDArray result = Full({graph.num_nodes()}, kInfinity, kFloat64);
  double* distances = Data<double>(result);
  for (const int32_t source : sources) distances[source] = 0;
  const Csr& csr = EdgesOf(graph).GroupedBy(Target::kSrc);
  if (graph.num_edges() > 0)
    checked.WithReader([&](auto reader) {
      Stepper(EdgesOf(graph), reader, checked.least(), distances).Run(sources);
    });
  if (parents) *parents = Parents(csr, checked, sources, distances);
  return result;
}

NDArray FromOne(const Graph& graph, int64_t source, const NDArray& weights, NDArray* parents) {
  const Checker check("sssp");
  const int32_t start = CheckSource(check, source, CheckGraph(check, graph));
  return Distances(check, graph, {&start, 1}, weights, parents);
}

}  // namespace
}  // namespace algorithms

NDArray Sssp(const Graph& graph, int64_t source, const NDArray& weights) {
  return algorithms::FromOne(graph, source, weights, nullptr);
}

NDArray MultiSourceSssp(const Graph& graph, const NDArray& sources, const NDArray& weights,
                        NDArray* parents) {
  const Checker check("sssp");
  algorithms::CheckGraph(check, graph);
  return algorithms::Distances(check, graph, algorithms::CheckSources(check, sources, graph),
                               weights, parents);
}

GRT_REGISTER("graph.sssp(g, source, weights, return_parents)",
             [](const Graph& g, int64_t source, const NDArray& weights, bool return_parents) {
               return algorithms::WithParents(return_parents, [&](NDArray* parents) {
                 return algorithms::FromOne(g, source, weights, parents);
               });
             },
             {false});
// The weights come first, since a result has the array type of the first array.
GRT_REGISTER("graph.multi_source_sssp(g, weights, sources, return_parents)",
             [](const Graph& g, const NDArray& weights, const NDArray& sources,
                bool return_parents) {
               return algorithms::WithParents(return_parents, [&](NDArray* parents) {
                 return MultiSourceSssp(g, sources, weights, parents);
               });
             });

}  // namespace graphrt
