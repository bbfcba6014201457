// Value: one argument or result of a packed function, and its conversions to C++ types.
#ifndef GRAPHRT_RUNTIME_VALUE_H_
#define GRAPHRT_RUNTIME_VALUE_H_

#include <graphrt/runtime/ndarray.h>

#include <concepts>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace graphrt {

class Value;

// Specialise to let T cross packed calls: `static Value Pack(const T&)` and
// `static T Unpack(const Value&)`. Unpack's message starts with "must be"; the caller adds whose.
template <class T>
struct ValueTraits;

// A byte string, as opposed to text.
struct Bytes {
  std::string data;
};

// An owning GRTValue, with the same layout.
class GRT_API Value {
 public:
  Value() = default;
  Value(const Value& other) : Value(Copy(other.raw_)) {}
  Value(Value&& other) noexcept : raw_(other.Detach()) {}
  Value& operator=(Value other) noexcept {
    std::swap(raw_, other.raw_);
    return *this;
  }
  ~Value() {
    if (const Object* held = object()) held->Release();
  }

  template <class T>
    requires(!std::same_as<T, Value>) && requires { sizeof(ValueTraits<T>); }
  Value(const T& value) : Value(ValueTraits<T>::Pack(value)) {}
  Value(const char* text) : Value(String(text)) {}

  // Throws a type error that says what was expected and what is here.
  template <class T>
  T As() const {
    return ValueTraits<T>::Unpack(*this);
  }

  GRTTag tag() const { return static_cast<GRTTag>(raw_.tag); }
  bool is_none() const { return raw_.tag == kGRTNone; }
  const GRTValue& raw() const { return raw_; }

  // Null unless the tag is kGRTObject or above.
  const Object* object() const {
    return raw_.tag >= kGRTObject ? Object::FromHandle(raw_.as.object) : nullptr;
  }

  // Across the C ABI: Copy takes a reference of its own, Adopt takes over the caller's, and Detach
  // hands this one's over.
  static Value Copy(const GRTValue& borrowed);
  static Value Adopt(const GRTValue& owned) noexcept {
    Value value;
    value.raw_ = owned;
    return value;
  }
  GRTValue Detach() noexcept { return std::exchange(raw_, GRTValue{}); }

  // The parts that ValueTraits are written with. The views are valid while this value lives.
  static Value Of(const Object* object);
  static Value String(std::string_view text);
  static Value ByteString(std::string_view data);
  static Value OfShape(ShapeView shape);
  static Value List(std::vector<Value> items);
  std::string_view string() const;
  std::string_view bytes() const;
  Shape shape() const;              // Also takes one int, or a list of them.
  std::vector<Value> list() const;  // Also takes a shape.
  [[noreturn]] void FailExpected(std::string_view expected) const;

 private:
  GRTValue raw_{};
};

template <>
struct ValueTraits<Value> {
  static Value Unpack(const Value& value) { return value; }
};

template <>
struct ValueTraits<bool> {
  static Value Pack(bool flag) { return Value::Adopt({kGRTBool, 0, {.integer = flag ? 1 : 0}}); }
  static bool Unpack(const Value& value) {
    if (value.tag() != kGRTBool && value.tag() != kGRTInt) value.FailExpected("a bool");
    return value.raw().as.integer != 0;
  }
};

template <std::integral T>
struct ValueTraits<T> {
  static Value Pack(T number) {
    if (!std::in_range<int64_t>(number)) Fail(ErrorKind::kValue, number, " does not fit in int64");
    return Value::Adopt({kGRTInt, 0, {.integer = static_cast<int64_t>(number)}});
  }
  static T Unpack(const Value& value) {
    if (value.tag() != kGRTInt) value.FailExpected("an int");
    const int64_t number = value.raw().as.integer;
    if (!std::in_range<T>(number)) {
      Fail(ErrorKind::kValue, "must be between ", std::numeric_limits<T>::min(), " and ",
           std::numeric_limits<T>::max(), ", got ", number);
    }
    return static_cast<T>(number);
  }
};

template <std::floating_point T>
struct ValueTraits<T> {
  static Value Pack(T number) { return Value::Adopt({kGRTFloat, 0, {.real = number}}); }
  static T Unpack(const Value& value) {
    if (value.tag() == kGRTInt) return static_cast<T>(value.raw().as.integer);
    if (value.tag() != kGRTFloat) value.FailExpected("a number");
    return static_cast<T>(value.raw().as.real);
  }
};

template <class T>
  requires std::same_as<T, std::string> || std::same_as<T, std::string_view>
struct ValueTraits<T> {
  static Value Pack(std::string_view text) { return Value::String(text); }
  static T Unpack(const Value& value) { return T(value.string()); }
};

template <>
struct ValueTraits<Bytes> {
  static Value Pack(const Bytes& bytes) { return Value::ByteString(bytes.data); }
  static Bytes Unpack(const Value& value) { return {std::string(value.bytes())}; }
};

// A dtype or device may also arrive as its name.
template <>
struct GRT_API ValueTraits<DType> {
  static Value Pack(DType dtype) { return Value::Adopt({kGRTDType, 0, {.dtype = dtype}}); }
  static DType Unpack(const Value& value);
};

template <>
struct GRT_API ValueTraits<Device> {
  static Value Pack(Device device) { return Value::Adopt({kGRTDevice, 0, {.device = device}}); }
  static Device Unpack(const Value& value);
};

template <>
struct ValueTraits<Shape> {
  static Value Pack(const Shape& shape) { return Value::OfShape(shape); }
  static Shape Unpack(const Value& value) { return value.shape(); }
};

template <>
struct ValueTraits<NDArray> {
  static Value Pack(const NDArray& array) { return Value::Of(array.object().get()); }
  static NDArray Unpack(const Value& value) {
    if (value.tag() != kGRTArray) value.FailExpected("an array");
    return NDArray(Ref<ArrayObject>(static_cast<const ArrayObject*>(value.object())));
  }
};

template <class T>
struct ValueTraits<Ref<T>> {
  static Value Pack(const Ref<T>& object) { return Value::Of(object.get()); }
  static Ref<T> Unpack(const Value& value) {
    const auto* object = dynamic_cast<const T*>(value.object());
    if (object) return Ref<T>(object);
    if constexpr (std::same_as<T, Object>) {
      value.FailExpected("an object");
    } else {
      value.FailExpected(Cat("a ", T::kTypeName));
    }
  }
};

template <class T>
struct ValueTraits<std::optional<T>> {
  static Value Pack(const std::optional<T>& value) { return value ? Value(*value) : Value(); }
  static std::optional<T> Unpack(const Value& value) {
    if (value.is_none()) return std::nullopt;
    return value.As<T>();
  }
};

template <class T>
struct ValueTraits<std::vector<T>> {
  static Value Pack(const std::vector<T>& items) {
    return Value::List(std::vector<Value>(items.begin(), items.end()));
  }
  static std::vector<T> Unpack(const Value& value) {
    std::vector<T> items;
    for (const Value& item : value.list()) {
      try {
        items.push_back(item.As<T>());
      } catch (const Error& error) {
        Fail(error.kind(), "at item ", items.size(), " ", error.what());
      }
    }
    return items;
  }
};

// Several results travel as a list.
template <class A, class B>
struct ValueTraits<std::pair<A, B>> {
  static Value Pack(const std::pair<A, B>& pair) { return Value::List({pair.first, pair.second}); }
  static std::pair<A, B> Unpack(const Value& value) {
    const std::vector<Value> items = value.list();
    if (items.size() != 2) Fail(ErrorKind::kValue, "must be 2 items long, got ", items.size());
    return {items[0].As<A>(), items[1].As<B>()};
  }
};

}  // namespace graphrt

#endif  // GRAPHRT_RUNTIME_VALUE_H_
