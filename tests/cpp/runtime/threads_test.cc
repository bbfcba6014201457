// Many threads on what they share. `./dev races` runs these under ThreadSanitizer.
#include <graphrt/array/dense.h>
#include <graphrt/array/ids.h>
#include <graphrt/graph/algorithms.h>
#include <graphrt/graph/message.h>
#include <graphrt/graph/sampling.h>
#include <graphrt/runtime/dlpack_convert.h>
#include <graphrt/runtime/registry.h>
#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <thread>
#include <vector>

namespace graphrt {
namespace {

template <class Body>
void OnEightThreads(const Body& body) {
  constexpr int kThreads = 8;
  std::latch start(kThreads);
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      start.arrive_and_wait();
      body();
    });
  }
}

TEST(Threads, TheLastReferenceFreesAnArrayOnce) {
  for (int round = 0; round < 50; ++round) {
    std::atomic<int> frees{0};
    int64_t element = 7;
    int64_t length = 1;
    std::vector<NDArray> copies(
        8, NDArray::Wrap({&element, kCpu, 1, kInt64, &length}, &frees,
                         [](void* count) { ++*static_cast<std::atomic<int>*>(count); }));
    std::atomic<int> next{0};
    OnEightThreads([&] {
      const NDArray own = std::move(copies[next++]);
      EXPECT_EQ(*FromDLPack(ToDLPackVersioned(Narrow(own, 0, 0, 1)).release()).data<int64_t>(), 7);
    });
    EXPECT_EQ(frees, 1);
  }
}

// Each node of the ring has one edge in and one out.
TEST(Threads, BuildTheLazyPartsOfOneGraph) {
  constexpr int64_t kNodes = 2000;
  const NDArray x = Full({kNodes, 32}, 2.0, kFloat32);
  const NDArray w = Full({kNodes}, 3.0, kFloat32);
  const NDArray nodes = Arange(0, kNodes);
  GetFunc("testing.force_tiling")("always");
  for (int round = 0; round < 10; ++round) {
    const Graph ring(nodes, Concat({Arange(1, kNodes), Arange(0, 1)}));
    const NDArray packed = round % 2 == 0 ? NDArray() : Prepare(ring, w);
    OnEightThreads([&] {
      EXPECT_EQ(ring.InDegrees().data<int64_t>()[5], 1);
      EXPECT_EQ(Spmm(ring, x, w).values.data<float>()[5], 6);
      EXPECT_EQ(Spmm(ring.Reverse(), x, {}).values.data<float>()[5], 2);
      if (packed) {
        EXPECT_EQ(Spmm(packed, x).values.data<float>()[5], 6);
      }
      EXPECT_EQ(SampleBlocks(ring, Arange(0, 9), {2}, 0).front().graph.num_edges(), 9);
      EXPECT_EQ(CoreNumber(ring).data<int64_t>()[5], 2);
      EXPECT_EQ(*Zeros({1 << 19}, kInt64).data<int64_t>(), 0);
    });
  }
  GetFunc("testing.force_tiling")("auto");
}

}  // namespace
}  // namespace graphrt
