// Devices, streams and events. No stream waits for the default one, which is the strictest case.
// GRAPHRT_SIMULATE may be no-driver, old-driver or no-gpu.
#include <chrono>
#include <cstdlib>
#include <deque>
#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "simulator.h"

struct SimulatedStream {
  int device = 0;
  bool destroyed = false;
  int64_t submitted = 0;
  int64_t done = 0;
  std::deque<std::function<void()>> queue;
};

// A place in a stream. One that was never recorded has always passed.
struct SimulatedEvent {
  int device = 0;
  SimulatedStream* stream = nullptr;
  int64_t position = 0;
  std::shared_ptr<std::chrono::steady_clock::time_point> time;
};

namespace simulator {
namespace {

// Never destroyed, since deleters may call in during exit.
struct State {
  std::recursive_mutex mutex;
  std::map<SimulatedStream*, std::unique_ptr<SimulatedStream>> streams;
  std::map<int, SimulatedStream*> defaults;
  std::string fault;
  int64_t waits = 0;
};
State& state = *new State();
thread_local int current_device = 0;
thread_local SimulatedStream* per_thread[kDevices] = {};

bool Simulating(std::string_view what) {
  const char* setting = std::getenv("GRAPHRT_SIMULATE");
  return setting && setting == what;
}

SimulatedStream* NewStream() {
  auto stream = std::make_unique<SimulatedStream>();
  stream->device = current_device;
  SimulatedStream* handle = stream.get();
  state.streams[handle] = std::move(stream);
  return handle;
}

// Null for a handle that is no live stream of the current device.
SimulatedStream* Resolve(cudaStream_t handle) {
  if (const auto number = reinterpret_cast<uintptr_t>(handle); number <= 2) {
    SimulatedStream*& stream =
        number == 2 ? per_thread[current_device] : state.defaults[current_device];
    return stream ? stream : stream = NewStream();
  }
  return state.streams.contains(handle) && !handle->destroyed && handle->device == current_device
             ? handle
             : nullptr;
}

void RunUntil(SimulatedStream* stream, int64_t position) {
  while (stream && stream->done < position) {
    const std::function<void()> work = std::move(stream->queue.front());
    stream->queue.pop_front();
    work();
    ++stream->done;
  }
}

cudaError_t Wait(const std::function<void()>& run) {
  ++state.waits;
  OpenMemory();
  run();
  CloseMemory();
  return state.fault.empty() ? cudaSuccess : cudaErrorLaunchFailure;
}

}  // namespace

std::unique_lock<std::recursive_mutex> Lock() { return std::unique_lock(state.mutex); }

int CurrentDevice() { return current_device; }

void Fault(const std::string& what) {
  if (state.fault.empty()) state.fault = "simulated fault: " + what;
}

cudaError_t Submit(cudaStream_t stream, std::function<void()> work) {
  const auto lock = Lock();
  SimulatedStream* queue = Resolve(stream);
  if (!queue) return cudaErrorInvalidResourceHandle;
  queue->queue.push_back(std::move(work));
  ++queue->submitted;
  return cudaSuccess;
}

}  // namespace simulator

using namespace simulator;  // NOLINT(google-build-using-namespace): CUDA's names are global.

// NOLINTBEGIN(readability-identifier-naming)
int64_t SimulatorWaits() { return state.waits; }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = Simulating("old-driver") ? 11040 : CUDART_VERSION;
  if (Simulating("no-driver")) *version = 0;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (Simulating("no-driver") || Simulating("old-driver")) return cudaErrorInsufficientDriver;
  if (Simulating("no-gpu")) return cudaErrorNoDevice;
  *count = kDevices;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= kDevices) return cudaErrorInvalidValue;
  current_device = device;
  return cudaSuccess;
}

cudaError_t cudaGetLastError() { return cudaSuccess; }

const char* cudaGetErrorString(cudaError_t status) {
  if (status == cudaErrorLaunchFailure) return state.fault.c_str();
  if (status == cudaErrorInvalidResourceHandle) return "invalid resource handle";
  return status == cudaErrorMemoryAllocation ? "out of memory" : "invalid argument";
}

cudaError_t cudaDeviceSynchronize() {
  const auto lock = Lock();
  return Wait([] {
    for (const auto& [handle, stream] : state.streams) {
      if (stream->device == current_device) RunUntil(handle, stream->submitted);
    }
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  const auto lock = Lock();
  *stream = NewStream();
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const auto lock = Lock();
  stream->destroyed = true;  // Its work still runs.
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const auto lock = Lock();
  SimulatedStream* queue = Resolve(stream);
  return queue ? Wait([&] { RunUntil(queue, queue->submitted); }) : cudaErrorInvalidResourceHandle;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  const auto lock = Lock();
  return Submit(stream, [awaited = event->stream, position = event->position] {
    RunUntil(awaited, position);
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new SimulatedEvent{current_device};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const auto lock = Lock();
  SimulatedStream* queue = Resolve(stream);
  if (!queue || queue->device != event->device) return cudaErrorInvalidResourceHandle;
  const auto time = std::make_shared<std::chrono::steady_clock::time_point>();
  *event = {event->device, queue, queue->submitted + 1, time};
  return Submit(stream, [time] { *time = std::chrono::steady_clock::now(); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  const auto lock = Lock();
  if (!event->stream || event->stream->done >= event->position) return cudaSuccess;
  return cudaErrorNotReady;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const auto lock = Lock();
  return Wait([&] { RunUntil(event->stream, event->position); });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  if (cudaEventQuery(start) != cudaSuccess || cudaEventQuery(end) != cudaSuccess)
    return cudaErrorNotReady;
  *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  return cudaSuccess;
}
// NOLINTEND(readability-identifier-naming)
