// Sparse-dense products, and their gradients. graph/message.h says what each does.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_SPMM_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_SPMM_H_

#include <array>
#include <memory>
#include <span>
#include <utility>

#include "array/core/launch.h"
#include "array/message/features.h"
#include "array/sparse/adjacency.h"

namespace graphrt {

// Weights whose rows are in the order of a Csr's edges, and are never written again.
struct StoredWeights {
  NDArray rows;
  std::shared_ptr<KernelCache> cache = std::make_shared<KernelCache>();
};

namespace kernel {

// `x` has a row per column and `w` one per edge; with only one of them, `op` is kCopy.
struct Spmm {
  static constexpr const char* kName = "spmm";
  const Csr& csr;
  const NDArray& x;
  const NDArray& w;
  MessageOp op;
  Reducer reduce;
  const Broadcast& broadcast;
  const NDArray& out;  // At any row stride.
  const NDArray& arg;  // May be null.

  // If set, `w` is its rows.
  const StoredWeights* stored = nullptr;
};

// For the CPU: calls that differ only in their reducers and their results.
struct SpmmTogether {
  static constexpr const char* kName = "spmm";
  std::span<const Spmm> calls;
};

// Does ahead of time whatever makes repeated Spmm calls faster.
struct Prepare {
  static constexpr const char* kName = "prepare";
  const Csr& csr;
  const StoredWeights& stored;  // Its rows may be null.
};

// The gradients of Spmm under max or min, at the full width of the broadcast and in the dtype of
// accumulation. Both outputs start as zeros, and either may be null. `arg` comes from the caller:
// an entry that is not one of its row's edges is ignored.
struct RouteByArg {
  static constexpr const char* kName = "spmm_backward";
  const NDArray& src;  // int32; null without `x`.
  const NDArray& dst;  // int32.
  const Csr* by_src;   // Set with `grad_x`, except on the CPU.
  const NDArray& x;
  const NDArray& w;
  MessageOp op;
  const Broadcast& broadcast;
  const NDArray& grad;
  const NDArray& arg;
  const NDArray& grad_x;
  const NDArray& grad_w;
};

}  // namespace kernel

namespace array {

struct SpmmArgs {
  NDArray x;
  NDArray w;
  MessageOp op = MessageOp::kMul;
  Reducer reduce = Reducer::kSum;
  NDArray out = {};
  bool return_arg = false;
  const StoredWeights* stored = nullptr;  // If set, `w` is its rows.
};
Reduced Spmm(const Adjacency& edges, const SpmmArgs& args);
StoredWeights Prepare(const Adjacency& edges, const NDArray& w);

// `wanted` is for the two operands.
std::pair<NDArray, NDArray> SpmmBackward(const Adjacency& edges, const SpmmArgs& args,
                                         const NDArray& grad, const NDArray& arg,
                                         std::array<bool, 2> wanted);

CheckedPair CheckSpmm(const Checker& check, Features& features, const Adjacency& edges,
                      const SpmmArgs& args);

// The rows of `x` between some offsets, which it checks, as a Csr that has no indices.
Csr Segments(const Checker& check, const NDArray& offsets, std::string_view name, const NDArray& x);

// Reduces the checked rows of `x` within each row of a Csr that has no indices.
Reduced ReduceGroups(const Features& features, const Csr& groups, const NDArray& x, Reducer reduce,
                     bool return_arg);

// Divides each row by its count, or by 1 if that is 0.
NDArray DivideRows(const NDArray& a, const NDArray& counts);

}  // namespace array
}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_SPMM_H_
