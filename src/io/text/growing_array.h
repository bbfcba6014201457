// An array whose length is not known beforehand.
#ifndef GRAPHRT_SRC_IO_TEXT_GROWING_ARRAY_H_
#define GRAPHRT_SRC_IO_TEXT_GROWING_ARRAY_H_

#include <graphrt/runtime/ndarray.h>

#include <cstdint>
#include <memory>

namespace graphrt::io {

// It grows by moving pages, not bytes, and spare pages are never touched: so the peak memory is
// that of the result.
class GrowingArray {
 public:
  explicit GrowingArray(DType dtype);

  int64_t size() const { return size_; }
  DType dtype() const { return dtype_; }

  template <class T>
  T* data() const {
    return static_cast<T*>(pages_->data);
  }

  // New elements are uninitialised, and pointers die. Throws a memory error.
  void Grow(int64_t more);

  NDArray Finish() &&;

 private:
  struct Pages {
    Pages() = default;
    Pages(const Pages&) = delete;
    Pages& operator=(const Pages&) = delete;
    ~Pages();

    void* data = nullptr;
    uint64_t bytes = 0;
  };

  DType dtype_;
  int64_t size_ = 0;
  std::unique_ptr<Pages> pages_;
};

}  // namespace graphrt::io

#endif  // GRAPHRT_SRC_IO_TEXT_GROWING_ARRAY_H_
