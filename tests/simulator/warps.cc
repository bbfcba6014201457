// A warp is 32 fibers. A lane runs until it ends or reaches a shuffle, which completes once every
// lane in its mask has reached one with the same mask. Anything else would be undefined on a GPU,
// and is a fault here.
#include <setjmp.h>  // NOLINT(modernize-deprecated-headers): for POSIX's _setjmp.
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
constexpr size_t kStackBytes = 128 << 10;

struct Lane {
  jmp_buf context;
  unsigned mask = 0;  // Of the shuffle that it waits at.
  unsigned source = 0;
  uint64_t sent = 0;
  uint64_t received = 0;
};

std::array<Lane, kWarp> lanes;
jmp_buf scheduler;
const std::function<void()>* body = nullptr;
unsigned running = 0;

// swapcontext makes a system call at every switch, so it only starts each fiber.
[[gnu::noinline]] void Switch(jmp_buf from, jmp_buf to) {
  if (_setjmp(from) == 0) _longjmp(to, 1);
}

void Fiber() {
  while (true) {
    Switch(lanes[running].context, scheduler);
    (*body)();
  }
}

[[gnu::noinline]] void StartFiber() {
  ucontext_t start{};
  getcontext(&start);
  start.uc_stack = {.ss_sp = new char[kStackBytes], .ss_flags = 0, .ss_size = kStackBytes};
  makecontext(&start, Fiber, 0);
  if (_setjmp(scheduler) == 0) setcontext(&start);
}

// Returns the lanes whose shuffle is complete.
unsigned Exchange(unsigned waiting) {
  unsigned released = 0;
  for (unsigned left = waiting; left != 0;) {
    const unsigned first = __builtin_ctz(left);
    const unsigned mask = lanes[first].mask;
    unsigned arrived = 0;
    for (unsigned rest = left; rest != 0; rest &= rest - 1) {
      if (lanes[__builtin_ctz(rest)].mask == mask) arrived |= rest & -rest;
    }
    left &= ~arrived;
    if (arrived == mask) released |= mask;
  }
  if (released == 0) {
    Fault("a shuffle's mask does not match the lanes that reach it");
    released = waiting;
  }
  for (unsigned rest = released; rest != 0; rest &= rest - 1) {
    Lane& lane = lanes[__builtin_ctz(rest)];
    if (lane.source >= kWarp || (lane.mask >> lane.source & 1U) == 0)
      Fault("a shuffle reads a lane outside its mask");
    lane.received = lanes[lane.source % kWarp].sent;
  }
  return released;
}

void RunWarp(unsigned first_thread, unsigned order) {
  unsigned waiting = 0;
  for (unsigned ready = ~0U; ready != 0; waiting &= ~ready) {
    for (unsigned turn = 0; turn < kWarp; ++turn) {
      running = turn ^ order;
      if ((ready >> running & 1U) == 0) continue;
      threadIdx.x = first_thread + running;
      lanes[running].mask = 0;
      Switch(scheduler, lanes[running].context);
      if (lanes[running].mask != 0) waiting |= 1U << running;
    }
    ready = waiting != 0 ? Exchange(waiting) : 0;
  }
}

}  // namespace

uint64_t Shuffle(unsigned mask, uint64_t bits, unsigned source_lane) {
  Lane& lane = lanes[running];
  lane.mask = mask | 1U << running;
  if (lane.mask != mask) Fault("a lane is missing from its own shuffle's mask");
  lane.source = source_lane;
  lane.sent = bits;
  Switch(lane.context, scheduler);
  return lane.received;
}

void RunGrid(unsigned blocks, unsigned threads, const std::function<void()>& thread) {
  static std::minstd_rand random = [] {
    for (running = 0; running < kWarp; ++running) StartFiber();
    return std::minstd_rand();
  }();
  body = &thread;
  std::vector<uint64_t> warps(uint64_t{blocks} * threads / kWarp);
  std::iota(warps.begin(), warps.end(), 0);
  std::ranges::shuffle(warps, random);
  for (const uint64_t warp : warps) {
    blockIdx.x = static_cast<unsigned>(warp * kWarp / threads);
    RunWarp(static_cast<unsigned>(warp * kWarp % threads), random() % kWarp);
  }
}

}  // namespace simulator
