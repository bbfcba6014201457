#include "array/attention/attention.h"

#include <graphrt/graph/attention.h>

#include "graph/graph_object.h"

namespace graphrt {

Attended Attention(const Graph& graph, Score score, const AttentionArrays& inputs,
                   const AttentionOptions& options) {
  return array::Attention(graph.object().edges, score, inputs, options);
}

AttentionArrays AttentionBackward(const Graph& graph, Score score, const AttentionArrays& inputs,
                                  const AttentionOptions& options, const Attended& forward,
                                  const NDArray& grad) {
  return array::AttentionBackward(graph.object().edges, score, inputs, options, forward, grad);
}

}  // namespace graphrt
