// What the runtime needs from a kind of device.
#ifndef GRAPHRT_RUNTIME_DEVICE_API_H_
#define GRAPHRT_RUNTIME_DEVICE_API_H_

#include <graphrt/runtime/dtype.h>

#include <cstdint>

namespace graphrt {

// Memory that deleter(context) frees.
struct Allocation {
  void* data;
  void* context;
  GRTDeleter deleter;
};

// Implemented inside graphrt only; later releases may add methods.
class GRT_API DeviceAPI {
 public:
  // Throws a runtime error that says why, if this build cannot use the device.
  static const DeviceAPI& For(Device device);

  // `bytes` is positive and `alignment` a power of two. Throws a memory error.
  virtual Allocation Allocate(Device device, uint64_t bytes, uint64_t alignment) const = 0;

  // Copies between tensors of one shape and dtype, with any strides, that do not overlap.
  virtual void Copy(const DLTensor& to, const DLTensor& from) const = 0;

  // Returns to the system the freed memory that is kept for reuse.
  virtual void EmptyCache() const = 0;

 protected:
  ~DeviceAPI() = default;
};

}  // namespace graphrt

#endif  // GRAPHRT_RUNTIME_DEVICE_API_H_
