// Mutable state that the whole process shares.
#ifndef GRAPHRT_SRC_RUNTIME_PROCESS_STATE_H_
#define GRAPHRT_SRC_RUNTIME_PROCESS_STATE_H_

#include <pthread.h>

#include <mutex>

namespace graphrt {

// Locks the one instance of State for this object's lifetime. A fork waits for the lock, so a child
// never inherits it held. The state is never destroyed, since deleters may run during exit.
// Take one such lock at a time, and run no foreign code under it.
template <class State>
class Locked {
 public:
  Locked() : lock_(Instance().mutex) { static_cast<void>(kCreatedAtLoad); }
  State* operator->() const { return &Instance().state; }
  State& operator*() const { return Instance().state; }

 private:
  struct Guarded {
    std::mutex mutex;
    State state;
  };

  static Guarded& Instance() {
    static Guarded* const kInstance = [] {
      auto* instance = new Guarded();
      const auto unlock = [] { Instance().mutex.unlock(); };
      pthread_atfork([] { Instance().mutex.lock(); }, unlock, unlock);
      return instance;
    }();
    return *kInstance;
  }

  // A fork during a first use on another thread would leave the child waiting on it for ever.
  static inline const bool kCreatedAtLoad = (Instance(), true);

  std::lock_guard<std::mutex> lock_;
};

}  // namespace graphrt

#endif  // GRAPHRT_SRC_RUNTIME_PROCESS_STATE_H_
