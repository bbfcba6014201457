// Notices when a team of threads is slower than one thread would have been.
#ifndef GRAPHRT_SRC_RUNTIME_CONTENTION_H_
#define GRAPHRT_SRC_RUNTIME_CONTENTION_H_

#include <algorithm>
#include <cstdint>

namespace graphrt {

// An OpenMP region ends only when all its threads have run. If another process holds a core, one of
// them may not run for a whole time slice, which is many times a short region's work. After such a
// loss, regions start on the calling thread alone, for long enough to make up for it.
//
// Times are in nanoseconds.
class Contention {
 public:
  // A region goes on alone for this long at most. A longer one loses little by waiting.
  static constexpr int64_t kLongestAlone = 8'000'000;

  bool PrefersOneThread(int64_t now) const { return now < alone_until_; }

  // `work` is the processor time that the team's threads spent on tasks.
  void Note(int64_t start, int64_t end, int64_t work) {
    gain_ = std::min(gain_ + work - (end - start), kMostCredit);
    if (gain_ > -kMostCredit) return;
    alone_until_ = end + std::min(-gain_ * kRestPerLoss, kLongestRest);
    gain_ = 0;
  }

 private:
  static constexpr int64_t kMostCredit = 1'000'000;  // Far more than waking a team takes.
  static constexpr int64_t kRestPerLoss = 12;
  static constexpr int64_t kLongestRest = 200'000'000;

  int64_t gain_ = 0;
  int64_t alone_until_ = 0;
};

// While one lives, this thread asks for more work before it wakes a team. It is for calls from a
// host whose own threads spin on the other cores meanwhile, which makes waking several times
// slower.
class BusyHostScope {
 public:
  BusyHostScope();
  BusyHostScope(const BusyHostScope&) = delete;
  BusyHostScope& operator=(const BusyHostScope&) = delete;
  ~BusyHostScope();

 private:
  int64_t outer_;
};

}  // namespace graphrt

#endif  // GRAPHRT_SRC_RUNTIME_CONTENTION_H_
