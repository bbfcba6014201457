// Streams and events. No stream waits for the default one, which is the strictest case.
#include <chrono>
#include <condition_variable>
#include <map>

#include "simulator.h"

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
  std::map<SimulatedStream*, std::unique_ptr<SimulatedStream>> streams;
  std::map<int, SimulatedStream*> defaults;
  int64_t launches_run = 0;
  bool gate_is_closed = false;
  std::condition_variable_any gate_opened;
};
State& state = *new State();
thread_local SimulatedStream* per_thread[kDevices] = {};

struct AtClosedGate : std::exception {};

SimulatedStream* NewStream() {
  auto stream = std::make_unique<SimulatedStream>();
  stream->device = CurrentDevice();
  stream->id = state.streams.size();
  SimulatedStream* handle = stream.get();
  state.streams[handle] = std::move(stream);
  return handle;
}

void RunUntil(SimulatedStream* stream, int64_t position) {
  while (stream && stream->done < position) {
    stream->queue.front()();
    stream->queue.pop_front();
    ++stream->done;
  }
}

// The caller holds `lock` once.
cudaError_t Wait(std::unique_lock<std::recursive_mutex>& lock, const std::function<void()>& run) {
  constexpr std::chrono::seconds kPatience{20};
  if (BreaksCapture()) return cudaErrorStreamCaptureUnsupported;
  const int64_t done_before = state.launches_run;
  for (bool over = false; !over;) {
    OpenMemory();
    try {
      run();
      over = true;
    } catch (const AtClosedGate&) {  // NOLINT(bugprone-empty-catch): it is tried again.
    }
    CloseMemory();
    if (over || state.gate_opened.wait_for(lock, kPatience, [] { return !state.gate_is_closed; }))
      continue;
    Fault("the host waited for work behind a closed gate");
    state.gate_is_closed = false;
  }
  if (state.launches_run != done_before) Count("waits");
  return FirstFault().empty() ? cudaSuccess : cudaErrorLaunchFailure;
}

// graphrt has no reason to order or time anything within a capture.
cudaError_t Append(cudaStream_t handle, std::function<void()> work) {
  SimulatedStream* stream = Resolve(handle);
  if (!stream) return cudaErrorInvalidResourceHandle;
  if (stream->capture) {
    stream->capture->invalid = true;
    return cudaErrorStreamCaptureUnsupported;
  }
  stream->queue.push_back(std::move(work));
  ++stream->submitted;
  return cudaSuccess;
}

}  // namespace

SimulatedStream* Resolve(cudaStream_t handle) {
  const int device = CurrentDevice();
  if (const auto number = reinterpret_cast<uintptr_t>(handle); number <= 2) {
    SimulatedStream*& stream = number == 2 ? per_thread[device] : state.defaults[device];
    return stream ? stream : stream = NewStream();
  }
  return state.streams.contains(handle) && !handle->destroyed && handle->device == device ? handle
                                                                                          : nullptr;
}

cudaError_t Submit(cudaStream_t stream, std::function<void()> work) {
  const auto lock = Lock();
  Count("launches");
  const SimulatedStream* resolved = Resolve(stream);
  if (!resolved || !resolved->capture) {
    return Append(stream, [launch = std::move(work)] {
      launch();
      ++state.launches_run;
    });
  }
  resolved->capture->work.push_back(std::move(work));
  return resolved->capture->invalid ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
}

}  // namespace simulator

using namespace simulator;  // NOLINT(google-build-using-namespace): CUDA's names are global.

// NOLINTBEGIN(readability-identifier-naming)
void SimulatorCloseGate(cudaStream_t stream) {
  const auto lock = Lock();
  state.gate_is_closed = true;
  Append(stream, [] {
    if (state.gate_is_closed) throw AtClosedGate();
  });
}

void SimulatorOpenGate() {
  const auto lock = Lock();
  state.gate_is_closed = false;
  state.gate_opened.notify_all();
}

cudaError_t cudaDeviceSynchronize() {
  auto lock = Lock();
  return Wait(lock, [] {
    for (const auto& [handle, stream] : state.streams) {
      if (stream->device == CurrentDevice()) RunUntil(handle, stream->submitted);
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

cudaError_t cudaStreamGetId(cudaStream_t stream,
                            unsigned long long* id) {  // NOLINT(google-runtime-int)
  const auto lock = Lock();
  const SimulatedStream* resolved = Resolve(stream);
  if (!resolved) return cudaErrorInvalidResourceHandle;
  *id = resolved->id;
  return resolved->capture ? cudaErrorStreamCaptureUnsupported : cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  auto lock = Lock();
  SimulatedStream* queue = Resolve(stream);
  if (!queue) return cudaErrorInvalidResourceHandle;
  return Wait(lock, [&] { RunUntil(queue, queue->submitted); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  const auto lock = Lock();
  Count("events");
  return Append(stream, [awaited = event->stream, position = event->position] {
    RunUntil(awaited, position);
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  const auto lock = Lock();
  *event = new SimulatedEvent{CurrentDevice()};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  const auto lock = Lock();
  CurrentDevice();
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const auto lock = Lock();
  Count("events");
  SimulatedStream* queue = Resolve(stream);
  if (!queue || queue->device != event->device) return cudaErrorInvalidResourceHandle;
  const auto time = std::make_shared<std::chrono::steady_clock::time_point>();
  *event = {event->device, queue, queue->submitted + 1, time};
  return Append(stream, [time] { *time = std::chrono::steady_clock::now(); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  const auto lock = Lock();
  Count("events");
  CurrentDevice();
  if (BreaksCapture()) return cudaErrorStreamCaptureUnsupported;
  if (!event->stream || event->stream->done >= event->position) return cudaSuccess;
  return cudaErrorNotReady;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  auto lock = Lock();
  CurrentDevice();
  return Wait(lock,
              [stream = event->stream, position = event->position] { RunUntil(stream, position); });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  if (cudaEventQuery(start) != cudaSuccess || cudaEventQuery(end) != cudaSuccess)
    return cudaErrorNotReady;
  *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  return cudaSuccess;
}
// NOLINTEND(readability-identifier-naming)
