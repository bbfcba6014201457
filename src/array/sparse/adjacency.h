// A list of edges that groups itself, by either end, on first use.
#ifndef GRAPHRT_SRC_ARRAY_SPARSE_ADJACENCY_H_
#define GRAPHRT_SRC_ARRAY_SPARSE_ADJACENCY_H_

#include <graphrt/array/segment.h>

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "array/sparse/csr.h"
#include "runtime/lazy.h"

namespace graphrt {

// Copies share their storage, as does the reverse. Safe under threads.
class Adjacency {
 public:
  // The ids are checked, and are never written again.
  Adjacency(Coo coo, int64_t num_src, int64_t num_dst)
      : coo_(std::move(coo)),
        counts_{num_src, num_dst, coo_.src.size()},
        grouped_{std::make_shared<Lazy<Csr>>(), std::make_shared<Lazy<Csr>>()} {}

  const Coo& coo() const { return coo_; }
  const NDArray& ids(Target end) const { return end == Target::kSrc ? coo_.src : coo_.dst; }
  Device device() const { return coo_.src.device(); }

  // How many rows an operand on `target` has, and what each stands for.
  int64_t count(Target target) const { return counts_[static_cast<size_t>(target)]; }
  static std::string_view Noun(Target target) {
    constexpr std::array<std::string_view, 3> kNouns = {"source node", "destination node", "edge"};
    return kNouns[static_cast<size_t>(target)];
  }

  // `end` is kSrc or kDst.
  const Csr& GroupedBy(Target end) const {
    return grouped_[static_cast<size_t>(end)]->Get(
        [&] { return BuildCsr(ids(end), ids(Other(end)), count(end), count(Other(end))); });
  }

  bool IsGrouped(Target end) const { return grouped_[static_cast<size_t>(end)]->Peek() != nullptr; }

  // Takes a grouping that the caller has, in place of building it.
  void Adopt(Target end, Csr csr) const {
    grouped_[static_cast<size_t>(end)]->Get([&] { return std::move(csr); });
  }

  NDArray Degrees(Target end) const {
    const Csr* csr = grouped_[static_cast<size_t>(end)]->Peek();
    return csr ? RowLengths(csr->offsets) : CountIds(ids(end), count(end));
  }

  Adjacency Reversed() const {
    Adjacency reversed = *this;
    std::swap(reversed.coo_.src, reversed.coo_.dst);
    std::swap(reversed.counts_[0], reversed.counts_[1]);
    std::swap(reversed.grouped_[0], reversed.grouped_[1]);
    return reversed;
  }

  static Target Other(Target end) { return end == Target::kSrc ? Target::kDst : Target::kSrc; }

 private:
  Coo coo_;
  std::array<int64_t, 3> counts_;
  std::array<std::shared_ptr<Lazy<Csr>>, 2> grouped_;
};

// The part of a Graph that this layer sees, so that an operation can be registered beside its
// checks.
class AdjacencyObject : public Object {
 public:
  static constexpr const char* kTypeName = "graphrt.Graph";

  explicit AdjacencyObject(Adjacency adjacency) : edges(std::move(adjacency)) {}
  const char* type_name() const override { return kTypeName; }

  const Adjacency edges;
};

// A packed function's parameter for a Graph.
using GraphRef = Ref<AdjacencyObject>;

}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_SPARSE_ADJACENCY_H_
