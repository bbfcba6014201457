// Tensor: a plugin's owning reference to an NDArray.
#ifndef GRAPHRT_STABLE_TENSOR_H_
#define GRAPHRT_STABLE_TENSOR_H_

#include <graphrt/stable/value.h>

#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#pragma GCC visibility push(hidden)
namespace graphrt::stable {

using Shape = std::vector<int64_t>;

inline constexpr DLDevice kCpu{kDLCPU, 0};

// For bool, integers, float and double.
template <class T>
constexpr DLDataType DTypeOf() {
  static_assert(std::is_arithmetic_v<T>);
  uint8_t code = std::is_signed_v<T> ? kDLInt : kDLUInt;
  if (std::is_floating_point_v<T>) code = kDLFloat;
  if (std::is_same_v<T, bool>) code = kDLBool;
  return {code, 8 * sizeof(T), 1};
}

// Copying one copies the reference. Everything here throws Error; runtime/c_api.h has the rules.
class Tensor : public Object {
 public:
  static constexpr GRTTag kTag = kGRTArray;
  static constexpr const char* kNoun = "an array";

  explicit Tensor(Object array) : Object(std::move(array)) {
    Check(GRTArrayInfo(handle(), &shape_, &ndim_, &dtype_, &device_, &flags_));
  }

  static Tensor Empty(const Shape& shape, DLDataType dtype, DLDevice device = kCpu) {
    return Tensor(Create(GRTArrayEmpty, shape.data(), shape.size(), dtype, device));
  }
  static Tensor Wrap(const DLTensor& tensor, void* context, GRTDeleter deleter,
                     uint32_t flags = 0) {
    return Tensor(Create(GRTArrayWrap, &tensor, flags, context, deleter));
  }
  static Tensor Opaque(const Shape& shape, DLDataType dtype, DLDevice device,
                       const Object& content) {
    return Tensor(
        Create(GRTArrayCreateOpaque, shape.data(), shape.size(), dtype, device, content.handle()));
  }
  static Tensor FromDLPack(DLManagedTensorVersioned* managed,
                           const GRTExchangeOptions& options = {}) {
    return Tensor(Create(GRTArrayFromDLPackVersioned, managed, &options));
  }

  // The caller runs its deleter.
  DLManagedTensorVersioned* ToDLPack(const GRTExchangeOptions& options = {}) const {
    DLManagedTensorVersioned* managed = nullptr;
    Check(GRTArrayToDLPackVersioned(handle(), &options, &managed));
    return managed;
  }

  size_t ndim() const { return ndim_; }
  Shape shape() const { return {shape_, shape_ + ndim_}; }
  Shape strides() const { return {tensor().strides, tensor().strides + ndim_}; }
  DLDataType dtype() const { return dtype_; }
  DLDevice device() const { return device_; }
  bool readonly() const { return (flags_ & kGRTArrayReadOnly) != 0; }
  bool is_opaque() const { return (flags_ & kGRTArrayOpaque) != 0; }
  Object opaque_handle() const { return Create(GRTArrayOpaqueHandle, handle()); }

  int64_t size() const {
    int64_t size = 1;
    for (size_t i = 0; i < ndim_; ++i) size *= shape_[i];
    return size;
  }

  bool is_contiguous() const {
    const int64_t* strides = tensor().strides;
    int64_t expected = 1;
    for (size_t i = ndim_; size() > 0 && i-- > 0; expected *= shape_[i]) {
      if (strides[i] != expected) return false;
    }
    return true;
  }

  // A non-owning description, valid while the array lives.
  const DLTensor& tensor() const {
    const DLTensor* tensor = nullptr;
    Check(GRTArrayTensor(handle(), &tensor));
    return *tensor;
  }

  // The first element. Throws for another dtype, for misaligned data, and for a non-const T on a
  // read-only array.
  template <class T>
  T* data() const {
    constexpr DLDataType kWanted = DTypeOf<std::remove_const_t<T>>();
    if (dtype_.code != kWanted.code || dtype_.bits != kWanted.bits || dtype_.lanes != 1) {
      throw Error(kGRTTypeError, "data: the array has another dtype");
    }
    if (!std::is_const_v<T> && readonly())
      throw Error(kGRTValueError, "data: the array is read-only");
    if (size() > 0 && reinterpret_cast<uintptr_t>(tensor().data) % alignof(T) != 0) {
      throw Error(kGRTValueError, "data: the array is misaligned");
    }
    return static_cast<T*>(tensor().data);
  }

  // A view that keeps this array alive, and must lie within it.
  Tensor View(const DLTensor& prototype) const {
    return Tensor(Create(GRTArrayView, handle(), &prototype));
  }

 private:
  const int64_t* shape_ = nullptr;
  size_t ndim_ = 0;
  DLDataType dtype_{};
  DLDevice device_{};
  uint32_t flags_ = 0;
};

}  // namespace graphrt::stable
#pragma GCC visibility pop

#endif  // GRAPHRT_STABLE_TENSOR_H_
