// NDArray to and from DLPack's two managed tensors.
#ifndef GRAPHRT_RUNTIME_DLPACK_CONVERT_H_
#define GRAPHRT_RUNTIME_DLPACK_CONVERT_H_

#include <graphrt/runtime/ndarray.h>

#include <cstdint>
#include <memory>
#include <optional>

namespace graphrt {

enum class CopyMode : uint8_t {
  kIfNeeded = kGRTCopyIfNeeded,
  kNever = kGRTCopyNever,
  kAlways = kGRTCopyAlways,
};

// What an import or export demands of its result.
struct ExchangeOptions {
  uint64_t alignment = 0;  // Of the first element, in bytes: 0 or a power of two.
  bool contiguous = false;
  CopyMode copy = CopyMode::kIfNeeded;
  std::optional<Device> device = std::nullopt;
  bool read_only = false;  // Marks memory that is not copied as read-only.
};

// Success takes over `managed`: its deleter runs once, when the memory is no longer needed. A throw
// leaves it with the caller, except that an unknown major version runs the deleter, as DLPack
// prescribes. A malformed tensor is a buffer error; so is an unmet alignment or contiguity, unless
// the mode is kAlways.
GRT_API NDArray FromDLPack(DLManagedTensor* managed, const ExchangeOptions& options = {});
GRT_API NDArray FromDLPack(DLManagedTensorVersioned* managed, const ExchangeOptions& options = {});

// Calls a managed tensor's deleter, if it has one.
struct DLPackDeleter {
  template <class Managed>
  void operator()(Managed* managed) const noexcept {
    if (managed && managed->deleter) managed->deleter(managed);
  }
};

// Call release() to hand the tensor to a consumer.
template <class Managed>
using DLPackPtr = std::unique_ptr<Managed, DLPackDeleter>;

// The result shares the array's memory, unless a copy is forced by a demand, by a negative stride
// (which aborts some consumers) or by read-only data in the legacy struct (which cannot say so, and
// is trusted with it only if the data arrived in one). Under kNever these are buffer errors, as an
// opaque array always is.
GRT_API DLPackPtr<DLManagedTensor> ToDLPack(const NDArray& array,
                                            const ExchangeOptions& options = {});
GRT_API DLPackPtr<DLManagedTensorVersioned> ToDLPackVersioned(const NDArray& array,
                                                              const ExchangeOptions& options = {});

}  // namespace graphrt

#endif  // GRAPHRT_RUNTIME_DLPACK_CONVERT_H_
