// A number that the host learns from the device without waiting for it.
#ifndef GRAPHRT_SRC_RUNTIME_CUDA_READBACK_H_
#define GRAPHRT_SRC_RUNTIME_CUDA_READBACK_H_

#include <optional>

#include "runtime/cuda/device.h"

namespace graphrt::cuda {

class Readback {
 public:
  Readback() = default;

  // Queues a copy of a device array's one int64, which is not negative.
  explicit Readback(const NDArray& number);

  // Nothing until the copy has run. It makes no call to CUDA.
  std::optional<int64_t> Peek() const;

 private:
  NDArray slot_;
};

}  // namespace graphrt::cuda

#endif  // GRAPHRT_SRC_RUNTIME_CUDA_READBACK_H_
