// The interface between the core library and the CUDA one. They are built and shipped together, so
// it is private and may change at will.
#ifndef GRAPHRT_SRC_RUNTIME_CUDA_BACKEND_H_
#define GRAPHRT_SRC_RUNTIME_CUDA_BACKEND_H_

#include <graphrt/runtime/cuda.h>
#include <graphrt/runtime/packed_func.h>

#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/device_api.h"
#include "runtime/ndarray/layout.h"

namespace graphrt::cuda {

// Takes a pointer to its argument struct. See array/core/launch.h.
using KernelEntry = void (*)(const void* args);

// A stream or an event that graphrt has made, and destroys with this object.
class Handle : public Object {
 public:
  virtual int64_t number() const = 0;
  virtual int device() const = 0;
};

inline constexpr Stream kPerThreadStream = 2;

enum class Access : uint8_t { kRead, kWrite };

// What is known of another library's GPU memory.
class Import : public Object {
 public:
  const char* type_name() const override { return "graphrt.cuda.Import"; }

  // Runs its deleter, as soon as that is safe.
  virtual void Free(void* context, GRTDeleter deleter) const noexcept = 0;

  // Its owner reuses it only in the order of the stream that it was imported on, as a framework's
  // allocator does. So while it is used on no other stream, it may be given back at once.
  mutable std::atomic<bool> borrowed{false};
};

struct MemoryStats {
  int64_t in_use;
  int64_t reserved;
  int64_t peak_reserved;
};

class Backend : public DeviceAPI {
 public:
  // The first throws, to say why, where the second is false.
  virtual void CheckDevice(int device) const = 0;
  virtual bool Serves(int device) const = 0;
  virtual int DeviceCount() const = 0;

  // By the mangled name of the argument struct. Null if there is none.
  virtual KernelEntry FindKernel(std::string_view name) const = 0;

  virtual void Transfer(const NDArray& to, const NDArray& from, bool blocking) const = 0;
  virtual void Synchronize(int device) const = 0;

  // Makes `consumer` wait for the work on one array, or if that is null for all work.
  virtual void HandOver(int device, Stream consumer, const NDArray& array) const = 0;

  // The GPU that holds an address; or pinned memory, if `device` can read it there; or nothing.
  // By default `device` is that of the thread's context.
  virtual std::optional<Device> Locate(const void* data, std::optional<int> device) const = 0;

  // See OperationScope and NoteUse.
  virtual void BeginOperation() const noexcept = 0;
  virtual void EndOperation() const noexcept = 0;
  virtual void NoteUse(const NDArray& array, Access access) const = 0;

  // The thread is done with its current stream, which may now be destroyed.
  virtual void LeaveStream(int device) const noexcept = 0;

  // Throws a runtime error if the current stream is being captured, which "cannot `what`".
  virtual void RefuseCapture(int device, std::string_view what) const = 0;

  // Foreign memory has become ready on the current stream.
  virtual Ref<Import> NoteImport(const NDArray& array) const = 0;

  // Streams that graphrt cannot see may now use this memory.
  virtual void NoteExport(int device, const void* data) const = 0;

  virtual Ref<Handle> NewStream(int device) const = 0;
  virtual void SynchronizeStream(int device, Stream stream) const = 0;
  virtual Ref<Handle> RecordEvent(int device, Stream stream) const = 0;
  virtual void WaitEvent(int device, Stream stream, const Handle& event) const = 0;
  virtual bool EventDone(const Handle& event, bool block) const = 0;
  virtual double SecondsBetween(const Handle& start, const Handle& end) const = 0;

  // See Pool.
  virtual bool SetPoison(bool on) const = 0;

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

// Work that reads or writes an array on a GPU is about to be queued. See cuda/queue.h. Each of the
// two libraries has its own definition.
void NoteUse(const NDArray& array, Access access);

// Makes one operation of the work that a thread queues meanwhile. Another stream that needs its
// results waits for the end of that, and not for whatever the thread queues later.
class OperationScope {
 public:
  OperationScope() noexcept : backend_(BackendIfLoaded()) {
    if (backend_) backend_->BeginOperation();
  }
  OperationScope(const OperationScope&) = delete;
  OperationScope& operator=(const OperationScope&) = delete;
  ~OperationScope() {
    if (backend_) backend_->EndOperation();
  }

 private:
  const Backend* backend_;
};

// Meanwhile the thread works on a framework's stream, and allocator(shape, dtype, device) may give
// its results.
class FrameworkScope {
 public:
  FrameworkScope(int device, Stream stream, std::optional<PackedFunc> allocator);
  FrameworkScope(const FrameworkScope&) = delete;
  FrameworkScope& operator=(const FrameworkScope&) = delete;
  ~FrameworkScope();

 private:
  int device_;
  Stream previous_stream_;
  std::optional<PackedFunc> previous_allocator_;
  OperationScope operation_;
};

}  // namespace graphrt::cuda

#endif  // GRAPHRT_SRC_RUNTIME_CUDA_BACKEND_H_
