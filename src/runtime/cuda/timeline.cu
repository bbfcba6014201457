#include <map>

#include "runtime/cuda/timeline.h"

namespace graphrt::cuda {
namespace {

// By CUDA's id for a stream, which unlike its handle is never reused.
struct Timelines {
  explicit Timelines(int /*device*/) {}
  std::mutex mutex;
  std::map<uint64_t, std::shared_ptr<Timeline>> by_stream;
};

}  // namespace

Timeline::~Timeline() {
  if (Forked()) return;
  const DeviceGuard guard(device_);
  for (cudaEvent_t event : events_) {
    if (event) Ignore(cudaEventDestroy(event));
  }
}

std::shared_ptr<Timeline> Timeline::Of(int device, cudaStream_t stream) {
  unsigned long long id = 0;  // NOLINT(google-runtime-int): CUDA's type.
  GRT_CUDA(cudaStreamGetId(stream, &id));
  auto& all = OfDevice<Timelines>(device);
  const std::lock_guard lock(all.mutex);
  if (const auto found = all.by_stream.find(id); found != all.by_stream.end()) return found->second;
  std::erase_if(all.by_stream, [](const auto& entry) {
    return entry.second.use_count() == 1 && entry.second->HasReached(entry.second->last());
  });
  return all.by_stream.emplace(id, std::make_shared<Timeline>(device)).first->second;
}

std::vector<std::shared_ptr<Timeline>> Timeline::All(int device) {
  auto& all = OfDevice<Timelines>(device);
  const std::lock_guard lock(all.mutex);
  std::vector<std::shared_ptr<Timeline>> timelines;
  timelines.reserve(all.by_stream.size());
  for (const auto& [id, timeline] : all.by_stream) timelines.push_back(timeline);
  return timelines;
}

// Finds the last tick that has been reached. Once its event is reused, a later one stands for it,
// and another stream would wait for that.
void Timeline::CatchUp() {
  const OutsideCapture outside;
  for (uint64_t low = StandIn(reached_ + 1), high = last_; low <= high;) {
    const uint64_t tick = low + (high - low) / 2;
    const cudaError_t status = cudaEventQuery(events_[tick % kEvents]);
    Ignore(status);
    if (status == cudaSuccess) {
      RaiseTick(reached_, tick);
      low = tick + 1;
    } else {
      high = tick - 1;
    }
  }
}

uint64_t Timeline::RecordLocked(cudaStream_t stream) {
  if (last_ % (kEvents / 2) == 0 && last_ >= reached_ + kEvents / 2) CatchUp();
  cudaEvent_t& event = events_[(last_ + 1) % kEvents];
  if (!event) GRT_CUDA(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  GRT_CUDA(cudaEventRecord(event, stream));
  return ++last_;
}

uint64_t Timeline::Record(cudaStream_t stream) {
  const std::lock_guard lock(mutex_);
  return RecordLocked(stream);
}

uint64_t Timeline::Promise(cudaStream_t stream) {
  const std::lock_guard lock(mutex_);
  promised_on_ = stream;
  return last_ + 1;
}

void Timeline::Keep(uint64_t tick) {
  if (tick <= last_) return;
  const DeviceGuard guard(device_);
  const std::lock_guard lock(mutex_);
  if (tick > last_) RecordLocked(promised_on_);
}

bool Timeline::HasReached(uint64_t tick) noexcept {
  if (KnownToHaveReached(tick)) return true;
  if (tick > last_) return false;
  const DeviceGuard guard(device_);
  const OutsideCapture outside;
  const std::lock_guard lock(mutex_);
  tick = StandIn(tick);
  const cudaError_t status = cudaEventQuery(events_[tick % kEvents]);
  Ignore(status);
  // An error says nothing of the work, and the next wait reports it.
  if (status == cudaSuccess) RaiseTick(reached_, tick);
  return status == cudaSuccess;
}

void Timeline::Await(uint64_t tick) {
  if (KnownToHaveReached(tick)) return;
  Keep(tick);
  const DeviceGuard guard(device_);
  const OutsideCapture outside;
  std::unique_lock lock(mutex_);
  tick = StandIn(tick);
  cudaEvent_t event = events_[tick % kEvents];
  lock.unlock();  // If the event is reused meanwhile, the wait is only longer.
  GRT_CUDA(cudaEventSynchronize(event));
  RaiseTick(reached_, tick);
}

bool Timeline::HoldBack(cudaStream_t waiter, uint64_t tick) {
  if (HasReached(tick)) return false;
  Keep(tick);
  const DeviceGuard guard(device_);
  const std::lock_guard lock(mutex_);
  GRT_CUDA(cudaStreamWaitEvent(waiter, events_[StandIn(tick) % kEvents], 0));
  return true;
}

}  // namespace graphrt::cuda
