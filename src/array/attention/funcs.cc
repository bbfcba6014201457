// Attention as packed functions. For each kind of score there are three:
//   graph.KIND_attention            the result;
//   graph.KIND_attention_forward    [out, stats], which the backward pass needs;
//   graph.KIND_attention_backward   the gradient of each array, in their order, and none for an
//                                   absent bias.
#include "array/attention/attention.h"
#include "array/core/packed_types.h"

namespace graphrt::array {
namespace {

struct Call {
  Attended Run() const { return Attention(edges, score, inputs, options); }

  Value Forward() const {
    const Attended result = Run();
    return Value::List({result.out, result.stats});
  }

  Value Backward(const NDArray& out, const NDArray& stats, const NDArray& grad) const {
    const AttentionArrays grads =
        AttentionBackward(edges, score, inputs, options, {out, stats}, grad);
    if (score == Score::kGatV2) return Value::List({grads.src, grads.dst, grads.attn});
    if (score == Score::kGat) return Value::List({grads.src, grads.dst, grads.values, grads.bias});
    return Value::List({grads.dst, grads.src, grads.values, grads.bias});
  }

  // Callers of release 0.1.0 reach Forward with a `mode` of true, and Backward with a list.
  Value ByMode(const Value& mode) const {
    if (mode.tag() == kGRTBool) return mode.As<bool>() ? Forward() : Value(Run().out);
    const auto saved = mode.As<std::vector<NDArray>>();
    if (saved.size() != 3)
      Fail(ErrorKind::kValue, "attention: mode must be a bool or [out, stats, grad]");
    return Backward(saved[0], saved[1], saved[2]);
  }

  const Adjacency& edges;
  Score score;
  AttentionArrays inputs;
  AttentionOptions options;
};

Call Gat(const GraphRef& g, const NDArray& a_src, const NDArray& a_dst, const NDArray& values,
         const MaybeArray& bias, double slope, double dropout, int64_t seed) {
  return {g->edges,
          Score::kGat,
          {a_src, a_dst, values, {}, bias},
          {slope, std::nullopt, dropout, static_cast<uint64_t>(seed)}};
}

Call GatV2(const GraphRef& g, const NDArray& x_src, const NDArray& x_dst, const NDArray& attn,
           double slope, double dropout, int64_t seed) {
  return {g->edges,
          Score::kGatV2,
          {x_src, x_dst, {}, attn, {}},
          {slope, std::nullopt, dropout, static_cast<uint64_t>(seed)}};
}

Call Dot(const GraphRef& g, const NDArray& q, const NDArray& k, const NDArray& v,
         const MaybeArray& bias, std::optional<double> scale, double dropout, int64_t seed) {
  return {
      g->edges, Score::kDot, {k, q, v, {}, bias}, {0, scale, dropout, static_cast<uint64_t>(seed)}};
}

template <class... Params>
bool RegisterKind(std::string_view name, std::string_view arguments, Call (*call)(Params...)) {
  RegisterFunc({Cat(name, "(", arguments, ", mode)"),
                [call](Params... args, const Value& mode) { return call(args...).ByMode(mode); },
                {false}});
  RegisterFunc({Cat(name, "_forward(", arguments, ")"),
                [call](Params... args) { return call(args...).Forward(); }});
  RegisterFunc({Cat(name, "_backward(", arguments, ", out, stats, grad)"),
                [call](Params... args, const NDArray& out, const NDArray& stats,
                       const NDArray& grad) { return call(args...).Backward(out, stats, grad); }});
  return true;
}

[[maybe_unused]] const bool kRegistered =
    RegisterKind("graph.gat_attention",
                 "g, a_src, a_dst, values, bias, negative_slope, dropout, seed", Gat) &&
    RegisterKind("graph.gatv2_attention", "g, x_src, x_dst, attn, negative_slope, dropout, seed",
                 GatV2) &&
    RegisterKind("graph.dot_attention", "g, q, k, v, bias, scale, dropout, seed", Dot);

}  // namespace
}  // namespace graphrt::array
