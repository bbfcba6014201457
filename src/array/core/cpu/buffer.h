// Memory for CPU kernels.
#ifndef GRAPHRT_SRC_ARRAY_CORE_CPU_BUFFER_H_
#define GRAPHRT_SRC_ARRAY_CORE_CPU_BUFFER_H_

#include <graphrt/runtime/ndarray.h>

#include <cstdint>
#include <memory>

#include "array/core/checks.h"
#include "runtime/cpu/allocator.h"

namespace graphrt::cpu {

// Uninitialised scratch, aligned to a cache line.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(int64_t rows, int64_t width = 1) {
    uint64_t bytes = 0;
    if (__builtin_mul_overflow(rows, width, &bytes) ||
        __builtin_mul_overflow(bytes, sizeof(T), &bytes)) {
      Fail(ErrorKind::kMemory, "cannot allocate ", rows, " rows of ", width, " elements");
    }
    if (bytes == 0) return;
    const Allocation memory = Allocate(bytes, 64);
    owner_ = {memory.context, memory.deleter};
    data_ = static_cast<T*>(memory.data);
  }

  T* data() const { return data_; }
  T& operator[](int64_t i) const { return data_[i]; }

 private:
  std::unique_ptr<void, GRTDeleter> owner_{nullptr, nullptr};
  T* data_ = nullptr;
};

}  // namespace graphrt::cpu

#endif  // GRAPHRT_SRC_ARRAY_CORE_CPU_BUFFER_H_
