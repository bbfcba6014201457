// Streams. CUDA support is a second library, loaded on first use; if it cannot be used, whatever
// needs it throws a runtime error that says why.
//
// An operation on a CUDA array is queued on the calling thread's current stream for that device. It
// waits for earlier work of graphrt's on another stream only if one writes memory that the other
// uses. So arrays and graphs may move between streams freely, and only other libraries' work needs
// ordering. For this purpose, a thread's C++ calls count as one operation until its next
// SetCurrentStream or Synchronize.
#ifndef GRAPHRT_RUNTIME_CUDA_H_
#define GRAPHRT_RUNTIME_CUDA_H_

#include <graphrt/runtime/c_api.h>

#include <cstdint>

namespace graphrt::cuda {

// As in DLPack: 1 is the legacy default stream, 2 the per-thread one, and any greater number a
// cudaStream_t. Anything else is a value error.
using Stream = int64_t;
inline constexpr Stream kDefaultStream = 1;

// 0 if CUDA cannot be used.
GRT_API int DeviceCount();

// A thread starts with the default stream. One that is set must live until another is.
GRT_API Stream CurrentStream(int device);
GRT_API void SetCurrentStream(int device, Stream stream);

// Makes `consumer` wait for graphrt's work so far. Call it after ToDLPack, before the consumer
// reads. In the other direction, a producer must make the current stream wait before FromDLPack.
GRT_API void HandOver(int device, Stream consumer);

// Blocks until graphrt's work on the device is done.
GRT_API void Synchronize(int device);

}  // namespace graphrt::cuda

#endif  // GRAPHRT_RUNTIME_CUDA_H_
