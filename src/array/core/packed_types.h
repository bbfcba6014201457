// How the array layer's option types cross packed calls.
#ifndef GRAPHRT_SRC_ARRAY_CORE_PACKED_TYPES_H_
#define GRAPHRT_SRC_ARRAY_CORE_PACKED_TYPES_H_

#include <graphrt/array/dense.h>
#include <graphrt/array/segment.h>
#include <graphrt/runtime/registry.h>

#include <initializer_list>
#include <string>
#include <string_view>

namespace graphrt {

// An enum arrives as its name. `names` are in the order of the enumerators.
template <class Enum>
Enum UnpackEnum(const Value& value, std::initializer_list<std::string_view> names) {
  const std::string_view text = value.string();
  for (const std::string_view& name : names) {
    if (name == text) return static_cast<Enum>(&name - names.begin());
  }
  std::string choices;
  for (const std::string_view name : names)
    choices += Cat(choices.empty() ? "'" : ", '", name, "'");
  Fail(ErrorKind::kValue, "must be one of ", choices, ", got '", text, "'");
}

template <>
struct ValueTraits<Scalar> {
  static Scalar Unpack(const Value& value) {
    if (value.tag() == kGRTBool) return value.As<bool>();
    if (value.tag() == kGRTInt) return value.As<int64_t>();
    return value.As<double>();
  }
};

template <>
struct ValueTraits<Reducer> {
  static Reducer Unpack(const Value& value) {
    return UnpackEnum<Reducer>(value, {"sum", "mean", "max", "min"});
  }
};

template <>
struct ValueTraits<MessageOp> {
  static MessageOp Unpack(const Value& value) {
    return UnpackEnum<MessageOp>(value, {"add", "sub", "mul", "div", "copy", "dot"});
  }
};

template <>
struct ValueTraits<Target> {
  static Target Unpack(const Value& value) {
    return UnpackEnum<Target>(value, {"src", "dst", "edge"});
  }
};

// The values alone, unless there is an arg.
template <>
struct ValueTraits<Reduced> {
  static Value Pack(const Reduced& result) {
    return result.arg ? Value::List({result.values, result.arg}) : Value(result.values);
  }
};

// An array argument that may be none, which arrives as a null array.
struct MaybeArray : NDArray {};

template <>
struct ValueTraits<MaybeArray> {
  static MaybeArray Unpack(const Value& value) {
    return {value.is_none() ? NDArray() : value.As<NDArray>()};
  }
};

}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_CORE_PACKED_TYPES_H_
