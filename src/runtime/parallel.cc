#include <graphrt/runtime/parallel.h>
#include <graphrt/runtime/registry.h>
#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <ctime>
#include <exception>
#include <mutex>
#include <utility>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "runtime/contention.h"
#include "runtime/last_error.h"
#include "runtime/machine.h"

namespace graphrt {
namespace {

constexpr int kMaxThreads = 1024;

// Waking a thread costs a few microseconds, about what this much work takes.
constexpr int64_t kWorkPerWorker = 1 << 15;

constexpr int64_t kPollIntervalMs = 100;

int DefaultThreads() {
  const char* setting = std::getenv("OMP_NUM_THREADS");
  const int64_t asked = setting ? std::strtol(setting, nullptr, 10) : 0;
  int64_t threads = asked > 0 ? asked : UsableCpus();
#ifdef _OPENMP
  // With thread binding on, OpenMP has already narrowed this thread's mask to one place.
  if (asked <= 0 && omp_get_proc_bind() != omp_proc_bind_false) {
    threads = std::min(omp_get_num_procs(), ReadCgroupLimits().cpus.value_or(kMaxThreads));
  }
#endif
  return static_cast<int>(std::min<int64_t>(threads, kMaxThreads));
}

std::atomic<int> thread_limit{DefaultThreads()};

// libgomp's pool does not survive a fork, whichever library started it, and a region in the child
// then hangs. The fork may also have come before this library was loaded.
std::atomic<bool> forked{WasForkedWithoutExec()};
[[maybe_unused]] const int kForkHook = pthread_atfork(nullptr, nullptr, [] { forked = true; });

std::atomic<int (*)()> interrupt_poll{nullptr};
thread_local int64_t next_poll_ms = 0;
thread_local bool in_team = false;
thread_local int64_t work_per_worker = kWorkPerWorker;

thread_local Contention contention;

int64_t Nanoseconds(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

int64_t NowMs() { return Nanoseconds(CLOCK_MONOTONIC_COARSE) / 1'000'000; }

bool InRegion() {
#ifdef _OPENMP
  return in_team || omp_in_parallel() != 0;
#else
  return in_team;
#endif
}

// The tasks of one ParallelFor, which a team works on until they end or a poll is due.
class Queue {
 public:
  Queue(int64_t tasks, detail::TaskBody body, const void* context)
      : tasks_(tasks), body_(body), context_(context), failed_task_(tasks) {}

  void Work(int worker, int64_t deadline_ms) noexcept {
    in_team = true;
    const int64_t start = Nanoseconds(CLOCK_THREAD_CPUTIME_ID);
    while (!failed_.load(std::memory_order_relaxed)) {
      const int64_t task = next_.fetch_add(1, std::memory_order_relaxed);
      if (task >= tasks_) break;
      try {
        body_(context_, task, worker);
      } catch (...) {
        Record(task);
      }
      if (NowMs() >= deadline_ms) break;
    }
    work_ += Nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start;
    in_team = false;
  }

  // The processor time that Work has taken since the last call.
  int64_t TakeWork() { return work_.exchange(0); }

  // Call with no team at work. Throws what a task threw.
  bool Finished() const {
    if (failure_) std::rethrow_exception(failure_);
    return next_ >= tasks_;
  }

 private:
  void Record(int64_t task) noexcept {
    const std::lock_guard lock(mutex_);
    failed_ = true;
    if (task > failed_task_) return;
    failed_task_ = task;
    failure_ = std::current_exception();
  }

  int64_t tasks_;
  detail::TaskBody body_;
  const void* context_;
  std::atomic<int64_t> next_{0};
  std::atomic<int64_t> work_{0};
  std::atomic<bool> failed_{false};
  std::mutex mutex_;
  int64_t failed_task_;
  std::exception_ptr failure_;
};

}  // namespace

BusyHostScope::BusyHostScope() : outer_(std::exchange(work_per_worker, 8 * kWorkPerWorker)) {}

BusyHostScope::~BusyHostScope() { work_per_worker = outer_; }

void SetNumThreads(int count) {
  if (count < 1 || count > kMaxThreads) {
    Fail(ErrorKind::kValue, "set_num_threads: n must be between 1 and ", kMaxThreads, ", got ",
         count);
  }
  thread_limit = count;
}

int GetNumThreads() {
#ifdef _OPENMP
  if (!forked) return thread_limit;
#endif
  return 1;
}

int WorkersFor(int64_t work) {
  if (work < 2 * kWorkPerWorker || InRegion()) return 1;
  return static_cast<int>(std::clamp<int64_t>(work / work_per_worker, 1, GetNumThreads()));
}

void CheckInterrupt() {
  const int64_t now = NowMs();
  if (now < next_poll_ms || InRegion()) return;
  next_poll_ms = now + kPollIntervalMs;
  if (const auto poll = interrupt_poll.load()) CallForeign("the interrupt poll", poll);
}

void detail::RunTasks(int64_t tasks, int workers, TaskBody body, const void* context) {
  const auto team = static_cast<int>(std::min<int64_t>({tasks, workers, GetNumThreads()}));
  if (team <= 1 || InRegion()) {
    for (int64_t task = 0; task < tasks; ++task) {
      if (task > 0) CheckInterrupt();
      body(context, task, 0);
    }
    return;
  }
  // A poll runs the host's signal handlers, which may do anything, so the team disbands for it.
  Queue queue(tasks, body, context);
  if (contention.PrefersOneThread(Nanoseconds(CLOCK_MONOTONIC))) {
    CheckInterrupt();
    queue.Work(0, NowMs() + Contention::kLongestAlone / 1'000'000);
    queue.TakeWork();
  }
  while (!queue.Finished()) {
    CheckInterrupt();
    const int64_t start = Nanoseconds(CLOCK_MONOTONIC);
    const int64_t deadline_ms = NowMs() + kPollIntervalMs;
#ifdef _OPENMP
#pragma omp parallel num_threads(team)
    queue.Work(omp_get_thread_num(), deadline_ms);
#else
    queue.Work(0, deadline_ms);
#endif
    contention.Note(start, Nanoseconds(CLOCK_MONOTONIC), queue.TakeWork());
  }
}

GRT_REGISTER("runtime.set_num_threads(n)", SetNumThreads);
GRT_REGISTER("runtime.get_num_threads()", GetNumThreads);

}  // namespace graphrt

void GRTSetInterruptPoll(int (*poll)()) { graphrt::interrupt_poll = poll; }
