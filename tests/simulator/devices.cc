// Devices, contexts, errors and counts. GRAPHRT_SIMULATE may be no-driver, old-driver or no-gpu, or
// the two GPUs' architectures, such as sm_70,sm_86.
#include <cstdlib>
#include <map>
#include <string_view>

#include "simulator.h"

namespace simulator {
namespace {

// Never destroyed, since deleters may call in during exit.
struct State {
  std::recursive_mutex mutex;
  std::string fault;
  std::map<std::string, int64_t, std::less<>> counts;
};
State& state = *new State();

// A context is its device's number plus one, and 0 is none.
thread_local uintptr_t context = 0;

std::string_view Setting() {
  const char* setting = std::getenv("GRAPHRT_SIMULATE");
  return setting ? setting : "";
}

bool Simulating(std::string_view what) { return Setting() == what; }

int GetContext(void** current) {
  *current = reinterpret_cast<void*>(context);
  return 0;
}

int SetContext(void* current) {
  context = reinterpret_cast<uintptr_t>(current);
  return 0;
}

}  // namespace

std::unique_lock<std::recursive_mutex> Lock() { return std::unique_lock(state.mutex); }

int CurrentDevice() {
  if (context == 0) cudaSetDevice(0);
  return static_cast<int>(context) - 1;
}

void Count(const char* what) { ++state.counts[what]; }

void Fault(const std::string& what) {
  if (state.fault.empty()) state.fault = "simulated fault: " + what;
}

const std::string& FirstFault() { return state.fault; }

}  // namespace simulator

using namespace simulator;  // NOLINT(google-build-using-namespace): CUDA's names are global.

// NOLINTBEGIN(readability-identifier-naming)
int64_t SimulatorCount(const char* what) {
  const auto lock = Lock();
  return state.counts[what];
}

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

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  const size_t at = device == 0 ? Setting().find("sm_") : Setting().rfind("sm_");
  const int64_t number =
      at == std::string_view::npos ? 90 : std::stoi(std::string(Setting().substr(at + 3)));
  *value =
      static_cast<int>(attribute == cudaDevAttrComputeCapabilityMajor ? number / 10 : number % 10);
  return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function,
                                             unsigned /*version*/, uint64_t /*flags*/,
                                             void* /*status*/) {
  if (name == std::string_view("cuCtxGetCurrent")) *function = reinterpret_cast<void*>(GetContext);
  if (name == std::string_view("cuCtxSetCurrent")) *function = reinterpret_cast<void*>(SetContext);
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = context == 0 ? 0 : CurrentDevice();
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= kDevices) return cudaErrorInvalidValue;
  const auto lock = Lock();
  context = device + 1;
  state.counts["contexts"] |= 1 << device;
  return cudaSuccess;
}

cudaError_t cudaGetLastError() { return cudaSuccess; }

const char* cudaGetErrorString(cudaError_t status) {
  if (status == cudaErrorLaunchFailure) return state.fault.c_str();
  if (status == cudaErrorInvalidResourceHandle) return "invalid resource handle";
  if (status >= cudaErrorStreamCaptureUnsupported)
    return "not permitted while a stream is capturing";
  return status == cudaErrorMemoryAllocation ? "out of memory" : "invalid argument";
}
// NOLINTEND(readability-identifier-naming)
