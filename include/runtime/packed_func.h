// PackedFunc: a function of any signature behind one calling convention.
#ifndef GRAPHRT_RUNTIME_PACKED_FUNC_H_
#define GRAPHRT_RUNTIME_PACKED_FUNC_H_

#include <graphrt/runtime/value.h>

#include <array>
#include <functional>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace graphrt {

using Args = std::span<const Value>;

class GRT_API FunctionObject : public Object {
 public:
  const char* type_name() const override { return "graphrt.Function"; }
  virtual Value Call(Args args) const = 0;

  // A name, optionally with argument names: "my.scale(x, by)".
  const std::string& signature() const { return signature_; }
  std::string_view name() const;

 protected:
  explicit FunctionObject(std::string signature);

  [[noreturn]] void FailCount(size_t expected, size_t found) const;
  [[noreturn]] void FailArgument(size_t index, const Error& error) const;

 private:
  std::string signature_;
};

namespace detail {

template <class Callable, class Signature>
class TypedFunction;

template <class Callable, class Result, class... Params>
class TypedFunction<Callable, std::function<Result(Params...)>> final : public FunctionObject {
 public:
  TypedFunction(std::string signature, Callable callable)
      : FunctionObject(std::move(signature)), callable_(std::move(callable)) {}

  Value Call(Args args) const override {
    if constexpr (std::is_same_v<std::tuple<Params...>, std::tuple<Args>>) {
      return Finish(std::tuple<Args>(args));
    } else {
      if (args.size() != sizeof...(Params)) FailCount(sizeof...(Params), args.size());
      return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
        // Braces convert from left to right, so the first bad argument is the one reported.
        return Finish(
            std::tuple<std::decay_t<Params>...>{Unpack<std::decay_t<Params>>(args, kIndex)...});
      }(std::index_sequence_for<Params...>{});
    }
  }

 private:
  template <class T>
  T Unpack(Args args, size_t index) const {
    try {
      return args[index].As<T>();
    } catch (const Error& error) {
      FailArgument(index, error);
    }
  }

  template <class Tuple>
  Value Finish(Tuple&& arguments) const {
    if constexpr (std::is_void_v<Result>) {
      std::apply(callable_, std::forward<Tuple>(arguments));
      return {};
    } else {
      return std::apply(callable_, std::forward<Tuple>(arguments));
    }
  }

  Callable callable_;
};

}  // namespace detail

// A counted reference to a function, which may be called from many threads at once.
class PackedFunc {
 public:
  explicit PackedFunc(Ref<FunctionObject> object) : object_(std::move(object)) {}

  // Conversions and their messages derive from the callable's parameters; one that takes Args gets
  // the values as they are. See FunctionObject::signature.
  template <class Callable>
  PackedFunc(std::string signature, Callable callable)
      : object_(MakeRef<detail::TypedFunction<Callable, decltype(std::function(callable))>>(
            std::move(signature), std::move(callable))) {}

  const Ref<FunctionObject>& object() const { return object_; }

  // Throws whatever the function throws.
  Value CallPacked(Args args) const { return object_->Call(args); }

  template <class... Ts>
  Value operator()(const Ts&... args) const {
    const std::array<Value, sizeof...(Ts)> values{Value(args)...};
    return CallPacked(values);
  }

 private:
  Ref<FunctionObject> object_;
};

template <>
struct ValueTraits<PackedFunc> {
  static Value Pack(const PackedFunc& function) { return Value::Of(function.object().get()); }
  static PackedFunc Unpack(const Value& value) {
    if (value.tag() != kGRTFunction) value.FailExpected("a function");
    return PackedFunc(Ref<FunctionObject>(static_cast<const FunctionObject*>(value.object())));
  }
};

}  // namespace graphrt

#endif  // GRAPHRT_RUNTIME_PACKED_FUNC_H_
