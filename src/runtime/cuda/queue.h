// How work reaches a GPU, and in what order.
//
// Work goes on the calling thread's current stream. Taking an array's pointer with Data() notes a
// read of its memory; allocating it, or checking that it is writable, notes a write. If another
// stream has pending work that conflicts, the current one waits for that work alone. So arrays move
// freely between streams, and streams that share nothing, or only read, never wait for each other.
//
// While a stream is captured in a CUDA graph nothing is ordered, since nothing runs yet. The graph
// holds the arrays instead.
#ifndef GRAPHRT_SRC_RUNTIME_CUDA_QUEUE_H_
#define GRAPHRT_SRC_RUNTIME_CUDA_QUEUE_H_

#include <functional>

#include "runtime/cuda/timeline.h"

namespace graphrt::cuda {

// Lets `queue` add work to the current stream. It runs under no lock, with the device current.
void Enqueue(int device, const std::function<void(cudaStream_t)>& queue);

// NoteUse, for an array that may be in host memory, and for memory that is not yet an array.
void NoteUse(int device, const NDArray& array, Access access);
void NoteWrite(int device, ByteRange range);

// The current stream's. Null while it is being captured.
const Timeline* CurrentTimeline(int device);

// These block the host, until graphrt's work so far is done: on the current stream; on the device;
// and on one array.
void AwaitOwnWork(int device);
void Drain(int device);
void AwaitUsers(const NDArray& array);

// See Backend.
void BeginOperation() noexcept;
void EndOperation() noexcept;
void LeaveStream(int device) noexcept;
void RefuseCapture(int device, std::string_view what);
void HandOver(int device, Stream consumer, const NDArray& array);
Ref<Import> NoteImport(const NDArray& array);

}  // namespace graphrt::cuda

#endif  // GRAPHRT_SRC_RUNTIME_CUDA_QUEUE_H_
