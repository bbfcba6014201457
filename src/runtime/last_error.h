// Carries errors across the C ABI, in both directions, through a record that each thread has.
#ifndef GRAPHRT_SRC_RUNTIME_LAST_ERROR_H_
#define GRAPHRT_SRC_RUNTIME_LAST_ERROR_H_

#include <graphrt/runtime/error.h>

#include <string>
#include <string_view>

namespace graphrt {

// Call inside a catch block. Returns the GRTStatus.
int RecordCurrentException() noexcept;

void ForgetLastError() noexcept;
[[noreturn]] void ThrowLastError(int status, std::string_view who);

// Throws an OS error: `what`, then the text of errno `code`.
[[noreturn]] void FailOS(int code, const std::string& what);

// Runs the body of a C entry point.
template <class Body>
int CatchAll(const Body& body) noexcept {
  try {
    body();
    return kGRTOk;
  } catch (...) {
    return RecordCurrentException();
  }
}

// Runs a C callback that returns a status, and throws the error that it recorded.
template <class Callback>
void CallForeign(std::string_view who, const Callback& callback) {
  ForgetLastError();
  if (const int status = callback(); status != kGRTOk) ThrowLastError(status, who);
}

}  // namespace graphrt

#endif  // GRAPHRT_SRC_RUNTIME_LAST_ERROR_H_
