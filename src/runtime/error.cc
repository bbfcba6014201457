#include <graphrt/runtime/error.h>

#include <array>
#include <charconv>
#include <new>
#include <system_error>

#include "runtime/last_error.h"

namespace graphrt {
namespace {

struct LastError {
  std::string message;
  int os_code = 0;
  Ref<Object> cause;
  bool pending = false;
};
thread_local LastError last_error;

int Record(int status, const char* message, int os_code, Ref<Object> cause) noexcept {
  // The old cause goes first: its deleter may run code that fails in turn.
  {
    const Ref<Object> previous = std::move(last_error.cause);
  }
  try {
    last_error.message = message;
  } catch (const std::bad_alloc&) {
    last_error.message.clear();
  }
  last_error.os_code = os_code;
  last_error.cause = std::move(cause);
  last_error.pending = true;
  return status;
}

int Known(int status) {
  return status >= kGRTTypeError && status <= kGRTRuntimeError ? status : kGRTRuntimeError;
}

}  // namespace

Error::Error(ErrorKind kind, const std::string& message, int os_code, Ref<Object> cause)
    : std::runtime_error(message), kind_(kind), os_code_(os_code), cause_(std::move(cause)) {}

std::string ToString(std::span<const int64_t> shape) {
  std::string text = "(";
  for (size_t i = 0; i < shape.size(); ++i) text += Cat(i > 0 ? ", " : "", shape[i]);
  return text + (shape.size() == 1 ? ",)" : ")");
}

std::string ToString(double number) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr};
}

void FailOS(int code, const std::string& what) {
  throw Error(ErrorKind::kOS, Cat(what, ": ", std::generic_category().message(code)), code);
}

int RecordCurrentException() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return Record(static_cast<int>(error.kind()), error.what(), error.os_code(), error.cause());
  } catch (const std::bad_alloc&) {
    return Record(kGRTMemoryError, "out of memory", 0, {});
  } catch (const std::length_error&) {
    return Record(kGRTMemoryError, "an allocation is too large", 0, {});
  } catch (const std::exception& error) {
    return Record(kGRTRuntimeError, error.what(), 0, {});
  } catch (...) {
    return Record(kGRTRuntimeError, "an exception that is not a std::exception", 0, {});
  }
}

void ForgetLastError() noexcept { last_error.pending = false; }

void ThrowLastError(int status, std::string_view who) {
  const auto kind = static_cast<ErrorKind>(Known(status));
  if (!std::exchange(last_error.pending, false)) {
    Fail(kind, who, ": failed with status ", status, " and no message");
  }
  throw Error(kind, last_error.message, last_error.os_code, std::move(last_error.cause));
}

}  // namespace graphrt

const char* GRTErrorMessage() { return graphrt::last_error.message.c_str(); }

int GRTErrorErrno() { return graphrt::last_error.os_code; }

int GRTErrorSet(int status, const char* message, GRTObject* cause) {
  using graphrt::Object;
  return graphrt::Record(graphrt::Known(status), message ? message : "", 0,
                         graphrt::Ref<Object>(Object::FromHandle(cause)));
}

GRTObject* GRTErrorTakeCause() {
  const graphrt::Object* cause = graphrt::last_error.cause.Detach();
  return cause ? cause->handle() : nullptr;
}
