// The one way that graphrt uses threads.
#ifndef GRAPHRT_RUNTIME_PARALLEL_H_
#define GRAPHRT_RUNTIME_PARALLEL_H_

#include <graphrt/runtime/c_api.h>

#include <algorithm>
#include <cstdint>

namespace graphrt {

// graphrt's own limit, which no other library's OpenMP settings move. It starts at
// OMP_NUM_THREADS, or else at the CPUs that the affinity mask and the cgroup quota allow. It is 1
// in a forked child and in a build without OpenMP. Throws a value error outside 1 to 1024.
GRT_API void SetNumThreads(int count);
GRT_API int GetNumThreads();

// How many workers `work` units deserve, a unit being about one element read or written: 1 if
// that is too little to share, or inside a parallel region.
GRT_API int WorkersFor(int64_t work);

// Throws if the host asks to stop, as Python does on Ctrl-C. Cheap, and does nothing inside a
// parallel region. It may run the host's signal handlers, so hold no lock.
GRT_API void CheckInterrupt();

namespace detail {
using TaskBody = void (*)(const void* context, int64_t task, int worker);
GRT_API void RunTasks(int64_t tasks, int workers, TaskBody body, const void* context);
}  // namespace detail

// Calls body(task, worker) once for each task in [0, tasks), with worker in [0, workers). Tasks go,
// in order, to whichever threads OpenMP grants. If some throw, the rest are dropped and the lowest
// task's exception is rethrown. Interrupts are checked between tasks, so keep each one short.
template <class Body>
void ParallelFor(int64_t tasks, int workers, const Body& body) {
  detail::RunTasks(
      tasks, workers,
      [](const void* context, int64_t task, int worker) {
        (*static_cast<const Body*>(context))(task, worker);
      },
      &body);
}

// Calls body(begin, end) on ranges that cover [0, count), an item costing `work_per_item` units.
// The ranges do not depend on the number of threads.
template <class Body>
void ParallelRanges(int64_t count, int64_t work_per_item, const Body& body) {
  constexpr int64_t kWorkPerTask = 1 << 16;  // Tens of microseconds: far above a task's overhead.
  const int64_t cost = std::clamp<int64_t>(work_per_item, 1, kWorkPerTask);
  const int64_t step = kWorkPerTask / cost;
  if (count <= step) {
    if (count > 0) body(int64_t{0}, count);
    return;
  }
  const int64_t tasks = (count - 1) / step + 1;
  ParallelFor(tasks, WorkersFor(std::min(tasks, kWorkPerTask) * kWorkPerTask),
              [&](int64_t task, int) { body(task * step, std::min(count, (task + 1) * step)); });
}

}  // namespace graphrt

#endif  // GRAPHRT_RUNTIME_PARALLEL_H_
