// Searches through the C++ API. The Python tests hold the references; these reach each method under
// the sanitizers, and count the pairs directly.
#include <graphrt/graph/geometry.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "support.h"

namespace graphrt {
namespace {

using Longs = std::vector<int64_t>;

std::vector<double> Uniform(int64_t count) {
  std::mt19937 random(0);
  std::vector<double> values(count);
  for (double& value : values) value = std::uniform_real_distribution<>()(random);
  return values;
}

double Between(const double* a, const double* b, int64_t dims, bool wraps = false) {
  double square = 0;
  for (int64_t axis = 0; axis < dims; ++axis)
    square += std::pow(wraps ? std::remainder(a[axis] - b[axis], 1.0) : a[axis] - b[axis], 2);
  return std::sqrt(square);
}

TEST(Geometry, FindsEveryPairWithinARadius) {
  constexpr int64_t kPoints = 701;
  const std::vector<double> pos = Uniform(kPoints * 3);
  for (const bool wraps : {false, true}) {
    for (const double r : {0.1, 0.45}) {
      RadiusOptions options;
      if (wraps) options.cell = ArrayOf<double>({1, 0, 0, 0, 1, 0, 1, 0, 1}, {3, 3});
      int64_t pairs = -kPoints;
      for (int64_t i = 0; i < kPoints * kPoints; ++i)
        pairs += Between(&pos[i / kPoints * 3], &pos[i % kPoints * 3], 3, wraps) < r ? 1 : 0;
      EXPECT_EQ(RadiusGraph(ArrayOf(pos, {-1, 3}), r, options).graph.num_edges(), pairs);
    }
  }
}

TEST(Geometry, FindsTheNearestInFewAndManyAxes) {
  constexpr int64_t kPoints = 333;
  for (const int64_t dims : {1, 3, 5, 67}) {
    const std::vector<double> pos = Uniform(kPoints * dims);
    const Neighbors found =
        KnnGraph(ArrayOf(pos, {-1, dims}), 1, {ArrayOf(Longs{0, 0, 1, kPoints})});
    const std::vector<double> distances = ValuesOf<double>(found.distances);
    ASSERT_EQ(distances.size(), kPoints - 1);
    for (int64_t i = 1; i < kPoints; ++i) {
      double least = INFINITY;
      for (int64_t j = 1; j < kPoints; ++j)
        least = i == j ? least : std::min(least, Between(&pos[i * dims], &pos[j * dims], dims));
      EXPECT_NEAR(distances[i - 1], least, 1e-12);
    }
  }
}

TEST(Geometry, ChoosesAndClustersPoints) {
  const NDArray pos = ArrayOf(Uniform(int64_t{500} * 2), {-1, 2});
  const Longs chosen = ValuesOf(FarthestPoints(pos, {600}));
  EXPECT_EQ(std::set(chosen.begin(), chosen.end()).size(), 500);
  EXPECT_EQ(std::ranges::max(ValuesOf(VoxelCluster(pos, {0.5}))), 3);
  EXPECT_FAILS(kValue, "pos", KnnGraph(ArrayOf<double>({0, NAN}, {2, 1}), 1));
}

}  // namespace
}  // namespace graphrt
