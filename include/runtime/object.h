// Reference counting: the base of everything that crosses the C ABI by pointer.
#ifndef GRAPHRT_RUNTIME_OBJECT_H_
#define GRAPHRT_RUNTIME_OBJECT_H_

#include <graphrt/runtime/c_api.h>

#include <atomic>
#include <concepts>
#include <cstdint>
#include <utility>

namespace graphrt {

// Derive from Object and create with MakeRef. A type that declares
// `static constexpr const char* kTypeName` can be a packed function's argument, as Ref<T>.
class GRT_API Object {
 public:
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  virtual const char* type_name() const = 0;
  GRTTag tag() const { return tag_; }

  void Retain() const noexcept { count_.fetch_add(1, std::memory_order_relaxed); }
  void Release() const noexcept {
    if (count_.fetch_sub(1, std::memory_order_acq_rel) == 1) Destroy();
  }

  // The same object as the C ABI names it. Neither direction takes a reference.
  GRTObject* handle() const { return reinterpret_cast<GRTObject*>(const_cast<Object*>(this)); }
  static const Object* FromHandle(const GRTObject* handle) {
    return reinterpret_cast<const Object*>(handle);
  }

 protected:
  explicit Object(GRTTag tag = kGRTObject) : tag_(tag) {}
  virtual ~Object();

 private:
  // Uses bounded stack however long the chain of objects that die with this one.
  void Destroy() const noexcept;

  mutable std::atomic<int64_t> count_{0};
  mutable const Object* next_to_destroy_ = nullptr;
  GRTTag tag_;
};

// An owning pointer to an Object, or null.
template <class T>
class Ref {
 public:
  Ref() = default;
  explicit Ref(const T* object) noexcept : object_(object) {
    if (object_) object_->Retain();
  }
  Ref(const Ref& other) noexcept : Ref(other.get()) {}
  Ref(Ref&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  template <std::derived_from<T> U>
  Ref(Ref<U> other) noexcept : object_(other.Detach()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_) object_->Release();
  }

  const T* get() const { return static_cast<const T*>(object_); }
  const T* operator->() const { return get(); }
  const T& operator*() const { return *get(); }
  explicit operator bool() const { return object_ != nullptr; }

  // Hands the reference to the caller.
  const T* Detach() noexcept { return static_cast<const T*>(std::exchange(object_, nullptr)); }

 private:
  const Object* object_ = nullptr;
};

template <class T, class... Args>
Ref<T> MakeRef(Args&&... args) {
  return Ref<T>(new T(std::forward<Args>(args)...));
}

}  // namespace graphrt

#endif  // GRAPHRT_RUNTIME_OBJECT_H_
