// Calling and registering packed functions from a plugin.
#ifndef GRAPHRT_STABLE_FUNCTION_H_
#define GRAPHRT_STABLE_FUNCTION_H_

#include <graphrt/stable/value.h>

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#pragma GCC visibility push(hidden)
namespace graphrt::stable {
namespace detail {

template <class Callable, class Signature>
struct Typed;

template <class Callable, class Result, class... Params>
struct Typed<Callable, std::function<Result(Params...)>> {
  std::string signature;
  Callable callable;
  std::vector<Value> defaults;

  size_t required() const { return sizeof...(Params) - defaults.size(); }

  template <class T>
  T Unpack(const GRTValue* args, size_t num_args, size_t index) const {
    try {
      const Value value =
          index < num_args ? Value::Copy(args[index]) : defaults[index - required()];
      return value.As<T>();
    } catch (const Error& error) {
      throw Error(error.status(),
                  signature + ": argument " + std::to_string(index + 1) + " " + error.what());
    }
  }

  template <size_t... kIndex>
  void CheckDefaults(std::index_sequence<kIndex...> /*indices*/) const {
    if (defaults.size() > sizeof...(Params))
      throw Error(kGRTValueError, signature + " has more defaults than parameters");
    ((kIndex < required() ? void() : void(Unpack<std::decay_t<Params>>(nullptr, 0, kIndex))), ...);
  }
  void CheckDefaults() const { CheckDefaults(std::index_sequence_for<Params...>()); }

  template <size_t... kIndex>
  Value Invoke([[maybe_unused]] const GRTValue* args, [[maybe_unused]] size_t num_args,
               std::index_sequence<kIndex...> /*indices*/) const {
    // Braces convert from left to right, so the first bad argument is the one reported.
    std::tuple<std::decay_t<Params>...> values{
        Unpack<std::decay_t<Params>>(args, num_args, kIndex)...};
    if constexpr (std::is_void_v<Result>) {
      std::apply(callable, std::move(values));
      return {};
    } else {
      return std::apply(callable, std::move(values));
    }
  }

  static int Callback(void* context, const GRTValue* args, size_t num_args, GRTValue* result) {
    const auto& self = *static_cast<const Typed*>(context);
    return Guard([&] {
      if (num_args < self.required() || num_args > sizeof...(Params)) {
        const std::string least =
            self.defaults.empty() ? "" : std::to_string(self.required()) + " to ";
        throw Error(kGRTTypeError, self.signature + " takes " + least +
                                       std::to_string(sizeof...(Params)) + " arguments, got " +
                                       std::to_string(num_args));
      }
      *result = self.Invoke(args, num_args, std::index_sequence_for<Params...>()).Detach();
    });
  }
};

}  // namespace detail

// A packed function. Everything here throws Error.
class Function : public Object {
 public:
  static constexpr GRTTag kTag = kGRTFunction;
  static constexpr const char* kNoun = "a function";

  explicit Function(Object function) : Object(std::move(function)) {}

  // Conversions derive from the callable's parameters. `signature` is as in "my.scale(x, by)".
  // A call may leave out the last parameters, as many as there are `defaults`.
  template <class Callable>
  Function(const std::string& signature, Callable callable, std::vector<Value> defaults = {}) {
    using Typed = detail::Typed<Callable, decltype(std::function(callable))>;
    auto typed =
        std::make_unique<Typed>(Typed{signature, std::move(callable), std::move(defaults)});
    typed->CheckDefaults();
    const GRTDeleter deleter = [](void* context) { delete static_cast<Typed*>(context); };
    Object::operator=(
        Create(GRTFuncCreate, signature.c_str(), Typed::Callback, typed.get(), deleter));
    static_cast<void>(typed.release());
  }

  static Function Get(const char* name) { return Function(Create(GRTFuncGet, name)); }

  template <class... Args>
  Value operator()(const Args&... args) const {
    const std::array<Value, sizeof...(Args)> values{Value(args)...};
    GRTValue result{};
    Check(GRTFuncCall(handle(), reinterpret_cast<const GRTValue*>(values.data()), values.size(),
                      &result));
    return Value::Adopt(result);
  }
};

// Calls a registered function by name.
template <class... Args>
Value Call(const char* name, const Args&... args) {
  return Function::Get(name)(args...);
}

// As Register, with defaults for the last parameters: RegisterWithDefaults("my.scale(x, by)",
// Scale, {2.0});
template <class Callable>
void RegisterWithDefaults(const std::string& signature, Callable callable,
                          std::vector<Value> defaults, bool replace = false) {
  const std::string name = signature.substr(0, signature.find('('));
  Check(GRTFuncRegister(name.c_str(),
                        Function(signature, std::move(callable), std::move(defaults)).handle(),
                        replace ? 1 : 0));
}

// Registers under the name in the signature: Register("my.scale(x, by)", Scale);
template <class Callable>
void Register(const std::string& signature, Callable callable, bool replace = false) {
  RegisterWithDefaults(signature, std::move(callable), {}, replace);
}

}  // namespace graphrt::stable
#pragma GCC visibility pop

// Opens the definition of a plugin's entry point, whose body may throw.
#define GRT_STABLE_PLUGIN()                                                   \
  static void GRTStablePluginBody();                                          \
  GRT_PLUGIN_INIT() { return ::graphrt::stable::Guard(GRTStablePluginBody); } \
  static void GRTStablePluginBody()

#endif  // GRAPHRT_STABLE_FUNCTION_H_
