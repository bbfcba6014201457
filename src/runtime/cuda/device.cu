#include <unistd.h>

#include <deque>
#include <mutex>
#include <vector>

#include "runtime/cuda/device.h"

namespace graphrt::cuda {
namespace {

struct Retired {
  cudaEvent_t after;
  void* context;
  GRTDeleter deleter;
};

struct Sequence {
  std::mutex mutex;
  cudaEvent_t tail = nullptr;      // Null until the device is first used.
  cudaStream_t watcher = nullptr;  // Only ever waits for the tail, so that events can copy it.
  std::deque<Retired> retired;     // Oldest first.
};

// Never destroyed, since deleters may run during exit.
Sequence* sequences = nullptr;
int device_count = 0;
const pid_t kLoadedIn = getpid();

// An event that is done when the sequence so far is. The lock is held and the device is current.
cudaEvent_t CopyTail(const Sequence& sequence) {
  cudaEvent_t event = nullptr;
  GRT_CUDA(cudaStreamWaitEvent(sequence.watcher, sequence.tail, 0));
  GRT_CUDA(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  const cudaError_t status = cudaEventRecord(event, sequence.watcher);
  if (status != cudaSuccess) Ignore(cudaEventDestroy(event));
  Check(status, "cudaEventRecord");
  return event;
}

// False only while work is pending. After a fault nothing runs, so memory is then safe to free.
bool IsDone(cudaEvent_t event) noexcept {
  const cudaError_t status = cudaEventQuery(event);
  Ignore(status);
  return status != cudaErrorNotReady;
}

}  // namespace

void Check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  Ignore(status);
  Fail(status == cudaErrorMemoryAllocation ? ErrorKind::kMemory : ErrorKind::kRuntime,
       "CUDA error in ", call, ": ", cudaGetErrorString(status));
}

bool Forked() noexcept { return getpid() != kLoadedIn; }

DeviceGuard::DeviceGuard(int device) {
  GRT_CUDA(cudaGetDevice(&previous_));
  changed_ = previous_ != device;
  if (changed_) GRT_CUDA(cudaSetDevice(device));
}

DeviceGuard::~DeviceGuard() {
  if (changed_) Ignore(cudaSetDevice(previous_));
}

int Initialise() {
  int driver = 0;
  GRT_CUDA(cudaDriverGetVersion(&driver));
  if (driver == 0) Fail(ErrorKind::kRuntime, "no NVIDIA driver is installed");
  const cudaError_t status = cudaGetDeviceCount(&device_count);
  Ignore(status);
  if (status == cudaErrorInsufficientDriver) {
    Fail(ErrorKind::kRuntime, "the NVIDIA driver supports CUDA ", driver / 1000, ".",
         driver % 1000 / 10, ", but graphrt was built with CUDA ", CUDART_VERSION / 1000);
  }
  if (status == cudaErrorNoDevice || (status == cudaSuccess && device_count == 0)) {
    Fail(ErrorKind::kRuntime, "the NVIDIA driver finds no GPU");
  }
  if (status == cudaErrorInitializationError) {
    Fail(ErrorKind::kRuntime,
         "CUDA cannot start; if this process was forked from one that had used it, start it with "
         "'spawn'");
  }
  Check(status, "cudaGetDeviceCount");
  sequences = new Sequence[device_count];
  return device_count;
}

void Enqueue(int device, const std::function<void(cudaStream_t)>& queue) {
  Sequence& sequence = sequences[device];
  cudaStream_t stream = ToCuda(CurrentStream(device));
  const DeviceGuard guard(device);
  const std::lock_guard lock(sequence.mutex);
  if (!sequence.watcher)
    GRT_CUDA(cudaStreamCreateWithFlags(&sequence.watcher, cudaStreamNonBlocking));
  if (!sequence.tail) GRT_CUDA(cudaEventCreateWithFlags(&sequence.tail, cudaEventDisableTiming));
  // Even on the same stream: a handle may have been destroyed and its number given to a new one.
  GRT_CUDA(cudaStreamWaitEvent(stream, sequence.tail, 0));
  try {
    queue(stream);
  } catch (...) {
    Ignore(cudaEventRecord(sequence.tail, stream));  // Part of the work may be queued.
    throw;
  }
  GRT_CUDA(cudaEventRecord(sequence.tail, stream));
}

void OrderAfterTail(int device, Stream consumer) {
  Sequence& sequence = sequences[device];
  const DeviceGuard guard(device);
  const std::lock_guard lock(sequence.mutex);
  if (sequence.tail) GRT_CUDA(cudaStreamWaitEvent(ToCuda(consumer), sequence.tail, 0));
}

void Drain(int device) {
  Sequence& sequence = sequences[device];
  {
    const DeviceGuard guard(device);
    std::unique_lock lock(sequence.mutex);
    if (!sequence.tail) return;
    cudaEvent_t event = CopyTail(sequence);
    lock.unlock();
    const cudaError_t status = cudaEventSynchronize(event);
    Ignore(cudaEventDestroy(event));
    Check(status, "cudaEventSynchronize");
  }
  Reap(device);
}

void Retire(int device, void* context, GRTDeleter deleter) noexcept {
  bool deferred = false;
  if (!Forked() && device < device_count) {
    Sequence& sequence = sequences[device];
    try {
      const DeviceGuard guard(device);
      const std::lock_guard lock(sequence.mutex);
      deferred = sequence.tail && !IsDone(sequence.tail);
      if (deferred) sequence.retired.push_back({CopyTail(sequence), context, deleter});
    } catch (...) {
      // With no room to remember it, the memory is waited for instead.
      if (deferred) Ignore(cudaEventSynchronize(sequence.tail));
      deferred = false;
    }
    Reap(device);
  }
  if (!deferred) deleter(context);
}

void Reap(int device) noexcept {
  Sequence& sequence = sequences[device];
  while (true) {
    std::unique_lock lock(sequence.mutex);
    if (sequence.retired.empty() || !IsDone(sequence.retired.front().after)) return;
    const Retired oldest = sequence.retired.front();
    sequence.retired.pop_front();
    lock.unlock();
    Ignore(cudaEventDestroy(oldest.after));
    oldest.deleter(oldest.context);
  }
}

}  // namespace graphrt::cuda
