// The process-wide table of packed functions. Every function here is safe under threads and fork.
#ifndef GRAPHRT_RUNTIME_REGISTRY_H_
#define GRAPHRT_RUNTIME_REGISTRY_H_

#include <graphrt/runtime/packed_func.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace graphrt {

// Throws a value error for an empty name, or a taken one without `replace`. Whoever already holds
// a replaced or removed function can go on calling it.
GRT_API void RegisterFunc(std::string_view name, PackedFunc function, bool replace = false);

// Registers under the name in the function's signature.
GRT_API void RegisterFunc(const PackedFunc& function);

// Both throw a value error for an unknown name.
GRT_API void RemoveFunc(std::string_view name);
GRT_API PackedFunc GetFunc(std::string_view name);

GRT_API std::optional<PackedFunc> FindFunc(std::string_view name);

// Sorted.
GRT_API std::vector<std::string> ListFuncs();

// Loads a plugin for good and runs its GRT_PLUGIN_INIT, unless that has already succeeded. Throws
// an OS error for a file that is no plugin, and a runtime error for another ABI version.
GRT_API void LoadLibrary(const std::string& path);

}  // namespace graphrt

#define GRT_CONCAT_EXPANDED(a, b) a##b
#define GRT_CONCAT(a, b) GRT_CONCAT_EXPANDED(a, b)

// Registers a callable when its library loads: GRT_REGISTER("my.scale(x, by)", Scale);
// Defaults for its last parameters may follow: GRT_REGISTER("my.scale(x, by)", Scale, {2.0});
#define GRT_REGISTER(signature, ...)                                        \
  [[maybe_unused]] static const bool GRT_CONCAT(kRegistered, __COUNTER__) = \
      (::graphrt::RegisterFunc(::graphrt::PackedFunc(signature, __VA_ARGS__)), true)

#endif  // GRAPHRT_RUNTIME_REGISTRY_H_
