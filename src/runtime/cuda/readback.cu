#include <mutex>
#include <vector>

#include "runtime/cuda/queue.h"
#include "runtime/cuda/readback.h"
#include "runtime/cuda/retire.h"

namespace graphrt::cuda {
namespace {

// Pinning memory takes a millisecond, so slots are made many at a time, and are kept.
struct Slots {
  std::mutex mutex;
  std::vector<int64_t*> free;  // It has room for all of them.
  size_t count = 0;
};
Slots& slots = *new Slots();

int64_t* TakeSlot(int device) {
  constexpr size_t kAtOnce = 512;
  const std::lock_guard lock(slots.mutex);
  if (slots.free.empty()) {
    const DeviceGuard guard(device);
    const OutsideCapture outside;
    slots.free.reserve(slots.count += kAtOnce);
    void* memory = nullptr;
    GRT_CUDA(cudaHostAlloc(&memory, kAtOnce * sizeof(int64_t), cudaHostAllocPortable));
    for (size_t i = 0; i < kAtOnce; ++i) slots.free.push_back(static_cast<int64_t*>(memory) + i);
  }
  int64_t* slot = slots.free.back();
  slots.free.pop_back();
  return slot;
}

void GiveBack(void* slot) {
  if (Forked()) return;
  const std::lock_guard lock(slots.mutex);
  slots.free.push_back(static_cast<int64_t*>(slot));
}

}  // namespace

Readback::Readback(const NDArray& number) {
  const int device = number.device().device_id;
  int64_t* slot = TakeSlot(device);
  *slot = -1;
  slot_ = NDArray::Wrap({slot, kCpu, 0, kInt64, nullptr, nullptr, 0}, slot, GiveBack);
  NoteUse(number, Access::kRead);
  NoteUse(device, slot_, Access::kWrite);
  Enqueue(device, [&](cudaStream_t stream) {
    GRT_CUDA(cudaMemcpyAsync(slot, number.raw_data(), sizeof *slot, cudaMemcpyDefault, stream));
  });
  KeepWhileInUse(device, slot_);
}

std::optional<int64_t> Readback::Peek() const {
  if (!slot_) return std::nullopt;
  const int64_t value = __atomic_load_n(static_cast<int64_t*>(slot_.raw_data()), __ATOMIC_RELAXED);
  return value < 0 ? std::nullopt : std::optional(value);
}

}  // namespace graphrt::cuda
