// A block is a fiber for each thread. One runs until it ends, or reaches a barrier or an operation
// of its warp. That completes once the whole warp has reached one of the same kind; anything else
// would be undefined on a GPU, and is a fault here. A warp runs as far as it can before the next
// one starts, so a missing barrier gives a wrong value.
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <vector>

#include "simulator.h"

dim3 threadIdx;
dim3 blockIdx;

namespace simulator {
namespace {

constexpr unsigned kWarp = 32;
constexpr unsigned kMostThreads = 256;
constexpr size_t kStackBytes = (64 << 10) + 320;  // The tops then fall in different cache sets.

enum class Stop : uint8_t { kEnd, kShuffle, kBallot, kBarrier };

using Context = std::array<void*, 5>;

struct Thread {
  Context context;
  Stop stop;
  unsigned source;
  uint64_t sent;
  uint64_t received;
};

std::array<Thread, kMostThreads> threads;
Context scheduler;
const std::function<void()>* body = nullptr;

[[gnu::noinline]] void Resume(Context& context) { __builtin_longjmp(context.data(), 1); }

// swapcontext makes a system call at every switch, so it only starts each fiber.
[[gnu::noinline]] void Switch(Context& from, Context& to) {
  if (__builtin_setjmp(from.data()) == 0) Resume(to);
}

uint64_t StopAt(Stop stop, uint64_t sent = 0, unsigned source = 0) {
  Thread& thread = threads[threadIdx.x];
  thread.stop = stop;
  thread.sent = sent;
  thread.source = source;
  Switch(thread.context, scheduler);
  return thread.received;
}

void Fiber() {
  while (true) {
    StopAt(Stop::kEnd);
    (*body)();
  }
}

[[gnu::noinline]] void StartFiber() {
  static ucontext_t start{};
  getcontext(&start);
  start.uc_stack = {.ss_sp = new char[kStackBytes], .ss_flags = 0, .ss_size = kStackBytes};
  makecontext(&start, Fiber, 0);
  if (__builtin_setjmp(scheduler.data()) == 0) setcontext(&start);
}

// Until it ends or reaches a barrier, which it says.
Stop RunWarp(unsigned first, unsigned order) {
  Thread* lanes = &threads[first];
  for (unsigned ended = 0;;) {
    unsigned votes = 0;
    for (unsigned turn = 0; turn < kWarp; ++turn) {
      const unsigned lane = turn ^ order;
      if ((ended >> lane & 1U) != 0) continue;
      threadIdx.x = first + lane;
      Switch(scheduler, lanes[lane].context);
      if (lanes[lane].stop == Stop::kEnd) ended |= 1U << lane;
      votes |= static_cast<unsigned>(lanes[lane].sent & 1U) << lane;
    }
    const Stop stop = lanes[0].stop;
    if (!std::all_of(lanes, lanes + kWarp, [=](const Thread& lane) { return lane.stop == stop; })) {
      Fault("a shuffle's mask does not match the lanes that reach it");
    } else if (stop == Stop::kEnd || stop == Stop::kBarrier) {
      return stop;
    }
    for (unsigned lane = 0; lane < kWarp; ++lane)
      lanes[lane].received = stop == Stop::kBallot ? votes : lanes[lanes[lane].source].sent;
  }
}

void RunBlock(unsigned warps, std::minstd_rand& random) {
  std::array<unsigned, kMostThreads / kWarp> waiting{};
  std::iota(waiting.begin(), waiting.end(), 0);
  for (unsigned count = warps; count > 0;) {
    std::shuffle(waiting.begin(), waiting.begin() + count, random);
    unsigned at_barrier = 0;
    for (unsigned i = 0; i < count; ++i) {
      if (RunWarp(waiting[i] * kWarp, random() % kWarp) == Stop::kBarrier)
        waiting[at_barrier++] = waiting[i];
    }
    if (at_barrier != 0 && at_barrier != warps)
      Fault("only some of a block's warps reach a barrier");
    count = at_barrier;
  }
}

void CheckMask(unsigned mask) {
  if (mask != ~0U) Fault("a shuffle of part of a warp, which is slow on a GPU");
}

}  // namespace

uint64_t Shuffle(unsigned mask, uint64_t bits, unsigned source_lane) {
  CheckMask(mask);
  if (source_lane >= kWarp) Fault("a shuffle reads a lane outside its warp");
  return StopAt(Stop::kShuffle, bits, source_lane % kWarp);
}

unsigned Ballot(unsigned mask, bool yes) {
  CheckMask(mask);
  return static_cast<unsigned>(StopAt(Stop::kBallot, yes ? 1 : 0));
}

void Barrier() { StopAt(Stop::kBarrier); }

void RunGrid(unsigned blocks, unsigned threads_in_block, const std::function<void()>& thread) {
  static std::minstd_rand random = [] {
    for (threadIdx.x = 0; threadIdx.x < kMostThreads; ++threadIdx.x) StartFiber();
    return std::minstd_rand();
  }();
  body = &thread;
  std::vector<unsigned> order(blocks);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  for (const unsigned block : order) {
    blockIdx.x = block;
    RunBlock(threads_in_block / kWarp, random);
  }
}

}  // namespace simulator
