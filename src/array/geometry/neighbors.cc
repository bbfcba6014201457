#include "array/geometry/neighbors.h"

#include <graphrt/array/dense.h>
#include <graphrt/array/ids.h>

#include <algorithm>
#include <atomic>
#include <cfloat>
#include <optional>

#include "array/core/each.h"
#include "array/core/packed_types.h"
#include "array/sparse/sparse.h"
#include "runtime/machine.h"

namespace graphrt::array {
namespace {

enum class Method : uint8_t { kAuto, kTree, kProducts };
std::atomic<Method> forced_method{Method::kAuto};

// A tree needs a few splits along every axis before it rules anything out.
bool ProductsPay(const Points& points) {
  constexpr int64_t kLeastAxes = 8;
  constexpr int64_t kMostTreeAxes = 20;
  const int64_t dims = points.dims();
  return dims >= kLeastAxes && (dims > kMostTreeAxes || points.Largest() < int64_t{64} << dims);
}

// The greatest square whose root is below r.
double ReachOf(double r) {
  if (r == 0 || std::isinf(r)) return r == 0 ? -1 : r;
  double square = r * r;
  while (std::sqrt(square) < r) square = std::nextafter(square, INFINITY);
  while (std::sqrt(square) >= r) square = std::nextafter(square, 0.0);
  return square;
}

// The greatest distance that stays below r when both are rounded to `dtype`.
double LongestBelow(double r, DType dtype) {
  return dtype == kFloat32 && r < FLT_MAX ? std::nextafter(static_cast<float>(r), 0.0F) : r;
}

class Search {
 public:
  Search(const Checker& check, const Points& points, const Points& queries,
         const NeighborRules& rules)
      : check_(check),
        rules_(rules),
        points_(&points),
        queries_(&queries),
        device_(points.device()) {
    if (rules.lattices) TakeImages(points, queries);
    const Method method = forced_method;
    const bool by_products =
        device_.is_host() && !rules.lattices &&
        (method == Method::kAuto ? ProductsPay(points) : method == Method::kProducts);
    if (!by_products) {
      // A small cell has many images for each query, and ordering them costs more than it saves.
      constexpr int64_t kMostUnorderedImages = 1536;
      order_ = images_ ? SpatialOrder(*points_, kMostUnorderedImages) : SpatialOrder(*points_);
      tree_.emplace(*points_, order_);
      if (queries_ != points_) order_ = SpatialOrder(*queries_);
      job_.tree = tree_->view();
    }
    job_.points = Data<double>(points_->rows);
    job_.queries = Data<double>(queries_->rows);
    job_.dims = points.dims();
    job_.order = Data<int32_t>(order_);
    job_.structure_of = Data<int32_t>(queries.structure_of);
    job_.drops_self = rules.drops_self;
    job_.r = rules.r;
    job_.reach = ReachOf(rules.r);
    job_.cap = rules.cap;
  }

  // Of each query's row. Throws a memory error if they are too long.
  NDArray Offsets() {
    const NDArray counts = NDArray::Empty({queries_->size()}, kInt64, device_);
    const NDArray total = Zeros({1}, kInt64, device_);
    job_.counts = Data<int64_t>(counts);
    job_.total = Data<int64_t>(total);
    job_.most = MostEdges();
    if (std::isinf(rules_.r)) {
      ForEach(device_, counts.size(),
              kernel::CountAll{job_.counts, job_.structure_of, Data<int64_t>(points_->offsets),
                               rules_.drops_self ? 1 : 0, rules_.cap});
    } else {
      Run(0, {});
    }
    NDArray offsets = Cumsum(counts, true);
    edges_ = Total(offsets);
    if (edges_ <= job_.most) return offsets;
    check_.Fail(
        ErrorKind::kMemory, "there are more than ", job_.most,
        " edges, which is all that the memory holds: ",
        std::isinf(rules_.r) ? "ask for fewer neighbours" : "lower r, or give max_neighbors");
  }

  FoundNeighbors Write(const NDArray& offsets, int64_t num_points) {
    FoundNeighbors found{{num_points, edges_, offsets, NDArray::Empty({edges_}, kInt32, device_)},
                         check_.Empty({edges_}, rules_.dtype, device_),
                         rules_.lattices ? check_.Empty({edges_, 3}, kInt32, device_) : NDArray()};
    if (edges_ == 0) return found;
    job_.offsets = Data<int64_t>(offsets);
    job_.src = Data<int32_t>(found.csr.indices);
    job_.shifts = Data<int32_t>(found.shifts);
    job_.distances = Data<void>(found.distances);
    job_.is_float32 = rules_.dtype == kFloat32;
    job_.is_cosine = rules_.is_cosine;
    job_.longest = LongestBelow(rules_.r, rules_.dtype);
    const int64_t heap = rules_.cap <= std::min(edges_, points_->Largest()) ? rules_.cap : 0;
    Run(heap,
        heap > 0 && !device_.is_host() ? NDArray::Empty({edges_}, kFloat64, device_) : NDArray());
    return found;
  }

 private:
  void TakeImages(const Points& points, const Points& queries) {
    lattices_ = rules_.lattices.CopyTo(device_);
    images_ = Images::Of(check_, "pos", points, lattices_, true);
    homes_ = Images::Of(check_, "query", queries, lattices_, false);
    points_ = &images_->moved;
    queries_ = &homes_->moved;
    job_.self = Ids(images_->home_of);
    job_.images = {Data<Lattice>(lattices_), Data<Image>(images_->records),
                   Data<Image>(homes_->records),
                   static_cast<double>(std::max(images_->greatest_shift, homes_->greatest_shift))};
  }

  int64_t MostEdges() const {
    constexpr int64_t kMostOnDevice = int64_t{1} << 38;  // More bytes than any GPU has.
    static const auto kMostOnHost = static_cast<int64_t>(UsableMemory());
    const int64_t each = 8 + rules_.dtype.size() + (rules_.lattices ? 12 : 0);
    return (device_.is_host() ? kMostOnHost : kMostOnDevice) / each;
  }

  // `heap` is the length of a row that needs keys, or 0 if none can.
  void Run(int64_t heap, const NDArray& keys) {
    const int64_t count = queries_->size();
    if (!tree_) return cpu::Run(kernel::SearchByProducts{job_, *points_, *queries_, heap});
    if (device_.is_host()) return cpu::Run(kernel::SearchByTree{job_, count, notes_, heap});
    const auto on_device = [&]<class Item>(const Item& item) {
      LaunchOnDevice(device_, kernel::Each<Item>{device_, count, item});
    };
    job_.offsets ? on_device(kernel::SearchEach<true>{job_, Data<double>(keys)})
                 : on_device(kernel::SearchEach<false>{job_, nullptr});
  }

  Checker check_;
  const NeighborRules& rules_;
  const Points* points_;
  const Points* queries_;
  Device device_;
  NDArray lattices_;
  std::optional<Images> images_;
  std::optional<Images> homes_;
  std::optional<Tree> tree_;
  NDArray order_;
  std::vector<NDArray> notes_;
  int64_t edges_ = 0;
  SearchJob job_{.self = Ids(NDArray())};
};

}  // namespace

FoundNeighbors FindNeighbors(const Checker& check, const Points& points, const Points& queries,
                             const NeighborRules& rules) {
  Search search(check, points, queries, rules);
  return search.Write(search.Offsets(), points.size());
}

GRT_REGISTER("testing.force_search(method)", [](const Value& name) {
  forced_method = UnpackEnum<Method>(name, {"auto", "tree", "products"});
});

}  // namespace graphrt::array
