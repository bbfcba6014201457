// Fused attention. graph/attention.h says what it does.
#ifndef GRAPHRT_SRC_ARRAY_ATTENTION_ATTENTION_H_
#define GRAPHRT_SRC_ARRAY_ATTENTION_ATTENTION_H_

#include <graphrt/array/attention_types.h>

#include "array/core/launch.h"
#include "array/message/features.h"
#include "array/sparse/adjacency.h"

namespace graphrt {
namespace kernel {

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

// For a GPU: puts side by side what the backward pass needs of each destination and head.
struct SummariseAttention {
  static constexpr const char* kName = "attention_backward";
  const AttentionSetup& setup;
  const NDArray& grad;
  const NDArray& out;
  const NDArray& stats;
  const NDArray& summaries;  // (num_dst, H, 4), as stats.
};

// One side's gradients: the rows of `csr` are the nodes on `side`.
struct AttentionBackward {
  static constexpr const char* kName = "attention_backward";
  const Csr& csr;
  Target side;
  const AttentionSetup& setup;
  const NDArray& grad;
  const NDArray& stats;

  // (num_dst, H), as stats: grad . out, the mean gradient of the weights. On a GPU, the summaries.
  const NDArray& mean;

  // For this side's input to the score, and possibly empty. For kGatV2 it has the dtype of
  // accumulation, and is still to be multiplied by attn.
  const NDArray& grad_score;
  const NDArray& grad_values;  // Only on the source side.
  const NDArray& grad_bias;    // Each score's gradient. It may be null.
};

}  // namespace kernel

namespace array {

Attended Attention(const Adjacency& edges, Score score, const AttentionArrays& inputs,
                   const AttentionOptions& options);
AttentionArrays AttentionBackward(const Adjacency& edges, Score score,
                                  const AttentionArrays& inputs, const AttentionOptions& options,
                                  const Attended& forward, const NDArray& grad);

}  // namespace array
}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_ATTENTION_ATTENTION_H_
