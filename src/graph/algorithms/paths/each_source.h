// Running one search for each of many sources, a search to a thread.
#ifndef GRAPHRT_SRC_GRAPH_ALGORITHMS_PATHS_EACH_SOURCE_H_
#define GRAPHRT_SRC_GRAPH_ALGORITHMS_PATHS_EACH_SOURCE_H_

#include <vector>

#include "graph/algorithms/support.h"

namespace graphrt::algorithms {

// Makes a Searcher from `arguments` for each thread, has them do `count` searches, and returns
// them. A searcher has idle(), Start(i), and Resume(budget), which works until the search is done
// or the budget, in edges, is spent. That lets the calling thread report and poll during a long
// search.
template <class Searcher, class... Arguments>
std::vector<Searcher> SearchFromEach(int64_t count, int64_t edges, const Progress& progress,
                                     const Arguments&... arguments) {
  constexpr int64_t kBudget = 1 << 22;  // Some tens of milliseconds.
  const int64_t work = std::min<int64_t>(count, 1 << 20) * (edges + 1);
  const auto workers = static_cast<int>(std::min<int64_t>(count, WorkersFor(work)));
  std::vector<Searcher> searchers;
  searchers.reserve(workers);
  while (std::ssize(searchers) < workers) searchers.emplace_back(arguments...);
  std::atomic<int64_t> next = 0;
  std::atomic<int64_t> done = 0;
  do {
    ParallelFor(workers, workers, [&](int64_t task, int) {
      Searcher& searcher = searchers[task];
      for (int64_t budget = kBudget; budget > 0;) {
        if (searcher.idle()) {
          const int64_t i = next++;
          if (i >= count) return;
          searcher.Start(i);
        }
        searcher.Resume(budget);
        if (searcher.idle()) ++done;
      }
    });
    CheckInterrupt();
    if (progress) progress(done, count);
  } while (done < count);
  return searchers;
}

}  // namespace graphrt::algorithms

#endif  // GRAPHRT_SRC_GRAPH_ALGORITHMS_PATHS_EACH_SOURCE_H_
