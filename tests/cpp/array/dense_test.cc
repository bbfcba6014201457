// The Python tests check semantics against PyTorch. These walk the same code under the sanitizers.
#include <graphrt/array/ids.h>

#include <numeric>
#include <random>

#include "support.h"

namespace graphrt {
namespace {

TEST(Dense, StridedCopiesConvertAndSurviveOverlap) {
  const NDArray a = Reshape(Arange(0, 300 * 300), {300, 300});
  for (const DType dtype : {kFloat32, kFloat64, kInt32, DTypeOf<std::complex<double>>()}) {
    const NDArray b = Cast(a, dtype);
    Copy(b, Transpose(b, 0, 1));
    Copy(b, Slice(b, 0, 299, 300, -1));
    EXPECT_EQ(ValuesOf(Narrow(Select(b, 0, 0), 0, 0, 3)), (Shape{299, 599, 899}));
  }
}

TEST(Dense, FloatsOutOfRangeConvertWithoutUndefinedBehaviour) {
  const NDArray wild = ArrayOf<double>({1e300, -1e300, NAN, -2.9});
  for (const DType dtype : {kInt32, kInt64, DTypeOf<int8_t>(), DTypeOf<uint64_t>()}) {
    EXPECT_EQ(ValuesOf(Cast(wild, dtype))[3], -2);
  }
}

TEST(Dense, PadAndAmax) {
  const NDArray a = ArrayOf<int16_t>({1, 2, 3, 4, 5, 6}, {2, 3});
  EXPECT_EQ(ValuesOf(Pad(a, {-1, 2, 1, -1}, PadMode::kReflect)), (Shape{5, 6, 5, 4, 2, 3, 2, 1}));
  EXPECT_EQ(ValuesOf(Pad(Narrow(a, 1, 0, 0), {1, 0}, PadMode::kConstant, 9.0)), (Shape{9, 9}));
  const NDArray long_rows = Reshape(Arange(0, 900003, 1, kFloat32), {3, -1});
  EXPECT_EQ(ValuesOf(Amax(long_rows, {1})), (Shape{300000, 600001, 900002}));
  EXPECT_EQ(ValuesOf(Amax(long_rows, {0})).back(), 900002);
}

TEST(Ids, MatchTheStandardLibrary) {
  std::mt19937_64 random(1);
  for (const int shift : {0, 40, 58}) {
    Shape ids(90001);
    for (int64_t& id : ids) id = static_cast<int64_t>(random()) >> shift;
    const NDArray array = ArrayOf(ids);
    Shape order(ids.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int64_t i) { return std::pair(ids[i], i); });
    EXPECT_EQ(ValuesOf(Argsort(array)), order);
    const auto [distinct, inverse] = UniqueWithInverse(array);
    EXPECT_EQ(ValuesOf(Gather(distinct, inverse)), ids);
    uint64_t total = 0;
    for (const int64_t id : ids) total += id;
    EXPECT_EQ(static_cast<uint64_t>(ValuesOf(Cumsum(array)).back()), total);
  }
  EXPECT_EQ(ValuesOf(Repeat(Arange(0, 4), ArrayOf<uint8_t>({0, 2, 0, 1}))), (Shape{1, 1, 3}));
}

}  // namespace
}  // namespace graphrt
