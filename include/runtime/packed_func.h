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
#include <vector>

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
  [[noreturn]] void FailCount(size_t least, size_t most, size_t found) const;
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
  TypedFunction(std::string signature, Callable callable, std::vector<Value> defaults)
      : FunctionObject(std::move(signature)),
        callable_(std::move(callable)),
        defaults_(std::move(defaults)) {
    if (!defaults_.empty()) CheckDefaults(std::index_sequence_for<Params...>{});
  }

  Value Call(Args args) const override {
    if constexpr (kTakesAny) {
      return Finish(std::tuple<Args>(args));
    } else {
      if (args.size() < required() || args.size() > sizeof...(Params))
        FailCount(required(), sizeof...(Params), args.size());
      return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
        // Braces convert from left to right, so the first bad argument is the one reported.
        return Finish(
            std::tuple<std::decay_t<Params>...>{Unpack<std::decay_t<Params>>(args, kIndex)...});
      }(std::index_sequence_for<Params...>{});
    }
  }

 private:
  static constexpr bool kTakesAny = std::is_same_v<std::tuple<Params...>, std::tuple<Args>>;

  size_t required() const { return sizeof...(Params) - defaults_.size(); }

  template <size_t... kIndex>
  void CheckDefaults(std::index_sequence<kIndex...> /*indices*/) const {
    if (kTakesAny || defaults_.size() > sizeof...(Params))
      Fail(ErrorKind::kValue, signature(), " has more defaults than parameters");
    if constexpr (!kTakesAny) {
      ((kIndex < required() ? void() : void(Unpack<std::decay_t<Params>>({}, kIndex))), ...);
    }
  }

  template <class T>
  T Unpack(Args args, size_t index) const {
    try {
      return (index < args.size() ? args[index] : defaults_[index - required()]).template As<T>();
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
  std::vector<Value> defaults_;
};

}  // namespace detail

// A counted reference to a function, which may be called from many threads at once.
class PackedFunc {
 public:
  explicit PackedFunc(Ref<FunctionObject> object) : object_(std::move(object)) {}

  // Conversions and their messages derive from the callable's parameters; one that takes Args gets
  // the values as they are. See FunctionObject::signature. A call may leave out the last
  // parameters, as many as there are `defaults`. Throws a type or value error if those do not fit
  // them.
  template <class Callable>
  PackedFunc(std::string signature, Callable callable, std::vector<Value> defaults = {})
      : object_(MakeRef<detail::TypedFunction<Callable, decltype(std::function(callable))>>(
            std::move(signature), std::move(callable), std::move(defaults))) {}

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
