#include <graphrt/graph/graph.h>
#include <graphrt/runtime/registry.h>
#include <graphrt/runtime/shared_memory.h>

#include <thread>

#include "support.h"

namespace graphrt {
namespace {

struct Counted final : Object {
  static constexpr const char* kTypeName = "test.Counted";
  explicit Counted(int* counter) : destroyed(counter) {}
  ~Counted() override { ++*destroyed; }
  const char* type_name() const override { return kTypeName; }
  int* destroyed;
};

GRT_REGISTER("test.repeat(text, times)", [](const std::string& text, std::optional<uint8_t> times) {
  return std::vector<std::string>(times.value_or(1), text);
});

TEST(PackedFunc, ConvertsByItsSignature) {
  const PackedFunc repeat = GetFunc("test.repeat");
  EXPECT_EQ(repeat("a", 2).As<std::vector<std::string>>(), (std::vector<std::string>{"a", "a"}));
  EXPECT_EQ(repeat("a", Value()).list().size(), 1U);
  EXPECT_FAILS(kType, "test.repeat: argument 'text' must be a str, got the int 1", repeat(1, "b"));
  EXPECT_FAILS(kValue, "argument 'times' must be between 0 and 255, got 256", repeat("a", 256));
  EXPECT_FAILS(kType, "takes 2 arguments, got 0", repeat());
  EXPECT_FAILS(kType, "f: argument 1 at item 1 must be a number",
               PackedFunc("f", [](const std::vector<double>&) {})(Value::List({1, "x"})));
}

TEST(PackedFunc, EveryKindOfValueCrosses) {
  const PackedFunc echo = GetFunc("testing.echo");
  EXPECT_TRUE(echo(Value()).is_none());
  EXPECT_EQ(echo(true).tag(), kGRTBool);
  EXPECT_EQ(echo(0.5).As<double>(), 0.5);
  EXPECT_EQ(echo(Bytes{std::string("\0b", 2)}).As<Bytes>().data.size(), 2U);
  EXPECT_TRUE(echo(kBFloat16).As<DType>() == kBFloat16);
  EXPECT_TRUE(echo(Device(kDLCUDA, 1)).As<Device>() == Device(kDLCUDA, 1));
  EXPECT_EQ(echo(Shape{2, 3}).As<Shape>(), (Shape{2, 3}));
  EXPECT_EQ(echo(echo).As<PackedFunc>()(7).As<int>(), 7);
  const NDArray ids = ArrayOf<int32_t>({4});
  EXPECT_EQ(echo(ids).As<NDArray>().raw_data(), ids.raw_data());
  EXPECT_EQ(echo(Graph(ids, ids)).As<Graph>().num_nodes(), 5);
  EXPECT_FAILS(kType, "must be a test.Counted, got a graphrt.Graph",
               echo(Graph(ids, ids)).As<Ref<Counted>>());
}

TEST(PackedFunc, DeeplyNestedListsAreFreedWithoutRecursion) {
  int destroyed = 0;
  Value nested = MakeRef<Counted>(&destroyed);
  for (int i = 0; i < 300000; ++i) nested = Value::List({nested});
  nested = Value();
  EXPECT_EQ(destroyed, 1);
}

TEST(Registry, IsSafeUnderThreads) {
  std::vector<std::jthread> threads;
  threads.reserve(6);
  for (int id = 0; id < 6; ++id) {
    threads.emplace_back([id] {
      const std::string own = Cat("test.own.", id);
      for (int turn = 0; turn < 300; ++turn) {
        RegisterFunc("test.shared", PackedFunc("f", [] { return 1; }), true);
        RegisterFunc(own, PackedFunc("g", [turn] { return turn; }));
        EXPECT_EQ(GetFunc("test.shared")().As<int>() + GetFunc(own)().As<int>(), turn + 1);
        EXPECT_TRUE(std::ranges::binary_search(ListFuncs(), own));
        RemoveFunc(own);
        EXPECT_FALSE(FindFunc(own));
      }
    });
  }
}

TEST(PackedFunc, TrailingParametersMayHaveDefaults) {
  const auto join = [](int64_t x, double by, const std::optional<std::string>& unit) {
    return Cat(static_cast<double>(x) * by, unit.value_or("!"));
  };
  const PackedFunc scale("my.scale(x, by, unit)", join, {2, Value()});
  EXPECT_EQ(scale(4).As<std::string>(), "8!");
  EXPECT_EQ(scale(4, 3).As<std::string>(), "12!");
  EXPECT_EQ(scale(4, 3, "m").As<std::string>(), "12m");
  EXPECT_FAILS(kType, "takes 1 to 3 arguments, got 0", scale());
  EXPECT_FAILS(kType, "takes 1 to 3 arguments, got 4", scale(1, 2, "m", 4));
  EXPECT_FAILS(kType, "argument 'by' must be a number",
               PackedFunc("f(x, by, unit)", join, {"2", "m"}));
  EXPECT_FAILS(kValue, "more defaults than parameters", PackedFunc("f", join, {1, 2, "m", 4}));
  EXPECT_FAILS(kValue, "more defaults than parameters", PackedFunc("f", [](Args) {}, {1}));
}

TEST(Opaque, SharesOneTypedHandleAndHasNoElements) {
  int destroyed = 0;
  NDArray array = NDArray::Opaque({2, 3}, kFloat32, kCpu, MakeRef<Counted>(&destroyed));
  NDArray copy = array;
  EXPECT_EQ(&copy.opaque<Counted>(), &array.opaque<Counted>());
  EXPECT_EQ(EmptyLike(array).size(), 6);
  EXPECT_FAILS(kType, "opaque", array.data<float>());
  EXPECT_FAILS(kType, "opaque", array.strides());
  EXPECT_FAILS(kType, "opaque", Reshape(array, {6}));
  EXPECT_FAILS(kType, "ordinary", EmptyLike(array).opaque<Counted>());
  array = {};
  EXPECT_EQ(destroyed, 0);
  copy = {};
  EXPECT_EQ(destroyed, 1);
}

TEST(SharedMemory, TwoMappingsShowOneArray) {
  NDArray first = SharedZeros({2, 2}, kInt32);
  const std::string name = SharedName(first).value_or("");
  NDArray second = OpenShared(name);
  Fill(Select(first, 1, 0), int64_t{3});
  first = {};
  EXPECT_EQ(ValuesOf(second), (Shape{3, 0, 3, 0}));
  second = {};
  EXPECT_FAILS(kOS, name, OpenShared(name));
}

}  // namespace
}  // namespace graphrt
