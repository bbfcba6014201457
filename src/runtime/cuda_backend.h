// The interface between the core library and the CUDA one. They are built and shipped together, so
// it is private and may change at will.
#ifndef GRAPHRT_SRC_RUNTIME_CUDA_BACKEND_H_
#define GRAPHRT_SRC_RUNTIME_CUDA_BACKEND_H_

#include <graphrt/runtime/cuda.h>

#include <cstdint>
#include <string_view>

#include "runtime/device_api.h"

namespace graphrt::cuda {

// Takes a pointer to its argument struct. See array/core/launch.h.
using KernelEntry = void (*)(const void* args);

// A stream or an event that graphrt has made, and destroys with this object.
class Handle : public Object {
 public:
  virtual int64_t number() const = 0;
};

struct MemoryStats {
  int64_t in_use;
  int64_t reserved;
  int64_t peak_reserved;
};

class Backend : public DeviceAPI {
 public:
  // Throws if the device does not exist, or in a forked child.
  virtual void CheckDevice(int device) const = 0;
  virtual int DeviceCount() const = 0;

  // By the mangled name of the argument struct. Null if there is none.
  virtual KernelEntry FindKernel(std::string_view name) const = 0;

  virtual void Transfer(const NDArray& to, const NDArray& from, bool blocking) const = 0;
  virtual void HandOver(int device, Stream consumer) const = 0;
  virtual void Synchronize(int device) const = 0;

  // Foreign memory has become ready on the current stream.
  virtual void NoteImport(int device) const = 0;

  // Streams that graphrt cannot see may now use this memory.
  virtual void NoteExport(int device, const void* data) const = 0;

  // Runs a foreign deleter once the work queued so far is done.
  virtual void Retire(int device, void* context, GRTDeleter deleter) const noexcept = 0;

  virtual Ref<Handle> NewStream(int device) const = 0;
  virtual void SynchronizeStream(int device, Stream stream) const = 0;
  virtual Ref<Handle> RecordEvent(int device, Stream stream) const = 0;
  virtual void WaitEvent(int device, Stream stream, const Handle& event) const = 0;
  virtual bool EventDone(const Handle& event, bool block) const = 0;
  virtual double SecondsBetween(const Handle& start, const Handle& end) const = 0;

  // With `reset`, the peak starts again afterwards.
  virtual MemoryStats Stats(int device, bool reset) const = 0;

 protected:
  ~Backend() = default;
};

// The CUDA library's one export. Throws a runtime error if there is no driver or no GPU.
using BackendEntry = const Backend* (*)();
inline constexpr const char* kBackendEntryName = "GRTCudaBackend";

// These three are the core's. The first loads the library, or throws to say why it cannot.
const Backend& BackendFor(int device);
const Backend* BackendIfUsable(int device);
const Backend* BackendIfLoaded() noexcept;

// An array from the allocator that the calling thread has set for its results; null if none.
NDArray AllocateResult(const Shape& shape, DType dtype, Device device);

}  // namespace graphrt::cuda

#endif  // GRAPHRT_SRC_RUNTIME_CUDA_BACKEND_H_
