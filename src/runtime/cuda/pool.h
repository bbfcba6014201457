// One device's memory.
#ifndef GRAPHRT_SRC_RUNTIME_CUDA_POOL_H_
#define GRAPHRT_SRC_RUNTIME_CUDA_POOL_H_

#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

#include "runtime/cuda/timeline.h"

namespace graphrt::cuda {

// Blocks come from cudaMalloc and are kept when freed. A block is given out again at once on the
// stream that last used it, and on others when that work is done. One that was exported is not:
// some other library's stream may still be reading it. It is set aside until the whole device has
// been synchronised, which is put off until a good share of memory is waiting.
class Pool {
 public:
  explicit Pool(int device) : device_(device) {}

  Allocation Allocate(uint64_t bytes, uint64_t alignment);
  void NoteExport(const void* data);

  // Waits for the device, and gives every free block back to the driver.
  void Trim();
  MemoryStats Stats(bool reset);

  // Whether every pool fills the blocks that it gives out. Gives the previous setting.
  static bool SetPoison(bool on);

 private:
  struct Block {
    Pool* pool;
    char* data;
    uint64_t bytes;
    bool exported = false;
    ByteRange guarded = {};  // The last array in it, if that had guards.

    ByteRange range() const {
      return {reinterpret_cast<uintptr_t>(data), reinterpret_cast<uintptr_t>(data) + bytes};
    }
  };
  // A block is a node that moves between these, so freeing one never allocates.
  using Blocks = std::multimap<uint64_t, Block>;

  static void Free(void* context) noexcept;
  Block* Obtain(uint64_t bytes, const Timeline* timeline);
  Block* Reuse(uint64_t bytes, const Timeline* timeline);
  void Inspect(Block& block) const;
  Block* Grow(uint64_t bytes);
  void MakeRoom();
  Blocks Settle();

  int device_;
  std::mutex mutex_;
  Blocks live_;       // By address.
  Blocks free_;       // By size.
  Blocks set_aside_;  // By size.
  int64_t set_aside_bytes_ = 0;
  MemoryStats stats_{};
};

}  // namespace graphrt::cuda

#endif  // GRAPHRT_SRC_RUNTIME_CUDA_POOL_H_
