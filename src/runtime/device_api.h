// What the runtime needs from a kind of device.
#ifndef GRAPHRT_SRC_RUNTIME_DEVICE_API_H_
#define GRAPHRT_SRC_RUNTIME_DEVICE_API_H_

#include <graphrt/runtime/ndarray.h>

#include <cstdint>

namespace graphrt {

// Memory that deleter(context) frees.
struct Allocation {
  void* data;
  void* context;
  GRTDeleter deleter;
};

class DeviceAPI {
 public:
  // Throws a runtime error that says why, if the device cannot be used.
  static const DeviceAPI& For(Device device);

  // `bytes` is positive and `alignment` a power of two. Throws a memory error.
  virtual Allocation Allocate(Device device, uint64_t bytes, uint64_t alignment) const = 0;

  // Between arrays of one shape and dtype on one device, with any strides, that do not overlap.
  virtual void Copy(const NDArray& to, const NDArray& from) const = 0;

  // Returns to the system the freed memory that is kept for reuse.
  virtual void EmptyCache() const = 0;

 protected:
  ~DeviceAPI() = default;
};

// Copies the bytes of one contiguous array into another, on a different device. Unless `blocking`,
// the copy may only be queued, and the arrays are kept alive for it.
void Transfer(const NDArray& to, const NDArray& from, bool blocking);

}  // namespace graphrt

#endif  // GRAPHRT_SRC_RUNTIME_DEVICE_API_H_
