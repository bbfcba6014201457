// A value that is built on first use.
#ifndef GRAPHRT_SRC_RUNTIME_LAZY_H_
#define GRAPHRT_SRC_RUNTIME_LAZY_H_

#include <graphrt/runtime/parallel.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <thread>

namespace graphrt {

// Safe under threads: one builds and the others wait. It holds no lock meanwhile, because a build
// polls for interrupts, whose handlers may ask for the same value, and because a forked child must
// not wait for a thread that it does not have. A build that throws is tried again by the next use.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete value_.load(); }

  // Null until built.
  const T* Peek() const { return value_.load(std::memory_order_acquire); }

  template <class Build>
  const T& Get(const Build& build) const {
    if (const T* value = Peek()) return *value;
    // glibc 2.28, which the wheels support, has no gettid.
    const auto me = static_cast<uint64_t>(int64_t{getpid()} << 32 | syscall(SYS_gettid));
    while (true) {
      uint64_t other = builder_.load();
      if (const T* value = Peek()) return *value;
      const bool must_wait = other != me && other >> 32 == me >> 32;
      if (!must_wait && builder_.compare_exchange_strong(other, me)) break;
      std::this_thread::sleep_for(std::chrono::microseconds(100));
      CheckInterrupt();
    }
    try {
      std::unique_ptr<const T> built(new T(build()));
      const T* none = nullptr;
      if (value_.compare_exchange_strong(none, built.get())) static_cast<void>(built.release());
    } catch (...) {
      builder_ = 0;
      throw;
    }
    return *Peek();
  }

 private:
  mutable std::atomic<const T*> value_{nullptr};
  mutable std::atomic<uint64_t> builder_{0};  // Process and thread id, or 0.
};

}  // namespace graphrt

#endif  // GRAPHRT_SRC_RUNTIME_LAZY_H_
