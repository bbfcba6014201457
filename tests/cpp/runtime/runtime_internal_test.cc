#include <graphrt/runtime/parallel.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <thread>

#include "runtime/contention.h"
#include "runtime/lazy.h"
#include "runtime/machine.h"
#include "runtime/ndarray/layout.h"
#include "support.h"

namespace graphrt {
namespace {

TEST(ParallelFor, RunsEachTaskOnceAndNestedLoopsSerially) {
  std::vector<std::atomic<int>> runs(500);
  ParallelFor(50, 3, [&](int64_t outer, int worker) {
    EXPECT_LT(worker, 3);
    const std::thread::id thread = std::this_thread::get_id();
    ParallelFor(10, 3, [&](int64_t inner, int) {
      EXPECT_EQ(std::this_thread::get_id(), thread);
      ++runs[outer * 10 + inner];
    });
  });
  EXPECT_EQ(std::count(runs.begin(), runs.end(), 1), 500);
  EXPECT_EQ(WorkersFor(1000), 1);
}

TEST(ParallelFor, RethrowsTheLowestTasksException) {
  for (int turn = 0; turn < 50; ++turn) {
    EXPECT_FAILS(kIndex, "task 7!", ParallelFor(1000, 3, [](int64_t task, int) {
                   if (task >= 7) Fail(ErrorKind::kIndex, "task ", task, "!");
                 }));
  }
}

TEST(ParallelFor, PollsOnTheCallersThreadWithNoTaskRunning) {
  static std::atomic<int> running;
  static int polls;
  static const std::thread::id kCaller = std::this_thread::get_id();
  GRTSetInterruptPoll([] {
    EXPECT_EQ(running, 0);
    EXPECT_EQ(std::this_thread::get_id(), kCaller);
    return ++polls < 3 ? 0 : GRTErrorSet(kGRTRuntimeError, "stop", nullptr);
  });
  EXPECT_FAILS(kRuntime, "stop", ParallelFor(INT64_MAX, 3, [](int64_t, int) {
                 ++running;
                 std::this_thread::yield();
                 --running;
               }));
  GRTSetInterruptPoll(nullptr);
}

TEST(Lazy, BuildsOnceAndAgainOnlyAfterAFailure) {
  const Lazy<int> lazy;
  EXPECT_FAILS(kMemory, "no", lazy.Get([]() -> int { Fail(ErrorKind::kMemory, "no"); }));
  std::atomic<int> builds = 0;
  const auto use = [&] {
    EXPECT_EQ(lazy.Get([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      return ++builds;
    }),
              1);
  };
  {
    const std::array<std::jthread, 3> threads{std::jthread(use), std::jthread(use),
                                              std::jthread(use)};
  }
  EXPECT_EQ(builds, 1);
}

TEST(Machine, ReadsTheTightestCgroupLimitOfEitherVersion) {
  const std::filesystem::path root = Cat(testing::TempDir(), "graphrt-cgroup-", getpid());
  const auto write = [&](const std::string& path, const char* text) {
    std::filesystem::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  };
  EXPECT_FALSE(ReadCgroupLimits(root).cpus);
  write("proc/self/cgroup", "0::/a/b\n");
  write("sys/fs/cgroup/a/b/cpu.max", "max 100000\n");
  write("sys/fs/cgroup/a/cpu.max", "250000 100000\n");
  write("sys/fs/cgroup/memory.max", "4096\n");
  EXPECT_EQ(ReadCgroupLimits(root).cpus, 3);
  EXPECT_EQ(ReadCgroupLimits(root).memory, 4096U);
  EXPECT_FALSE(ReadCgroupLimits(root).swap);
  write("sys/fs/cgroup/a/memory.swap.max", "0\n");
  EXPECT_EQ(ReadCgroupLimits(root).swap, 0U);
  write("proc/self/cgroup", "3:cpu,cpuacct:/elsewhere\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(ReadCgroupLimits(root).cpus, 1);
  std::filesystem::remove_all(root);
}

TEST(Contention, ATeamThatLosesTimeIsRestedAndThenTriedAgain) {
  constexpr int64_t kMs = 1'000'000;
  Contention contention;
  contention.Note(0, kMs, 2 * kMs);
  contention.Note(kMs, kMs + kMs / 10, 0);  // As when a worker has to wake.
  EXPECT_FALSE(contention.PrefersOneThread(2 * kMs));
  contention.Note(2 * kMs, 6 * kMs, kMs / 10);
  EXPECT_TRUE(contention.PrefersOneThread(20 * kMs));
  EXPECT_FALSE(contention.PrefersOneThread(100 * kMs));
  contention.Note(100 * kMs, 100'000 * kMs, 0);  // As when the process is stopped.
  EXPECT_FALSE(contention.PrefersOneThread(101'000 * kMs));
}

TEST(Layout, OverlapTestsNeverMissASharedElement) {
  const NDArray base = Zeros({200}, kInt32);
  const auto view = [&](int code, std::vector<int>& touched) {
    std::array<int64_t, 2> shape{1 + code % 3, 1 + code / 3 % 3};
    std::array<int64_t, 2> strides{code / 9 % 9 - 2, code / 81 % 4 - 1};
    const int first = 50 + code / 324;
    touched.assign(200, 0);
    for (int i = 0; i < shape[0] * shape[1]; ++i)
      ++touched[first + i / shape[1] * strides[0] + i % shape[1] * strides[1]];
    return base.View(
        {base.data<int32_t>() + first, kCpu, 2, kInt32, shape.data(), strides.data(), 0});
  };
  std::vector<int> in_a;
  std::vector<int> in_b;
  for (int a = 0; a < 324; ++a) {
    const NDArray first = view(a, in_a);
    EXPECT_EQ(OverlapsItself(first), std::ranges::max(in_a) > 1) << a;
    for (int b = a % 7; b < 324 * 5; b += 7) {
      const NDArray second = view(b, in_b);
      bool shared = false;
      for (size_t i = 0; i < in_a.size(); ++i) shared = shared || (in_a[i] > 0 && in_b[i] > 0);
      ASSERT_TRUE(MayOverlap(first, second) || !shared) << a << " " << b;
    }
  }
}

}  // namespace
}  // namespace graphrt
