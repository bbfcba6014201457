// The one exception type, and the way to write its messages.
#ifndef GRAPHRT_RUNTIME_ERROR_H_
#define GRAPHRT_RUNTIME_ERROR_H_

#include <graphrt/runtime/dtype.h>
#include <graphrt/runtime/object.h>

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace graphrt {

// Each picks the Python exception class of the same name.
enum class ErrorKind : uint8_t {
  kType = kGRTTypeError,
  kValue = kGRTValueError,
  kIndex = kGRTIndexError,
  kBuffer = kGRTBufferError,
  kMemory = kGRTMemoryError,
  kOS = kGRTOSError,
  kRuntime = kGRTRuntimeError,
};

class GRT_API Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message, int os_code = 0, Ref<Object> cause = {});

  ErrorKind kind() const { return kind_; }

  // The errno of a failed system call, or 0.
  int os_code() const { return os_code_; }

  // What a callback attached, such as the Python exception that it raised; or null.
  const Ref<Object>& cause() const { return cause_; }

 private:
  ErrorKind kind_;
  int os_code_;
  Ref<Object> cause_;
};

// A shape as Python prints it: "(3,)".
GRT_API std::string ToString(std::span<const int64_t> shape);

// The shortest text that reads back as the same number.
GRT_API std::string ToString(double number);

// Joins strings, numbers, dtypes, devices and shapes.
template <class... Parts>
std::string Cat(const Parts&... parts) {
  std::string text;
  const auto append = [&text]<class Part>(const Part& part) {
    if constexpr (std::is_convertible_v<const Part&, std::string_view>) {
      text += std::string_view(part);
    } else if constexpr (std::is_integral_v<Part>) {
      text += std::to_string(part);
    } else {
      text += ToString(part);
    }
  };
  (append(parts), ...);
  return text;
}

// Throws. A message names the function, the argument, what was expected and what was found.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void Fail(ErrorKind kind, const Parts&... parts) {
  throw Error(kind, Cat(parts...));
}

}  // namespace graphrt

#endif  // GRAPHRT_RUNTIME_ERROR_H_
