// The stable headers, and through them the C ABI.
#include <graphrt/stable/ops.h>
#include <gtest/gtest.h>

#include <array>
#include <thread>

namespace graphrt::stable {
namespace {

Shape Values(const Tensor& tensor) {
  const Tensor dense = Cast(tensor, DTypeOf<int64_t>());
  return {dense.data<int64_t>(), dense.data<int64_t>() + dense.size()};
}

void Count(void* counter) { ++*static_cast<int*>(counter); }

TEST(Stable, DenseOperations) {
  const Tensor a = Reshape(Arange(0, 6), {2, 3});
  EXPECT_EQ(Values(Narrow(Transpose(a, 0, 1), 0, 1, 2)), (Shape{1, 4, 2, 5}));
  EXPECT_FALSE(Transpose(a, 0, 1).is_contiguous());
  EXPECT_EQ(Values(Pad(Amax(a, {0}), {1, 1}, "circular")), (Shape{5, 3, 4, 5, 3}));
  const Tensor b = EmptyLike(a);
  Fill(b, 7);
  Zero(Narrow(b, 1, 0, 1));
  Copy(Narrow(b, 0, 1, 1), Full({}, 2.5, DTypeOf<float>()));
  EXPECT_EQ(Values(Clone(b)), (Shape{0, 7, 7, 2, 2, 2}));
  EXPECT_EQ(NewEmpty(a, {4}, DTypeOf<float>()).dtype().code, kDLFloat);
  EXPECT_EQ(Values(Concat({NewZeros(a, {1}), Arange(8, 9)})), (Shape{0, 8}));
}

TEST(Stable, IdOperations) {
  const Tensor ids = Binary("mod", Arange(7, 2, -1), 3);
  EXPECT_EQ(Values(Cumsum(ids)), (Shape{1, 1, 3, 4, 4}));
  EXPECT_EQ(Values(Gather(ids, Argsort(ids))), Values(Sort(ids)));
  EXPECT_EQ(Values(UniqueWithInverse(ids).second), Values(ids));
  EXPECT_EQ(Values(Repeat(Nonzero(Unique(ids)), 2)), (Shape{1, 1, 2, 2}));
}

TEST(Stable, TrailingParametersMayHaveDefaults) {
  const auto scale = [](int64_t x, int64_t by) { return x * by; };
  RegisterWithDefaults("stable.scale(x, by)", scale, {2}, true);
  EXPECT_EQ(Call("stable.scale", 4).As<int64_t>(), 8);
  EXPECT_EQ(Call("stable.scale", 4, 3).As<int64_t>(), 12);
  EXPECT_THROW(Call("stable.scale"), Error);
  EXPECT_THROW(Function("f(x, by)", scale, {"two"}), Error);
  EXPECT_THROW(Function("f(x, by)", scale, {1, 2, 3}), Error);
}

TEST(Stable, OwnMemoryAndOwnObjectsAreFreedOnce) {
  int freed = 0;
  {
    std::array<double, 2> data{1, 2};
    int64_t extent = 2;
    const Tensor wrapped =
        Tensor::Wrap({data.data(), kCpu, 1, DTypeOf<double>(), &extent, nullptr, 0}, &freed, Count);
    EXPECT_EQ(Tensor::FromDLPack(wrapped.View(wrapped.tensor()).ToDLPack()).data<double>(),
              data.data());
    GRTDLPackDeleteVersioned(wrapped.ToDLPack());

    const Tensor opaque = Tensor::Opaque({5}, DTypeOf<float>(), kCpu,
                                         Create(GRTObjectCreate, "test.Mine", &freed, Count));
    void* context = nullptr;
    EXPECT_EQ(GRTObjectContext(opaque.opaque_handle().handle(), "test.Other", &context),
              kGRTTypeError);
    EXPECT_EQ(GRTObjectContext(opaque.opaque_handle().handle(), "test.Mine", &context), kGRTOk);
    EXPECT_EQ(context, &freed);
    EXPECT_THROW(opaque.tensor(), Error);
    EXPECT_EQ(freed, 0);
  }
  EXPECT_EQ(freed, 2);
}

TEST(Stable, FunctionsConvertAndErrorsKeepTheirKindAndCause) {
  const Function join("join(parts, last)",
                      [](const std::vector<std::string>& parts, const std::optional<Bytes>& last) {
                        return parts.at(0) + parts.at(1) + last.value_or(Bytes{"?"}).data;
                      });
  EXPECT_EQ(join(std::vector<std::string>{"a", "b"}, Bytes{"c"}).As<std::string>(), "abc");
  EXPECT_THROW(join(1, 2), Error);

  const Object cause = Create(GRTStringCreate, "why", 3);
  try {
    Call("testing.apply_on_thread",
         Function("fail", [&] { throw Error(kGRTIndexError, "no", cause); }));
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), kGRTIndexError);
    EXPECT_STREQ(error.what(), "no");
    EXPECT_EQ(error.cause().handle(), cause.handle());
  }
}

TEST(CApi, NullsAndMalformedValuesAreErrors) {
  const Function echo = Function::Get("testing.echo");
  GRTObject* out = nullptr;
  GRTValue value{};
  EXPECT_EQ(GRTFuncGet(nullptr, &out), kGRTValueError);
  EXPECT_STREQ(GRTErrorMessage(), "GRTFuncGet: name must not be NULL");
  EXPECT_EQ(GRTFuncGet("testing.echo", nullptr), kGRTValueError);
  EXPECT_EQ(GRTFuncCall(echo.handle(), nullptr, 1, &value), kGRTValueError);
  EXPECT_EQ(GRTArrayFromDLPack(nullptr, nullptr, &out), kGRTBufferError);
  EXPECT_EQ(GRTArrayInfo(echo.handle(), nullptr, nullptr, nullptr, nullptr, nullptr),
            kGRTTypeError);
  for (const GRTValue& bad : {GRTValue{33, 0, {}}, GRTValue{kGRTArray, 0, {}},
                              GRTValue{kGRTArray, 0, {.object = echo.handle()}}}) {
    EXPECT_EQ(GRTFuncCall(echo.handle(), &bad, 1, &value), kGRTTypeError);
  }
  const int64_t huge = int64_t{1} << 50;
  EXPECT_EQ(GRTArrayEmpty(&huge, 1, DTypeOf<float>(), kCpu, &out), kGRTMemoryError);
  EXPECT_EQ(out, nullptr);
  GRTDLPackDelete(nullptr);
  GRTObjectRelease(nullptr);
}

TEST(CApi, ABorrowedStringComesBackOwned) {
  const GRTValue text{kGRTCString, 0, {.c_string = "text"}};
  GRTValue result{};
  Check(GRTFuncCall(Function::Get("testing.echo").handle(), &text, 1, &result));
  EXPECT_EQ(Value::Adopt(result).As<std::string>(), "text");
}

TEST(CApi, ErrorsArePerThreadAndNeverStale) {
  GRTErrorSet(kGRTValueError, "mine", nullptr);
  std::thread([] { GRTErrorSet(kGRTTypeError, "theirs", nullptr); }).join();
  EXPECT_STREQ(GRTErrorMessage(), "mine");
  const GRTCallback silent = [](void*, const GRTValue*, size_t, GRTValue*) { return -1; };
  GRTValue result{};
  EXPECT_EQ(GRTFuncCall(Create(GRTFuncCreate, "silent", silent, nullptr, nullptr).handle(), nullptr,
                        0, &result),
            kGRTRuntimeError);
  EXPECT_STREQ(GRTErrorMessage(), "silent: failed with status -1 and no message");
}

}  // namespace
}  // namespace graphrt::stable
