// The kernels behind message passing. See launch.h.
//
// Features share a FloatTypes dtype and have dense, aligned rows at any row stride. A result is not
// empty, and is contiguous unless it says otherwise.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_KERNELS_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_KERNELS_H_

#include <graphrt/array/attention_types.h>
#include <graphrt/array/segment.h>

#include <cstdint>
#include <memory>

#include "array/csr.h"
#include "array/features.h"
#include "array/launch.h"

namespace graphrt {

// Weights whose rows are in the order of a Csr's edges, and are never written again.
struct StoredWeights {
  NDArray rows;
  std::shared_ptr<cpu::Plans> plans = cpu::NewPlans();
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

// Does ahead of time whatever makes repeated Spmm calls faster.
struct Prepare {
  static constexpr const char* kName = "prepare";
  const Csr& csr;
  const StoredWeights& stored;  // Its rows may be null.
};

// For kDot, an element of the broadcast is `depth` numbers.
struct Sddmm {
  static constexpr const char* kName = "sddmm";
  const Coo& coo;
  const Csr* by_dst;  // If set, edges are best visited in its order.
  const NDArray& lhs;
  Target lhs_on;
  const NDArray& rhs;
  Target rhs_on;
  MessageOp op;
  const Broadcast& broadcast;
  int64_t depth;
  const NDArray& out;
};

// Over each row's edges. With `grad`, `in` is a softmax and `out` the gradient of its logits.
struct Softmax {
  static constexpr const char* kName = "softmax";
  const Csr& csr;
  const NDArray& in;
  const NDArray& grad;
  const NDArray& out;
};

// What both directions of attention read. `inputs.values` is set for every kind of score.
struct AttentionSetup {
  Score score;
  AttentionArrays inputs;
  double negative_slope;
  double scale;
  double dropout;
  uint64_t seed;
};

// `out` may be empty.
struct Attention {
  static constexpr const char* kName = "attention";
  const Csr& csr;
  const AttentionSetup& setup;
  const NDArray& out;
  const NDArray& stats;
};

// One side's gradients: the rows of `csr` are the nodes on `side`.
struct AttentionBackward {
  static constexpr const char* kName = "attention_backward";
  const Csr& csr;
  Target side;
  const AttentionSetup& setup;
  const NDArray& grad;
  const NDArray& stats;
  const NDArray& mean;  // (num_dst, H), as stats: grad . out, the mean gradient of the weights.

  // For this side's input to the score, and possibly empty. For kGatV2 it has the dtype of
  // accumulation, and is still to be multiplied by attn.
  const NDArray& grad_score;
  const NDArray& grad_values;  // Only on the source side.
  const NDArray& grad_bias;    // Each score's gradient. It may be null.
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

// Sums the middle axis of a contiguous (outer, count, inner), in float32 or float64.
struct SumAxis {
  static constexpr const char* kName = "sum";
  const NDArray& out;
  const NDArray& in;
};

}  // namespace kernel
}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_KERNELS_H_
