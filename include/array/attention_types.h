// The inputs and results of fused attention. See graph/attention.h.
#ifndef GRAPHRT_ARRAY_ATTENTION_TYPES_H_
#define GRAPHRT_ARRAY_ATTENTION_TYPES_H_

#include <graphrt/runtime/ndarray.h>

#include <cstdint>
#include <optional>

namespace graphrt {

// The score of edge e, from u to v, for each of H heads.
enum class Score : uint8_t {
  kGat,    // leaky_relu(src[u] + dst[v] + bias[e]), with src and dst of shape (N, H).
  kGatV2,  // attn . leaky_relu(src[u] + dst[v]), with (N, H, D). The values are src.
  kDot,    // scale * src[u] . dst[v] + bias[e], with (N, H, D): the keys and the queries.
};

// One array for each input, or for the gradient with respect to it. Null where there is none.
struct AttentionArrays {
  NDArray src = {};
  NDArray dst = {};
  NDArray values = {};  // (num_src, H, any width); not for kGatV2.
  NDArray attn = {};    // (H, D); only for kGatV2.
  NDArray bias = {};    // (E, H); optional, and not for kGatV2. -inf masks an edge.
};

struct AttentionOptions {
  double negative_slope = 0.2;
  std::optional<double> scale = std::nullopt;  // By default 1 / sqrt(D).

  // Each attention weight is zeroed with this probability, and the rest scaled up to match. The
  // choice depends only on the seed, the edge id and the head.
  double dropout = 0;
  uint64_t seed = 0;
};

struct Attended {
  NDArray out;

  // All that the backward pass keeps: (num_dst, 2, H), in the dtype of accumulation, holding each
  // node's greatest score and the reciprocal of its sum of exponentials.
  NDArray stats;
};

}  // namespace graphrt

#endif  // GRAPHRT_ARRAY_ATTENTION_TYPES_H_
