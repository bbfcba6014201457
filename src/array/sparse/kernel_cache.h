// Room for what kernels work out from some immutable data, which does not know what that is.
#ifndef GRAPHRT_SRC_ARRAY_SPARSE_KERNEL_CACHE_H_
#define GRAPHRT_SRC_ARRAY_SPARSE_KERNEL_CACHE_H_

#include <atomic>
#include <memory>

namespace graphrt {

// Safe under threads.
class KernelCache {
 public:
  struct Entry {
    virtual ~Entry() = default;
  };

  KernelCache() = default;
  KernelCache(const KernelCache&) = delete;
  KernelCache& operator=(const KernelCache&) = delete;
  ~KernelCache() { delete entry_.load(); }

  // Made on first use. The data is on one device, whose kernels always ask for the same T.
  template <class T>
  T& Get() {
    Entry* entry = entry_.load(std::memory_order_acquire);
    if (!entry) {
      auto made = std::make_unique<T>();
      if (entry_.compare_exchange_strong(entry, made.get())) entry = made.release();
    }
    return static_cast<T&>(*entry);
  }

 private:
  std::atomic<Entry*> entry_{nullptr};
};

}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_SPARSE_KERNEL_CACHE_H_
