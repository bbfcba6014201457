#include "io/text/growing_array.h"

#include <sys/mman.h>

#include <cstring>
#include <tuple>

#include "runtime/machine.h"

namespace graphrt::io {
namespace {

constexpr uint64_t kHugePage = 2 << 20;

}  // namespace

GrowingArray::Pages::~Pages() {
  if (data) munmap(data, bytes);
}

GrowingArray::GrowingArray(DType dtype) : dtype_(dtype), pages_(std::make_unique<Pages>()) {}

void GrowingArray::Grow(int64_t more) {
  static const uint64_t kUsable = UsableMemory();
  const uint64_t needed = (size_ + more) * dtype_.size();
  if (needed > pages_->bytes) {
    const uint64_t bytes = (needed + needed / 2 + kHugePage - 1) / kHugePage * kHugePage;
    void* data = MAP_FAILED;
    if (needed <= kUsable) {
      data = pages_->data
                 ? mremap(pages_->data, pages_->bytes, bytes, MREMAP_MAYMOVE)
                 : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    if (data == MAP_FAILED)
      Fail(ErrorKind::kMemory, "read_graph: cannot allocate ", needed, " bytes");
    pages_->data = data;
    pages_->bytes = bytes;
    if (bytes > kHugePage) madvise(data, bytes, MADV_HUGEPAGE);
  }
  size_ += more;
}

NDArray GrowingArray::Finish() && {
  const uint64_t bytes = size_ * dtype_.size();
  if (bytes < kHugePage) {  // A process may have only so many mappings.
    NDArray copy = NDArray::Empty({size_}, dtype_);
    if (bytes > 0) std::memcpy(copy.raw_data(), pages_->data, bytes);
    return copy;
  }
  if (mremap(pages_->data, pages_->bytes, bytes, 0) != MAP_FAILED) pages_->bytes = bytes;
  NDArray array = NDArray::Wrap({pages_->data, kCpu, 1, dtype_, &size_}, pages_.get(),
                                [](void* pages) { delete static_cast<Pages*>(pages); });
  std::ignore = pages_.release();
  return array;
}

}  // namespace graphrt::io
