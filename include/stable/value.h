// Errors, objects and values for plugins.
//
// The headers in this folder are C++17, header-only, and call nothing but the C ABI. So a plugin
// built from them, by any compiler and standard library, loads into every later graphrt.
#ifndef GRAPHRT_STABLE_VALUE_H_
#define GRAPHRT_STABLE_VALUE_H_

#include <graphrt/runtime/c_api.h>

#include <cstdint>
#include <limits>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

// Hidden, so that plugins built from different releases never share this code.
#pragma GCC visibility push(hidden)
namespace graphrt::stable {

// An owning reference to any native object, or null.
class Object {
 public:
  Object() = default;
  Object(const Object& other) noexcept : handle_(other.handle_) { GRTObjectRetain(handle_); }
  Object(Object&& other) noexcept : handle_(other.Detach()) {}
  Object& operator=(Object other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Object() { GRTObjectRelease(handle_); }

  // Adopt takes over the caller's reference, and Share takes a new one.
  static Object Adopt(GRTObject* owned) noexcept {
    Object object;
    object.handle_ = owned;
    return object;
  }
  static Object Share(GRTObject* borrowed) noexcept {
    GRTObjectRetain(borrowed);
    return Adopt(borrowed);
  }

  GRTObject* handle() const noexcept { return handle_; }
  GRTObject* Detach() noexcept { return std::exchange(handle_, nullptr); }

 private:
  GRTObject* handle_ = nullptr;
};

// Throw it from a registered function to pick the caller's exception class.
class Error : public std::runtime_error {
 public:
  Error(GRTStatus status, const std::string& message, Object cause = {})
      : std::runtime_error(message), status_(status), cause_(std::move(cause)) {}

  GRTStatus status() const noexcept { return status_; }

  // Such as the Python exception that a callback raised, which is passed on unchanged.
  const Object& cause() const noexcept { return cause_; }

 private:
  GRTStatus status_;
  Object cause_;
};

// Throws the error behind a C function's status.
inline void Check(int status) {
  if (status == kGRTOk) return;
  throw Error(static_cast<GRTStatus>(status), GRTErrorMessage(),
              Object::Adopt(GRTErrorTakeCause()));
}

// The reverse: runs `body` and returns a status for C.
template <class Body>
int Guard(const Body& body) noexcept {
  try {
    body();
    return kGRTOk;
  } catch (const Error& error) {
    return GRTErrorSet(error.status(), error.what(), error.cause().handle());
  } catch (const std::bad_alloc&) {
    return GRTErrorSet(kGRTMemoryError, "out of memory", nullptr);
  } catch (const std::exception& error) {
    return GRTErrorSet(kGRTRuntimeError, error.what(), nullptr);
  } catch (...) {
    return GRTErrorSet(kGRTRuntimeError, "an exception that is not a std::exception", nullptr);
  }
}

// Calls a C function whose last parameter receives a new object.
template <class Function, class... Args>
Object Create(Function function, Args... args) {
  GRTObject* out = nullptr;
  Check(function(args..., &out));
  return Object::Adopt(out);
}

// A byte string, as opposed to text.
struct Bytes {
  std::string data;
};

// An owning GRTValue. It converts from and to bool, integers, floats, std::string, Bytes,
// DLDataType, DLDevice, Object, Tensor, Function, and optionals and vectors of those.
class Value {
 public:
  Value() = default;
  Value(const Value& other) : Value(Copy(other.raw_)) {}
  Value(Value&& other) noexcept : raw_(other.Detach()) {}
  Value& operator=(Value other) noexcept {
    std::swap(raw_, other.raw_);
    return *this;
  }
  ~Value() { GRTValueRelease(&raw_); }

  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  Value(T number) {
    if constexpr (std::is_floating_point_v<T>) {
      raw_.tag = kGRTFloat;
      raw_.as.real = number;
    } else {
      raw_.tag = std::is_same_v<T, bool> ? kGRTBool : kGRTInt;
      raw_.as.integer = static_cast<int64_t>(number);
      if (std::is_unsigned_v<T> && raw_.as.integer < 0) {
        throw Error(kGRTValueError, std::to_string(number) + " does not fit in int64");
      }
    }
  }
  Value(DLDataType dtype) {
    raw_.tag = kGRTDType;
    raw_.as.dtype = dtype;
  }
  Value(DLDevice device) {
    raw_.tag = kGRTDevice;
    raw_.as.device = device;
  }
  Value(Object object) : raw_(GRTValueOf(object.Detach())) {}
  Value(const std::string& text) : Value(Create(GRTStringCreate, text.data(), text.size())) {}
  Value(const char* text) : Value(std::string(text)) {}
  Value(const Bytes& bytes) : Value(Create(GRTBytesCreate, bytes.data.data(), bytes.data.size())) {}
  Value(const std::vector<int64_t>& shape)
      : Value(Create(GRTShapeCreate, shape.data(), shape.size())) {}
  template <class T>
  Value(const std::optional<T>& maybe) : Value(maybe ? Value(*maybe) : Value()) {}
  template <class T>
  Value(const std::vector<T>& list) {
    const std::vector<Value> items(list.begin(), list.end());
    *this = Create(GRTListCreate, reinterpret_cast<const GRTValue*>(items.data()), items.size());
  }

  // Copy takes a reference of its own, Adopt takes over the caller's, and Detach hands this one's
  // over.
  static Value Copy(const GRTValue& borrowed) {
    if (borrowed.tag == kGRTCString) return borrowed.as.c_string;
    if (borrowed.tag >= kGRTObject) GRTObjectRetain(borrowed.as.object);
    return Adopt(borrowed);
  }
  static Value Adopt(const GRTValue& owned) noexcept {
    Value value;
    value.raw_ = owned;
    return value;
  }
  GRTValue Detach() noexcept { return std::exchange(raw_, GRTValue{}); }
  const GRTValue& raw() const noexcept { return raw_; }

  // Throws a type error that starts with "must be".
  template <class T>
  T As() const {
    return Read(static_cast<T*>(nullptr));
  }

 private:
  void Expect(bool matches, const char* expected) const {
    if (matches) return;
    const char* found =
        raw_.tag >= kGRTObject ? GRTObjectTypeName(raw_.as.object) : "another value";
    if (raw_.tag == kGRTNone) found = "None";
    if (raw_.tag == kGRTBool) found = "a bool";
    if (raw_.tag == kGRTInt) found = "an int";
    if (raw_.tag == kGRTFloat) found = "a float";
    throw Error(kGRTTypeError, std::string("must be ") + expected + ", got " + found);
  }

  std::string ReadBytes(GRTTag tag, const char* expected) const {
    Expect(raw_.tag == tag, expected);
    const char* data = nullptr;
    size_t size = 0;
    Check(GRTBytesView(raw_.as.object, &data, &size));
    return {data, size};
  }

  template <class T>
  T Read(T* /*type*/) const {
    if constexpr (std::is_same_v<T, Value>) {
      return *this;
    } else if constexpr (std::is_same_v<T, bool>) {
      Expect(raw_.tag == kGRTBool || raw_.tag == kGRTInt, "a bool");
      return raw_.as.integer != 0;
    } else if constexpr (std::is_integral_v<T>) {
      Expect(raw_.tag == kGRTInt, "an int");
      const auto number = static_cast<T>(raw_.as.integer);
      if (static_cast<int64_t>(number) == raw_.as.integer &&
          (std::is_signed_v<T> || raw_.as.integer >= 0))
        return number;
      throw Error(kGRTValueError, "must be between " +
                                      std::to_string(std::numeric_limits<T>::min()) + " and " +
                                      std::to_string(std::numeric_limits<T>::max()) + ", got " +
                                      std::to_string(raw_.as.integer));
    } else if constexpr (std::is_floating_point_v<T>) {
      Expect(raw_.tag == kGRTFloat || raw_.tag == kGRTInt, "a number");
      return raw_.tag == kGRTInt ? static_cast<T>(raw_.as.integer) : static_cast<T>(raw_.as.real);
    } else if constexpr (std::is_same_v<T, std::string>) {
      return ReadBytes(kGRTString, "a str");
    } else if constexpr (std::is_same_v<T, Bytes>) {
      return {ReadBytes(kGRTBytes, "bytes")};
    } else if constexpr (std::is_same_v<T, DLDataType>) {
      Expect(raw_.tag == kGRTDType, "a dtype");
      return raw_.as.dtype;
    } else if constexpr (std::is_same_v<T, DLDevice>) {
      Expect(raw_.tag == kGRTDevice, "a device");
      return raw_.as.device;
    } else if constexpr (std::is_same_v<T, Object>) {
      Expect(raw_.tag >= kGRTObject, "an object");
      return Object::Share(raw_.as.object);
    } else {
      Expect(raw_.tag == T::kTag, T::kNoun);
      return T(Object::Share(raw_.as.object));
    }
  }

  template <class T>
  std::optional<T> Read(std::optional<T>* /*type*/) const {
    if (raw_.tag == kGRTNone) return std::nullopt;
    return As<T>();
  }

  template <class T>
  std::vector<T> Read(std::vector<T>* /*type*/) const {
    Expect(raw_.tag == kGRTList || raw_.tag == kGRTShape, "a sequence");
    std::vector<T> items;
    size_t size = 0;
    if (raw_.tag == kGRTShape) {
      const int64_t* extents = nullptr;
      Check(GRTShapeView(raw_.as.object, &extents, &size));
      for (size_t i = 0; i < size; ++i) items.push_back(Value(extents[i]).As<T>());
    } else {
      const GRTValue* values = nullptr;
      Check(GRTListView(raw_.as.object, &values, &size));
      for (size_t i = 0; i < size; ++i) items.push_back(Copy(values[i]).As<T>());
    }
    return items;
  }

  GRTValue raw_{};
};

}  // namespace graphrt::stable
#pragma GCC visibility pop

#endif  // GRAPHRT_STABLE_VALUE_H_
