// The loop over a Csr's spans, which one kernel runs alone or several run in step.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CPU_SPAN_LOOP_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CPU_SPAN_LOOP_H_

#include <functional>
#include <memory>
#include <vector>

#include "array/message/cpu/order/spans.h"

namespace graphrt::cpu {

class SpanLoop {
 public:
  explicit SpanLoop(const Csr& csr) : csr_(csr) {}

  // Calls start(k, loop) for each of `count` kernels, each of which calls the loop's Run once. All
  // then take each span in turn, so the rows that the first gathers are in cache for the rest.
  static void InStep(const Csr& csr, size_t count,
                     const std::function<void(size_t, const SpanLoop&)>& start) {
    std::vector<MakeWorker> joined;
    SpanLoop loop(csr);
    // A kernel's state lives in its own frame, so each starts the next from within its Run.
    loop.join_ = [&](int64_t width, const MakeWorker& make) {
      joined.push_back(make);
      if (joined.size() < count) return start(joined.size(), loop);
      const auto make_all = [&] {
        std::vector<Worker> workers;
        workers.reserve(count);
        for (const MakeWorker& one : joined) workers.push_back(one());
        return workers;
      };
      ForEachSpan(csr, width, make_all, [](const std::vector<Worker>& workers, const Span& span) {
        for (const Worker& worker : workers) worker(span);
      });
    };
    start(0, loop);
  }

  // As ForEachSpan.
  template <class Make, class Body>
  void Run(int64_t width, const Make& make, const Body& body) const {
    if (!join_) return ForEachSpan(csr_, width, make, body);
    join_(width, [&]() -> Worker {
      return [&, own = std::make_shared<decltype(make())>(make())](const Span& span) {
        body(*own, span);
      };
    });
  }

 private:
  using Worker = std::function<void(const Span&)>;
  using MakeWorker = std::function<Worker()>;

  const Csr& csr_;
  std::function<void(int64_t, const MakeWorker&)> join_;
};

}  // namespace graphrt::cpu

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CPU_SPAN_LOOP_H_
