// What the simulator's parts share.
#ifndef GRAPHRT_TESTS_SIMULATOR_SIMULATOR_H_
#define GRAPHRT_TESTS_SIMULATOR_SIMULATOR_H_

#include <cuda_runtime.h>

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

struct SimulatedGraph {
  uint64_t id = 0;
  bool invalid = false;
  std::vector<std::function<void()>> work;
  std::vector<std::shared_ptr<void>> objects;
};

struct SimulatedStream {
  int device = 0;
  uint64_t id = 0;
  bool destroyed = false;
  int64_t submitted = 0;
  int64_t done = 0;
  std::deque<std::function<void()>> queue;
  SimulatedGraph* capture = nullptr;
};

namespace simulator {

inline constexpr int kDevices = 2;

// Every entry point holds it.
std::unique_lock<std::recursive_mutex> Lock();

// It starts a context there, as most of CUDA's calls do.
int CurrentDevice();

// See SimulatorCount.
void Count(const char* what);

// As on a GPU, a fault is sticky: every later wait reports it.
void Fault(const std::string& what);
const std::string& FirstFault();

// Null for a handle that is no live stream of the current device.
SimulatedStream* Resolve(cudaStream_t handle);

// For a call that no capture allows, unless the thread's mode is relaxed. If it gives true, it has
// spoiled the captures, and the call fails.
bool BreaksCapture();

// Device memory can be touched only between these two. Closing checks the guard bytes.
void OpenMemory();
void CloseMemory();

}  // namespace simulator

#endif  // GRAPHRT_TESTS_SIMULATOR_SIMULATOR_H_
