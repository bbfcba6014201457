// What the simulator's parts share.
#ifndef GRAPHRT_TESTS_SIMULATOR_SIMULATOR_H_
#define GRAPHRT_TESTS_SIMULATOR_SIMULATOR_H_

#include <cuda_runtime.h>

#include <mutex>
#include <string>

namespace simulator {

inline constexpr int kDevices = 2;

// Every entry point holds it.
std::unique_lock<std::recursive_mutex> Lock();
int CurrentDevice();

// As on a GPU, a fault is sticky: every later wait reports it.
void Fault(const std::string& what);

// Device memory can be touched only between these two. Closing checks the guard bytes.
void OpenMemory();
void CloseMemory();

}  // namespace simulator

#endif  // GRAPHRT_TESTS_SIMULATOR_SIMULATOR_H_
