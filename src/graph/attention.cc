#include <graphrt/graph/attention.h>

#include "array/message.h"
#include "array/packed_types.h"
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

namespace {

// A packed function's last argument picks what it returns:
//   false              the result;
//   true               [out, stats];
//   [out, stats, grad] the gradients of its arrays, in their order, with none for an absent bias.
Value Run(const Graph& graph, Score score, const AttentionArrays& inputs,
          const AttentionOptions& options, const Value& mode) {
  if (mode.tag() == kGRTBool) {
    const Attended result = Attention(graph, score, inputs, options);
    return mode.As<bool>() ? Value::List({result.out, result.stats}) : Value(result.out);
  }
  const auto saved = mode.As<std::vector<NDArray>>();
  if (saved.size() != 3)
    Fail(ErrorKind::kValue, "attention: mode must be a bool or [out, stats, grad]");
  const AttentionArrays grads =
      AttentionBackward(graph, score, inputs, options, {saved[0], saved[1]}, saved[2]);
  if (score == Score::kGatV2) return Value::List({grads.src, grads.dst, grads.attn});
  if (score == Score::kGat) return Value::List({grads.src, grads.dst, grads.values, grads.bias});
  return Value::List({grads.dst, grads.src, grads.values, grads.bias});
}

}  // namespace

GRT_REGISTER(
    "graph.gat_attention(g, a_src, a_dst, values, bias, negative_slope, dropout, seed, mode)",
    [](const Graph& g, const NDArray& a_src, const NDArray& a_dst, const NDArray& values,
       const MaybeArray& bias, double slope, double dropout, int64_t seed, const Value& mode) {
      return Run(g, Score::kGat, {a_src, a_dst, values, {}, bias},
                 {slope, std::nullopt, dropout, static_cast<uint64_t>(seed)}, mode);
    });
GRT_REGISTER("graph.gatv2_attention(g, x_src, x_dst, attn, negative_slope, dropout, seed, mode)",
             [](const Graph& g, const NDArray& x_src, const NDArray& x_dst, const NDArray& attn,
                double slope, double dropout, int64_t seed, const Value& mode) {
               return Run(g, Score::kGatV2, {x_src, x_dst, {}, attn, {}},
                          {slope, std::nullopt, dropout, static_cast<uint64_t>(seed)}, mode);
             });
GRT_REGISTER("graph.dot_attention(g, q, k, v, bias, scale, dropout, seed, mode)",
             [](const Graph& g, const NDArray& q, const NDArray& k, const NDArray& v,
                const MaybeArray& bias, std::optional<double> scale, double dropout, int64_t seed,
                const Value& mode) {
               return Run(g, Score::kDot, {k, q, v, {}, bias},
                          {0, scale, dropout, static_cast<uint64_t>(seed)}, mode);
             });

}  // namespace graphrt
