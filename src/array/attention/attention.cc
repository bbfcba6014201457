#include "array/attention/attention.h"

#include <graphrt/array/dense.h>
#include <graphrt/runtime/registry.h>

#include <cmath>

#include "array/attention/dropout.h"
#include "array/core/each.h"
#include "array/message/sddmm.h"
#include "array/message/spmm.h"

namespace graphrt::array {
namespace {

struct Names {
  std::string_view operation;
  std::string_view src;
  std::string_view dst;
  std::string_view values;
};

// Indexed by Score.
constexpr std::array<Names, 3> kNames = {{{"gat_attention", "a_src", "a_dst", "values"},
                                          {"gatv2_attention", "x_src", "x_dst", "x_src"},
                                          {"dot_attention", "k", "q", "v"}}};

void CheckRank(const Checker& check, std::string_view name, const NDArray& a, int ndim) {
  check.HasElements(name, a);
  if (a.ndim() == ndim) return;
  check.Fail(ErrorKind::kValue, name, " must have shape (nodes, heads", ndim == 3 ? ", width" : "",
             "), got ", a.shape());
}

void CheckOptions(const Checker& check, const AttentionOptions& options) {
  if (!(options.dropout >= 0 && options.dropout <= 1)) {
    check.Fail(ErrorKind::kValue, "dropout must be between 0 and 1, got ", options.dropout);
  }
  if (!std::isfinite(options.negative_slope)) {
    check.Fail(ErrorKind::kValue, "negative_slope must be finite, got ", options.negative_slope);
  }
  if (options.scale && !std::isfinite(*options.scale)) {
    check.Fail(ErrorKind::kValue, "scale must be finite, got ", *options.scale);
  }
}

kernel::AttentionSetup Setup(const Checker& check, Features& features, const Adjacency& edges,
                             Score score, const AttentionArrays& given,
                             const AttentionOptions& options) {
  const Names& names = kNames[static_cast<size_t>(score)];
  CheckOptions(check, options);
  if (score == Score::kGatV2 ? given.values || given.bias : static_cast<bool>(given.attn)) {
    check.Fail(ErrorKind::kValue,
               score == Score::kGatV2 ? "takes no values or bias" : "takes no attn");
  }
  const int64_t num_src = edges.count(Target::kSrc);
  CheckRank(check, names.src, given.src, score == Score::kGat ? 2 : 3);
  AttentionArrays in;
  in.src = features.CheckRows(names.src, given.src, num_src, Adjacency::Noun(Target::kSrc));
  in.dst = features.CheckShape(names.dst, given.dst,
                               WithRows(edges.count(Target::kDst), RowShape(in.src)));
  const int64_t heads = in.src.shape(1);
  if (score == Score::kGatV2) {
    in.attn = Contiguous(features.CheckShape("attn", given.attn, ToShape(RowShape(in.src))));
    in.values = in.src;
  } else {
    CheckRank(check, names.values, given.values, 3);
    in.values =
        features.CheckShape(names.values, given.values, {num_src, heads, given.values.shape(2)});
  }
  if (given.bias)
    in.bias = features.CheckShape("bias", given.bias, {edges.count(Target::kEdge), heads});
  const int64_t depth = score == Score::kDot ? std::max<int64_t>(in.src.shape(2), 1) : 1;
  const double scale = options.scale.value_or(1 / std::sqrt(static_cast<double>(depth)));
  return {score, std::move(in), options.negative_slope, scale, options.dropout, options.seed};
}

// The sum of a * b over the nodes, in the dtype of accumulation.
NDArray SumOverNodes(const NDArray& a, const NDArray& b) {
  const NDArray products = Binary(BinaryOp::kMul, AsDType(a, AccumulatorOf(a.dtype())), b);
  const NDArray ends = NewZeros(a, {2}, kInt64);
  Fill(Select(ends, 0, 1), a.shape(0));
  const NDArray sum = NewEmpty(products, ToShape(RowShape(a)));
  if (sum.size() > 0) {
    Launch(a.device(), kernel::Spmm{Csr{.num_edges = a.shape(0), .offsets = ends},
                                    {},
                                    products,
                                    MessageOp::kCopy,
                                    Reducer::kSum,
                                    Broadcast::Flat(sum.size()),
                                    Reshape(sum, {1, -1}),
                                    {}});
  }
  return sum;
}

// a . b for each node and head, in the dtype of accumulation. The nodes pose as edges.
NDArray DotByHead(const NDArray& a, const NDArray& b) {
  const NDArray ends = NewZeros(a, {a.shape(0)}, kInt32);
  const DType wide = AccumulatorOf(a.dtype());
  return Sddmm({{ends, ends}, 1, 1},
               {AsDType(a, wide), Target::kEdge, AsDType(b, wide), Target::kEdge, MessageOp::kDot});
}

// A score's gradient is a difference from the mean, grad . out. At a hub the two are nearly equal,
// so the error of an `out` that was rounded to 16 bits would swamp it: that is computed again.
NDArray MeanGradient(const Adjacency& edges, kernel::AttentionSetup setup, NDArray grad,
                     NDArray out, const NDArray& stats) {
  if (out.dtype() != stats.dtype() && stats.size() > 0) {
    AttentionArrays& in = setup.inputs;
    for (NDArray* array : {&in.src, &in.dst, &in.values, &in.attn, &in.bias, &grad}) {
      if (*array) *array = Cast(*array, stats.dtype());
    }
    out = NewEmpty(stats, ToShape(out.shape()));
    Launch(edges.device(),
           kernel::Attention{edges.GroupedBy(Target::kDst), setup, out, EmptyLike(stats)});
  }
  if (edges.device().is_host()) return DotByHead(grad, out);
  NDArray summaries = NDArray::Empty({out.shape(0), out.shape(1), 4}, stats.dtype(), out.device());
  if (summaries.size() > 0)
    LaunchOnDevice(edges.device(), kernel::SummariseAttention{setup, grad, out, stats, summaries});
  return summaries;
}

// A destination's gradient is the sum of its scores', times the keys under kDot. If the source side
// writes those out, the destination side need not gather the values again. That is done where they
// take no more memory than twice the values, or are wanted anyway as the bias's. Under kGatV2 the
// values are the keys, so nothing would be saved.
bool KeepsScoreGradients(const Adjacency& edges, Score score, const AttentionArrays& in) {
  const DType dtype = in.values.dtype();
  return score != Score::kGatV2 && dtype == AccumulatorOf(dtype) &&
         (in.bias || edges.count(Target::kEdge) / 2 <= in.values.shape(0) * in.values.shape(2));
}

// The kernel leaves G, the sum of each score's gradient times the activation's slope. Since
// leaky_relu(z) is z times that slope, G also gives the gradient of attn without another pass.
void FinishGatV2(const AttentionArrays& in, AttentionArrays& grads) {
  const DType dtype = in.src.dtype();
  grads.attn = AsDType(
      Binary(BinaryOp::kAdd, SumOverNodes(grads.src, in.src), SumOverNodes(grads.dst, in.dst)),
      dtype);
  grads.dst = AsDType(Binary(BinaryOp::kMul, grads.dst, in.attn), dtype);
  grads.src = AsDType(
      Binary(BinaryOp::kAdd, Binary(BinaryOp::kMul, grads.src, in.attn), grads.values), dtype);
  grads.values = {};
}

}  // namespace

Attended Attention(const Adjacency& edges, Score score, const AttentionArrays& inputs,
                   const AttentionOptions& options) {
  const Checker check(kNames[static_cast<size_t>(score)].operation);
  Features features(check, "the graph", edges.device());
  const kernel::AttentionSetup setup = Setup(check, features, edges, score, inputs, options);
  const int64_t num_dst = edges.count(Target::kDst);
  Attended result{features.Empty(WithRows(num_dst, RowShape(setup.inputs.values))),
                  check.Empty({num_dst, 2, setup.inputs.src.shape(1)},
                              AccumulatorOf(features.dtype()), edges.device())};
  if (result.stats.size() > 0) {
    Launch(edges.device(),
           kernel::Attention{edges.GroupedBy(Target::kDst), setup, result.out, result.stats});
  }
  return result;
}

AttentionArrays AttentionBackward(const Adjacency& edges, Score score,
                                  const AttentionArrays& inputs, const AttentionOptions& options,
                                  const Attended& forward, const NDArray& grad) {
  const std::string operation = Cat(kNames[static_cast<size_t>(score)].operation, "_backward");
  const Checker check(operation);
  Features features(check, "the graph", edges.device());
  const kernel::AttentionSetup setup = Setup(check, features, edges, score, inputs, options);
  const AttentionArrays& in = setup.inputs;
  const Shape shape = WithRows(edges.count(Target::kDst), RowShape(in.values));
  const NDArray upstream = features.CheckShape("grad", grad, shape);
  const NDArray out = features.CheckShape("out", forward.out, shape);
  Features wide(check, "the graph", edges.device());
  wide.CheckShape("the sums", NDArray::Empty({0}, AccumulatorOf(out.dtype()), edges.device()), {0});
  const NDArray stats =
      Contiguous(wide.CheckShape("stats", forward.stats, {shape[0], 2, shape[1]}));
  const NDArray mean = MeanGradient(edges, setup, upstream, out, stats);

  const Features& for_score = score == Score::kGatV2 ? wide : features;
  AttentionArrays grads{.src = for_score.Empty(ToShape(in.src.shape())),
                        .dst = for_score.Empty(ToShape(in.dst.shape())),
                        .values = features.Empty(ToShape(in.values.shape())),
                        .bias = in.bias ? features.Empty(ToShape(in.bias.shape())) : NDArray()};
  const auto visit = [&](Target side, const NDArray& for_values, const NDArray& for_edges) {
    if (edges.count(side) == 0 || shape[1] == 0) return;
    Launch(edges.device(),
           kernel::AttentionBackward{edges.GroupedBy(side), side, setup, upstream, stats, mean,
                                     side == Target::kSrc ? grads.src : grads.dst, for_values,
                                     for_edges});
  };
  if (KeepsScoreGradients(edges, score, in)) {
    const NDArray scores =
        in.bias ? grads.bias : features.Empty({edges.count(Target::kEdge), shape[1]});
    visit(Target::kSrc, grads.values, scores);
    if (score == Score::kGat) {
      Spmm(edges, {.w = scores, .out = grads.dst});
    } else {
      const NDArray scaled = Binary(BinaryOp::kMul, scores, Scalar(setup.scale));
      Spmm(edges,
           {.x = in.src, .w = Reshape(scaled, {scores.shape(0), shape[1], 1}), .out = grads.dst});
    }
  } else {
    visit(Target::kDst, {}, grads.bias);
    visit(Target::kSrc, grads.values, {});
  }
  if (score == Score::kGatV2) FinishGatV2(in, grads);
  return grads;
}

// What the fused kernels multiply the weights by, for code that composes attention from its parts.
GRT_REGISTER("array.dropout_factors(like, dropout, seed)",
             [](const NDArray& like, double dropout, int64_t seed) {
               const Checker check("dropout_factors");
               check.HasElements("like", like);
               CheckOptions(check, {.dropout = dropout});
               const NDArray factors = NewEmpty(like, ToShape(like.shape()), kFloat64);
               ForEach(like.device(), factors.size(),
                       kernel::DropoutFactors{Data<double>(factors), Dropout(dropout, seed)});
               return AsDType(factors, like.dtype());
             });

}  // namespace graphrt::array
