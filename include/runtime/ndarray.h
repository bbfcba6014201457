// NDArray: a counted reference to a strided array, whoever owns its memory.
#ifndef GRAPHRT_RUNTIME_NDARRAY_H_
#define GRAPHRT_RUNTIME_NDARRAY_H_

#include <graphrt/runtime/dtype.h>
#include <graphrt/runtime/error.h>
#include <graphrt/runtime/object.h>

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace graphrt {

using Shape = std::vector<int64_t>;
using ShapeView = std::span<const int64_t>;

inline constexpr int kMaxDims = 64;

// Every allocation is aligned to this many bytes, as DLPack asks.
inline constexpr uint64_t kAlignment = 256;

// The container behind NDArray. Owned memory, a foreign tensor, shared memory and a view differ
// only in their deleter.
class GRT_API ArrayObject final : public Object {
 public:
  const char* type_name() const override { return "graphrt.NDArray"; }

 private:
  friend class NDArray;
  friend class ArrayAccess;

  ArrayObject() : Object(kGRTArray) {}
  ~ArrayObject() override;

  DLTensor tensor_{};  // Its shape and strides point into extents_.
  std::vector<int64_t> extents_;
  int64_t size_ = 0;
  uint32_t flags_ = 0;
  bool contiguous_ = false;
  GRTDeleter deleter_ = nullptr;
  void* context_ = nullptr;
  Ref<Object> opaque_;
  Ref<Object> import_;  // For another library's GPU memory.
};

// Copying an NDArray copies the reference. The description never changes, so one array may be read
// from many threads; `const` says nothing about the elements, and readonly() does.
//
// An axis of one element, and every axis of an empty array, reports its row-major stride.
class GRT_API NDArray {
 public:
  // Refers to nothing: it may only be tested, assigned or destroyed.
  NDArray() = default;
  explicit NDArray(Ref<ArrayObject> object) : object_(std::move(object)) {}

  // Uninitialised and row-major. Throws a value error for a bad shape, a memory error for too large
  // a one, and a runtime error for a device that this build cannot use.
  static NDArray Empty(const Shape& shape, DType dtype, Device device = kCpu,
                       uint64_t alignment = kAlignment);

  // Wraps memory that `deleter(context)` frees when the last reference goes. `flags` are
  // GRTArrayFlags. Throws a buffer error for a malformed tensor, without calling the deleter.
  static NDArray Wrap(const DLTensor& tensor, void* context, GRTDeleter deleter,
                      uint32_t flags = 0);

  // An array whose content is `handle`. Whatever needs its elements or strides throws a type error.
  static NDArray Opaque(const Shape& shape, DType dtype, Device device, Ref<Object> handle);

  explicit operator bool() const { return static_cast<bool>(object_); }
  const Ref<ArrayObject>& object() const { return object_; }

  int ndim() const { return object_->tensor_.ndim; }
  ShapeView shape() const { return {object_->tensor_.shape, static_cast<size_t>(ndim())}; }
  int64_t shape(int axis) const { return object_->tensor_.shape[axis]; }
  int64_t size() const { return object_->size_; }
  DType dtype() const { return object_->tensor_.dtype; }
  Device device() const { return object_->tensor_.device; }
  uint32_t flags() const;
  bool readonly() const { return (object_->flags_ & kGRTArrayReadOnly) != 0; }
  bool is_opaque() const { return static_cast<bool>(object_->opaque_); }

  // Row-major without gaps. An empty array is, and an opaque one is not.
  bool is_contiguous() const { return object_->contiguous_; }

  // A non-owning description, valid while the array lives. Its shape and strides are never null.
  const DLTensor& tensor() const {
    if (is_opaque()) FailOpaque();
    return object_->tensor_;
  }

  // In elements.
  ShapeView strides() const { return {tensor().strides, static_cast<size_t>(ndim())}; }

  // The first element. It may be null in an empty array, and misaligned in an imported one.
  void* raw_data() const { return tensor().data; }

  // The same, as T. Throws a type error for another dtype, and a value error for misaligned data or
  // a non-const T on a read-only array.
  template <class T>
  T* data() const {
    CheckAccess(DTypeOf<std::remove_const_t<T>>(), alignof(T), !std::is_const_v<T>);
    return static_cast<T*>(raw_data());
  }

  // The content of an opaque array. Throws a type error for any other array, or another type.
  const Ref<Object>& opaque_handle() const;
  template <class T>
  const T& opaque() const {
    const auto* content = dynamic_cast<const T*>(opaque_handle().get());
    if (!content) {
      Fail(ErrorKind::kType, "expected an opaque array that holds ", T::kTypeName, ", got one of ",
           opaque_handle()->type_name());
    }
    return *content;
  }

  // A view, described by `prototype`, that keeps this array's memory alive and inherits its flags.
  // The first form throws a value error unless the view lies within the bytes that this array
  // spans.
  NDArray View(const DLTensor& prototype) const;
  NDArray ViewUnchecked(const DLTensor& prototype) const;

  // A view that refuses writes.
  NDArray AsReadOnly() const;

  // A writable row-major copy.
  NDArray CopyTo(Device device, uint64_t alignment = kAlignment) const;

 private:
  [[noreturn]] void FailOpaque() const;
  void CheckAccess(DType dtype, size_t alignment, bool write) const;

  Ref<ArrayObject> object_;
};

}  // namespace graphrt

#endif  // GRAPHRT_RUNTIME_NDARRAY_H_
