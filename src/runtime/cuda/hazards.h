// Which operations have read and written each range of memory.
#ifndef GRAPHRT_SRC_RUNTIME_CUDA_HAZARDS_H_
#define GRAPHRT_SRC_RUNTIME_CUDA_HAZARDS_H_

#include <map>
#include <mutex>
#include <vector>

#include "runtime/cuda/timeline.h"

namespace graphrt::cuda {

// It goes by address, and so sees through views, and through arrays that were imported twice. There
// is one for each device. Safe under threads.
class Hazards {
 public:
  explicit Hazards(int /*device*/) {}

  // Notes a use. Gives the operations on other streams that must come before it.
  std::vector<OperationRef> Add(ByteRange range, Access access, const OperationRef& user);

  // The operations that may still be using a range, apart from those on `ignored`, which may be
  // null.
  std::vector<OperationRef> Users(ByteRange range, const Timeline* ignored = nullptr);

 private:
  struct Region {
    uintptr_t end;
    OperationRef writer = {};
    std::vector<OperationRef> readers = {};  // Since then.
  };
  using Regions = std::map<uintptr_t, Region>;  // By their beginnings. None overlap.

  Regions::iterator SplitAt(uintptr_t address);
  void ForgetFinished();

  std::mutex mutex_;
  Regions regions_;
  size_t next_cleaning_ = 0;
};

}  // namespace graphrt::cuda

#endif  // GRAPHRT_SRC_RUNTIME_CUDA_HAZARDS_H_
