// Delta-stepping (Meyer and Sanders, 2003). Nodes wait in buckets of distances `delta` wide, and
// the threads empty the nearest bucket together, again and again, until it stays empty.
//
// Rounded addition is monotone, so the distances that no edge can improve are unique: the order of
// the work does not show in the result.
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <queue>
#include <vector>

#include "array/core/random.h"
#include "array/sparse/edge_values.h"
#include "graph/algorithms/support.h"

namespace graphrt {
namespace algorithms {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr int kBuckets = 64;  // One word says which are in use.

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
  return std::clamp(4 * kSamples / degrees * sampled[sampled.size() / 2], 1e-300, 1e300);
}

template <class Weights>
class Stepper {
 public:
  Stepper(const Csr& csr, Weights weights, double* distances)
      : out_(csr),
        ids_(csr.edge_ids),
        weights_(weights),
        distances_(distances),
        per_distance_(1 / PickDelta(out_, weights)),
        buckets_(WorkersFor(out_.edges())) {}

  void Run(int32_t source) {
    later_.push({0, source});
    while (!later_.empty()) {
      start_ = later_.top().distance;
      for (; !later_.empty() && BucketOf(later_.top().distance) < kBuckets; later_.pop())
        File(buckets_.front(), later_.top());
      while (TakeNearest()) {
        if (!ScanCurrent()) return Dijkstra();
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
    for (const Visit& visit : visits) {
      interrupts_.Add(1);
      if (distances_[visit.node] == visit.distance) take(visit);
    }
    visits.clear();
  }

  bool TakeNearest() {
    uint64_t used = 0;
    for (const Buckets& own : buckets_) used |= own.used;
    if (used == 0) return false;
    current_.clear();
    current_edges_ = 0;
    for (Buckets& own : buckets_) {
      own.used &= ~(used & -used);
      MoveFresh(own.visits[std::countr_zero(used)], [&](const Visit& visit) {
        current_.push_back(visit);
        current_edges_ += out_.Degree(visit.node) + 1;
        FetchEarly(out_.cols + out_.offsets[visit.node]);
      });
    }
    return true;
  }

  // False once so much has been scanned again that the buckets must be too wide for these weights.
  bool ScanCurrent() {
    constexpr int64_t kMostScans = 8;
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
    return (scanned_ += current_edges_) <= kMostScans * (out_.edges() + out_.nodes);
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
    constexpr int64_t kAhead = 16;
    double* const distances = distances_;
    if (Load(distances[visit.node]) != visit.distance) return;
    const Ids ids = ids_;
    const Weights weights = weights_;
    const int32_t* cols = out_.cols;
    for (int64_t at = out_.offsets[visit.node], end = out_.offsets[visit.node + 1]; at < end;
         ++at) {
      if (at + kAhead < end) FetchEarly(distances + cols[at + kAhead]);
      const Visit next{visit.distance + weights[ids[at]], cols[at]};
      double known = Load(distances[next.node]);
      if (next.distance >= known) continue;
      if constexpr (kShared) {
        const std::atomic_ref distance(distances[next.node]);
        while (next.distance < known && !distance.compare_exchange_weak(known, next.distance)) {
        }
      } else {
        distances[next.node] = next.distance;
      }
      if (next.distance < known) improved(next);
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
  double per_distance_;
  double start_ = 0;  // Of the first bucket.
  std::vector<Buckets> buckets_;
  std::priority_queue<Visit> later_;
  std::vector<Visit> current_;
  int64_t current_edges_ = 0;
  int64_t scanned_ = 0;
  InterruptPoller interrupts_;
};

template <class Weights>
void Solve(const Checker& check, const Graph& graph, int32_t source, const NDArray& given,
           Weights weights, double* distances) {
  ParallelRanges(graph.num_edges(), 1, [&](int64_t begin, int64_t end) {
    int bad = 0;
    for (int64_t edge = begin; edge < end; ++edge) bad |= weights[edge] >= 0 ? 0 : 1;
    for (int64_t edge = begin; bad != 0 && edge < end; ++edge) {
      if (!(weights[edge] >= 0))
        EdgeValues::Refuse(check, "weights", given, edge, "neither negative nor NaN");
    }
  });
  distances[source] = 0;
  if (graph.num_edges() > 0)
    Stepper(EdgesOf(graph).GroupedBy(Target::kSrc), weights, distances).Run(source);
}

}  // namespace
}  // namespace algorithms

NDArray Sssp(const Graph& graph, int64_t source, const NDArray& weights) {
  const Checker check("sssp");
  const int32_t start =
      algorithms::CheckSource(check, source, algorithms::CheckGraph(check, graph));
  check.HasElements("weights", weights);
  const NDArray given = EdgeValues::Check(check, "weights", weights, EdgesOf(graph));
  NDArray distances = Full({graph.num_nodes()}, algorithms::kInfinity, kFloat64);
  const auto solve = [&](auto reader) {
    algorithms::Solve(check, graph, start, given, reader, Data<double>(distances));
  };
  const auto solve_as = [&]<class T>(Tag<T>) { solve(Data<const T>(given)); };
  if (!given.is_contiguous() || !TypeSet<float, double>::ForMatch(given.dtype(), solve_as))
    solve(EdgeValues(given));
  return distances;
}

GRT_REGISTER("graph.sssp(g, source, weights)", Sssp);

}  // namespace graphrt
