// The Python tests check semantics against autograd. These walk the same kernels, on every
// instruction set, under the sanitizers.
#include <graphrt/array/ids.h>
#include <graphrt/graph/attention.h>
#include <graphrt/graph/message.h>
#include <graphrt/runtime/registry.h>

#include <cmath>
#include <numeric>
#include <random>

#include "support.h"

namespace graphrt {
namespace {

constexpr int64_t kSources = 23;
constexpr int64_t kDestinations = 31;
constexpr int64_t kEdges = 2600;

class Message : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (GetFunc("testing.set_simd")(GetParam()).string() != GetParam()) GTEST_SKIP();
  }

  // Half of the edges meet in a hub, and the last rows are empty.
  Shape Ids(int64_t count) {
    Shape ids(kEdges);
    for (int64_t& id : ids) id = random() % 2 == 0 ? 3 : random() % (count - 2);
    return ids;
  }

  // Small integers, which every dtype holds and adds exactly.
  NDArray Features(const Shape& shape, DType dtype = kFloat64) {
    std::vector<double> values(NDArray::Empty(shape, dtype).size());
    for (double& value : values) value = static_cast<double>(random() % 5) - 2;
    return Cast(ArrayOf(values, shape), dtype);
  }

  static double Inner(const NDArray& a, const NDArray& b) {
    const std::vector<double> left = ValuesOf<double>(a);
    return std::inner_product(left.begin(), left.end(), ValuesOf<double>(b).begin(), 0.0);
  }

  std::mt19937_64 random{1};
  Shape src = Ids(kSources);
  Shape dst = Ids(kDestinations);
  Graph graph{ArrayOf(src), ArrayOf(dst), kSources, kDestinations};
};
INSTANTIATE_TEST_SUITE_P(Each, Message, testing::Values("baseline", "avx2", "avx512"));

TEST_P(Message, SpmmAndSddmmMatchLoops) {
  for (const DType dtype : {kFloat32, kFloat64, kFloat16, kBFloat16}) {
    for (const int64_t width : {1, 3, 7, 12, 47, 131}) {
      const NDArray x = Features({kSources, width}, dtype);
      const NDArray y = Features({kDestinations, width}, dtype);
      const NDArray w = Features({kEdges}, dtype);
      const auto xs = ValuesOf<double>(x);
      const auto ys = ValuesOf<double>(y);
      const auto ws = ValuesOf<double>(w);
      std::vector<double> sums(ys.size());
      std::vector<double> dots(kEdges);
      for (int64_t e = 0; e < kEdges; ++e) {
        for (int64_t j = 0; j < width; ++j) {
          sums[dst[e] * width + j] += xs[src[e] * width + j] * ws[e];
          dots[e] += xs[src[e] * width + j] * ys[dst[e] * width + j];
        }
      }
      const auto rounded = [&](const std::vector<double>& exact) {
        return ValuesOf<double>(Cast(ArrayOf(exact), dtype));
      };
      for (const char* tiling : {"always", "auto"}) {
        GetFunc("testing.force_tiling")(tiling);
        EXPECT_EQ(ValuesOf<double>(Spmm(graph, x, w).values), rounded(sums));
        EXPECT_EQ(ValuesOf<double>(Spmm(Prepare(graph, w), x).values), rounded(sums));
        EXPECT_EQ(ValuesOf<double>(Sddmm(graph, x, y)), rounded(dots));
      }

      const NDArray messages = Sddmm(graph, x, w, {MessageOp::kMul, Target::kSrc, Target::kEdge});
      EXPECT_EQ(ValuesOf<double>(Scatter(messages, ArrayOf(dst), kDestinations).values),
                rounded(sums));
      EXPECT_EQ(
          ValuesOf<double>(Spmm(graph, x, w, {.reduce = Reducer::kMin, .return_arg = true}).values),
          ValuesOf<double>(Scatter(messages, ArrayOf(dst), kDestinations, Reducer::kMin).values));
    }
  }
}

// The product is linear in each operand, so <grad, out> equals <its gradient, the operand>.
TEST_P(Message, GradientsAreAdjoint) {
  const NDArray x = Features({kSources, 3, 9});
  const NDArray w = Features({kEdges, 3, 1});
  const NDArray grad = Features({kDestinations, 3, 9});
  for (const Reducer reduce : {Reducer::kSum, Reducer::kMean, Reducer::kMax}) {
    const Reduced out =
        Spmm(graph, x, w, {.reduce = reduce, .return_arg = reduce == Reducer::kMax});
    const auto [grad_x, grad_w] = SpmmBackward(graph, grad, x, w, MessageOp::kMul, reduce, out.arg);
    EXPECT_NEAR(Inner(grad_x, x), Inner(grad, out.values), 1e-8);
    EXPECT_NEAR(Inner(grad_w, w), Inner(grad, out.values), 1e-8);
  }
}

TEST_P(Message, FusedAttentionMatchesItsParts) {
  const NDArray k = Features({kSources, 3, 5});
  const NDArray q = Features({kDestinations, 3, 5});
  const NDArray v = Features({kSources, 3, 9});
  const NDArray weights = Reshape(EdgeSoftmax(graph, Sddmm(graph, k, q)), {kEdges, 3, 1});
  const auto expected = ValuesOf<double>(Spmm(graph, v, weights).values);
  const auto fused = ValuesOf<double>(Attention(graph, Score::kDot, {k, q, v}, {.scale = 1}).out);
  for (size_t i = 0; i < expected.size(); ++i) ASSERT_NEAR(fused[i], expected[i], 1e-12);
}

TEST_P(Message, TiledHeadsGiveTheSameBits) {
  const AttentionArrays in{Features({kSources, 8}), Features({kDestinations, 8}),
                           Features({kSources, 8, 16})};
  GetFunc("testing.force_tiling")("always");
  const NDArray tiled = Attention(graph, Score::kGat, in).out;
  GetFunc("testing.force_tiling")("auto");
  EXPECT_EQ(ValuesOf<double>(tiled), ValuesOf<double>(Attention(graph, Score::kGat, in).out));
}

TEST_P(Message, AttentionGradientsMatchDifferences) {
  for (const Score score : {Score::kGat, Score::kGatV2, Score::kDot}) {
    const auto on_nodes = [&](int64_t nodes) {
      return Features(score == Score::kGat ? Shape{nodes, 2} : Shape{nodes, 2, 9});
    };
    // The offset keeps sums off the activation's kink.
    AttentionArrays in{on_nodes(kSources),
                       Binary(BinaryOp::kAdd, on_nodes(kDestinations), Scalar(0.5))};
    if (score == Score::kGatV2) {
      in.attn = Features({2, 9});
    } else {
      in.values = Features({kSources, 2, 9});
      in.bias = Features({kEdges, 2});
    }
    const AttentionOptions options{.dropout = 0.3, .seed = 5};
    const NDArray grad = Features({kDestinations, 2, 9});
    const AttentionArrays grads =
        AttentionBackward(graph, score, in, options, Attention(graph, score, in, options), grad);
    for (const auto member :
         {&AttentionArrays::src, &AttentionArrays::dst, &AttentionArrays::values,
          &AttentionArrays::attn, &AttentionArrays::bias}) {
      if (!(in.*member)) continue;
      const NDArray direction =
          Features({(in.*member).shape().begin(), (in.*member).shape().end()});
      const auto loss = [&](double step) {
        AttentionArrays moved = in;
        moved.*member =
            Binary(BinaryOp::kAdd, in.*member, Binary(BinaryOp::kMul, direction, Scalar(step)));
        return Inner(grad, Attention(graph, score, moved, options).out);
      };
      EXPECT_NEAR(Inner(grads.*member, direction), (loss(1e-6) - loss(-1e-6)) / 2e-6, 1e-5);
    }
  }
}

TEST_P(Message, EmptyShapesGiveEmptyResults) {
  const NDArray none = NDArray::Empty({0}, kInt64);
  const Graph empty(none, none, 0, 3);
  const AttentionArrays in{Features({0, 2, 4}), Features({3, 2, 4}), Features({0, 2, 0})};
  const Attended out = Attention(empty, Score::kDot, in);
  EXPECT_EQ(ValuesOf(AttentionBackward(empty, Score::kDot, in, {}, out, out.out).dst),
            Shape(24, 0));
  EXPECT_EQ(ValuesOf(Spmm(empty, Features({0, 2}), Features({0}), {.op = MessageOp::kAdd}).values),
            Shape(6, 0));
  EXPECT_EQ(ValuesOf(Sddmm(graph, Features({kSources, 0}), Features({kDestinations, 0}))),
            Shape(kEdges, 0));
  EXPECT_EQ(EdgeSoftmax(empty, Features({0, 2})).size(), 0);
}

}  // namespace
}  // namespace graphrt
