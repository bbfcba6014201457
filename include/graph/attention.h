// Fused attention: scores, a softmax over each node's incoming edges, and the weighted sum of the
// sources' values, with nothing stored per edge. The rules of graph/message.h hold here too.
#ifndef GRAPHRT_GRAPH_ATTENTION_H_
#define GRAPHRT_GRAPH_ATTENTION_H_

#include <graphrt/array/attention_types.h>
#include <graphrt/graph/graph.h>

namespace graphrt {

// A node whose edges are all masked, or that has none, gets zeros.
GRT_API Attended Attention(const Graph& graph, Score score, const AttentionArrays& inputs,
                           const AttentionOptions& options = {});

// Gradients with respect to every input, from `grad` with respect to `forward.out`. The attention
// weights and the dropout are recomputed, so the other arguments must be the forward call's.
GRT_API AttentionArrays AttentionBackward(const Graph& graph, Score score,
                                          const AttentionArrays& inputs,
                                          const AttentionOptions& options, const Attended& forward,
                                          const NDArray& grad);

}  // namespace graphrt

#endif  // GRAPHRT_GRAPH_ATTENTION_H_
