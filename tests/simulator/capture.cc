// Capturing a stream into a graph, always in the global mode, which is PyTorch's and the strictest.
#include <set>

#include "simulator.h"

struct SimulatedUserObject {
  std::shared_ptr<void> owner;
};

namespace simulator {
namespace {

auto& open_captures = *new std::set<SimulatedGraph*>();
uint64_t captures_begun = 0;
thread_local cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeGlobal;

}  // namespace

bool BreaksCapture() {
  if (thread_mode == cudaStreamCaptureModeRelaxed) return false;
  for (SimulatedGraph* graph : open_captures) graph->invalid = true;
  return !open_captures.empty();
}

}  // namespace simulator

using namespace simulator;  // NOLINT(google-build-using-namespace): CUDA's names are global.

// NOLINTBEGIN(readability-identifier-naming)
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, thread_mode);
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  const auto lock = Lock();
  open_captures.insert(Resolve(stream)->capture = new SimulatedGraph{++captures_begun});
  return cudaSuccess;
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id,  // NOLINT(google-runtime-int)
                                     cudaGraph_t* graph) {
  const auto lock = Lock();
  const SimulatedStream* resolved = Resolve(stream);
  if (!resolved) return cudaErrorInvalidResourceHandle;
  *graph = resolved->capture;
  *status = cudaStreamCaptureStatusNone;
  if (!*graph) return cudaSuccess;
  *status = (*graph)->invalid ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
  *id = (*graph)->id;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const auto lock = Lock();
  open_captures.erase(*graph = std::exchange(Resolve(stream)->capture, nullptr));
  return (*graph)->invalid ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
}

// The copy keeps the graph's objects until it has run.
cudaError_t cudaGraphLaunch(cudaGraph_t graph, cudaStream_t stream) {
  return Submit(stream, [copy = *graph] {
    for (const std::function<void()>& work : copy.work) work();
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t* object, void* context, void (*destroy)(void*),
                                 unsigned /*count*/, unsigned /*flags*/) {
  *object = new SimulatedUserObject{{context, destroy}};
  return cudaSuccess;
}

cudaError_t cudaUserObjectRelease(cudaUserObject_t object, unsigned /*count*/) {
  delete object;
  return cudaSuccess;
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count,
                                      unsigned /*flags*/) {
  const auto lock = Lock();
  graph->objects.push_back(object->owner);
  return cudaUserObjectRelease(object, count);
}
// NOLINTEND(readability-identifier-naming)
