#include <gtest/gtest.h>

#include "array/message/cpu/order/strategy.h"

namespace graphrt::cpu {
namespace {

using enum MessageKind;
using enum Strategy;

constexpr int64_t kCache = 32 << 20;
constexpr GraphShape kSmall{1000, 1000, 10'000, 500, true};
constexpr GraphShape kDense{100'000, 100'000, 20'000'000, 50'000, true};
constexpr GraphShape kSparse{200'000, 200'000, 6'000'000, 100'000, true};

Choice For(MessageKind message, GraphShape graph, int64_t bytes = 512,
           const Overrides& overrides = {}) {
  return ChooseStrategy({message, graph, bytes, 2 * bytes, true}, kCache, overrides);
}

TEST(ChooseStrategy, FeaturesThatFitTheCacheGoRowByRow) {
  EXPECT_EQ(For(kSource, kSmall).strategy, kCopy);
  EXPECT_EQ(For(kEdge, kSmall).strategy, kCopy);
  for (const MessageKind message : {kScaled, kPerHead, kAttention})
    EXPECT_EQ(For(message, kSmall).strategy, kWeighted);
  for (const MessageKind message : {kDot, kOther})
    EXPECT_EQ(For(message, kSmall).strategy, kGeneral);
  EXPECT_EQ(For(kSource, {}).strategy, kCopy);
}

TEST(ChooseStrategy, ADenseGraphGetsTilesOnceItIsReused) {
  EXPECT_EQ(For(kScaled, kDense).strategy, kSlicedTiles);
  for (const MessageKind message : {kPerHead, kAttention, kDot})
    EXPECT_EQ(For(message, kDense).strategy, kRowTiles);
  EXPECT_EQ(For(kAttention, kDense, 4096).strategy, kWeighted);
  EXPECT_EQ(For(kSource, kDense, 64).strategy, kCopy);
  EXPECT_EQ(ChooseStrategy({kAttention, kDense, 512, 1024, false}, kCache).strategy, kWeighted);

  GraphShape fresh = kDense;
  fresh.reused = false;
  EXPECT_EQ(For(kSource, fresh).strategy, kCopy);
  EXPECT_TRUE(For(kSource, fresh).tiles_if_reused);
  EXPECT_FALSE(For(kSource, kSparse).tiles_if_reused);
}

TEST(ChooseStrategy, AScatteredSparseGraphGetsPassesOfAboutHalfTheCache) {
  const Choice choice = For(kSource, kSparse);
  EXPECT_EQ(choice.strategy, kPasses);
  EXPECT_NEAR(static_cast<double>(choice.pass_columns) * 512 / kCache, 0.5, 0.1);

  GraphShape local = kSparse;
  local.spread = 100;
  EXPECT_EQ(For(kSource, local).strategy, kCopy);
  EXPECT_EQ(ChooseStrategy({kSource, kSparse, 512, 1024}, 16 * kCache).strategy, kCopy);
}

TEST(ChooseStrategy, ClustersComeBeforePassesOnceTheyAreFound) {
  Problem problem{kSource, kSparse, 512, 1024, true, 8};
  EXPECT_TRUE(ChooseStrategy(problem, kCache).wants_clusters);
  EXPECT_EQ(ChooseStrategy(problem, kCache).strategy, kPasses);
  problem.graph.clustered = true;
  EXPECT_TRUE(ChooseStrategy(problem, kCache).clustered);
  EXPECT_EQ(ChooseStrategy(problem, kCache).strategy, kCopy);
  for (const GraphShape& graph : {kSmall, kDense}) {
    problem.graph = graph;
    EXPECT_FALSE(ChooseStrategy(problem, kCache).wants_clusters);
  }
}

TEST(ChooseStrategy, NarrowRowsAreAlignedOnlyIfTheyStraddleLines) {
  EXPECT_TRUE(ChooseStrategy({kSource, kSparse, 64, 128, false, 2}, kCache).aligns);
  EXPECT_FALSE(ChooseStrategy({kSource, kSparse, 64, 128, false, 1}, kCache).aligns);
  EXPECT_FALSE(ChooseStrategy({kSource, kSparse, 64, 128, false, 2, false}, kCache).aligns);
  EXPECT_FALSE(ChooseStrategy({kSource, kSmall, 64, 128, false, 2}, kCache).aligns);
}

TEST(ChooseStrategy, AnOverrideHoldsOnlyWhereItCanRun) {
  EXPECT_EQ(For(kSource, kSmall, 512, {kSlicedTiles}).strategy, kSlicedTiles);
  EXPECT_EQ(For(kSource, kDense, 512, {kGeneral}).strategy, kGeneral);
  EXPECT_EQ(For(kOther, kSmall, 512, {kPasses}).strategy, kGeneral);
  EXPECT_EQ(For(kScaled, kSmall, 512, {kCopy}).strategy, kWeighted);
  EXPECT_EQ(For(kSource, kSmall, 512, {.pass_columns = 7}).pass_columns, 7);
  EXPECT_EQ(For(kSource, kDense, 512, {.tiles = false, .pass_columns = 0}).strategy, kCopy);
}

}  // namespace
}  // namespace graphrt::cpu
