// How far each stream has got with graphrt's work.
#ifndef GRAPHRT_SRC_RUNTIME_CUDA_TIMELINE_H_
#define GRAPHRT_SRC_RUNTIME_CUDA_TIMELINE_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/cuda/device.h"

namespace graphrt::cuda {

// One stream's launches, numbered from 1 by ticks. An event follows each, so that nothing later
// needs the stream, which its owner may destroy. Safe under threads.
class Timeline {
 public:
  explicit Timeline(int device) : device_(device) {}
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;
  ~Timeline();

  // The stream's device must be current, and the stream must not be capturing.
  static std::shared_ptr<Timeline> Of(int device, cudaStream_t stream);
  static std::vector<std::shared_ptr<Timeline>> All(int device);

  // Marks what is on the stream now, and gives its tick.
  uint64_t Record(cudaStream_t stream);

  // The same, but leaves the event to the next Record, which saves one when a launch follows. The
  // caller must Keep the promise while the stream lives.
  uint64_t Promise(cudaStream_t stream);
  void Keep(uint64_t tick);

  uint64_t last() const { return last_; }

  // The first goes by what is already known, and the second asks the device.
  bool KnownToHaveReached(uint64_t tick) const { return tick <= reached_; }
  bool HasReached(uint64_t tick) noexcept;

  // These make the host, or a stream of the same device, wait for a tick. False if there is no
  // need.
  void Await(uint64_t tick);
  bool HoldBack(cudaStream_t waiter, uint64_t tick);

 private:
  // Events are reused in turn, so an older tick is stood for by the oldest that has one.
  static constexpr uint64_t kEvents = 256;
  uint64_t StandIn(uint64_t tick) const {
    return last_ - tick < kEvents ? tick : last_ - kEvents + 1;
  }
  uint64_t RecordLocked(cudaStream_t stream);
  void CatchUp();

  int device_;
  std::mutex mutex_;
  std::array<cudaEvent_t, kEvents> events_{};
  cudaStream_t promised_on_ = nullptr;
  std::atomic<uint64_t> last_{0};
  std::atomic<uint64_t> reached_{0};
};

inline void RaiseTick(std::atomic<uint64_t>& tick, uint64_t least) {
  for (uint64_t seen = tick; seen < least && !tick.compare_exchange_weak(seen, least);) {
  }
}

// What one call queues on one stream. While it is open, its tick follows its latest launch.
struct Operation {
  explicit Operation(std::shared_ptr<Timeline> on) : timeline(std::move(on)) {}
  bool KnownToBeOver() const { return !open && timeline->KnownToHaveReached(tick); }
  bool IsOver() const { return !open && timeline->HasReached(tick); }

  const std::shared_ptr<Timeline> timeline;
  std::atomic<uint64_t> tick{0};
  std::atomic<bool> open{true};
};
using OperationRef = std::shared_ptr<const Operation>;

}  // namespace graphrt::cuda

#endif  // GRAPHRT_SRC_RUNTIME_CUDA_TIMELINE_H_
