// The runtime's way into ArrayObject.
#ifndef GRAPHRT_SRC_RUNTIME_NDARRAY_ARRAY_ACCESS_H_
#define GRAPHRT_SRC_RUNTIME_NDARRAY_ARRAY_ACCESS_H_

#include <graphrt/runtime/ndarray.h>

#include <cstdint>
#include <string_view>

namespace graphrt {

// Beside the GRTArrayFlags: the memory arrived in a legacy tensor, so it may leave in one.
inline constexpr uint32_t kArrayFromLegacy = 1U << 16;

class ArrayAccess {
 public:
  // Checks and copies the description. The array owns nothing yet.
  static NDArray Describe(std::string_view who, const DLTensor& tensor, uint32_t flags);

  // The same for another library's memory, which on a GPU is ready on the current stream.
  static NDArray DescribeForeign(std::string_view who, const DLTensor& tensor, uint32_t flags);

  // These finish an array that nobody else has seen.
  static void SetDeleter(const NDArray& fresh, void* context, GRTDeleter deleter) noexcept;
  static void AddFlags(const NDArray& fresh, uint32_t flags) noexcept;

  static uint32_t AllFlags(const NDArray& array) { return array.object()->flags_; }

  // A cuda::Import, for foreign memory on a usable GPU and for views of it; otherwise null.
  static const Ref<Object>& ImportOf(const NDArray& array) { return array.object()->import_; }

  // The container that owns the memory: the array's own, or that of which it is a view.
  static const ArrayObject& Owner(const NDArray& array);

  // The owner's context if its deleter is `deleter`, or else null.
  static void* ContextOf(const NDArray& array, GRTDeleter deleter);

  // Allocates a container and fills in the description, which must be sound.
  static NDArray Create(const DLTensor& tensor, uint32_t flags);
  static void MakeOpaque(const NDArray& fresh, Ref<Object> handle) noexcept;

 private:
  static ArrayObject& Mutable(const NDArray& fresh) {
    return const_cast<ArrayObject&>(*fresh.object());
  }
};

}  // namespace graphrt

#endif  // GRAPHRT_SRC_RUNTIME_NDARRAY_ARRAY_ACCESS_H_
