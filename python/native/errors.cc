// Exceptions to statuses and back. A Python exception travels boxed, as the cause of its error.
#include <sys/syscall.h>

#include <array>
#include <cstring>

#include "bridge.h"

namespace graphrt::python {
namespace {

// Indexed by GRTStatus.
PyObject* ClassOf(int status) {
  const std::array classes = {PyExc_RuntimeError, PyExc_TypeError,   PyExc_ValueError,
                              PyExc_IndexError,   PyExc_BufferError, PyExc_MemoryError,
                              PyExc_OSError};
  return classes[static_cast<size_t>(status) < classes.size() ? status : 0];
}

int StatusOf(PyObject* exception) {
  for (int status = kGRTTypeError; status < kGRTRuntimeError; ++status) {
    if (PyErr_GivenExceptionMatches(exception, ClassOf(status))) return status;
  }
  return kGRTRuntimeError;
}

}  // namespace

bool Check(int status) {
  if (status == kGRTOk) return true;
  GRTObject* cause = GRTErrorTakeCause();
  PyObject* original = Unbox(cause);
  if (original && PyExceptionInstance_Check(original)) {
    RestoreException(original);
  } else {
    const char* text = GRTErrorMessage();
    const auto length = static_cast<Py_ssize_t>(std::strlen(text));
    Owned details(PyUnicode_DecodeUTF8(text, length, "backslashreplace"));
    // With an errno, OSError picks its own subclass, such as FileNotFoundError.
    if (details && status == kGRTOSError && GRTErrorErrno() != 0) {
      details = Owned(Py_BuildValue("iO", GRTErrorErrno(), details.get()));
    }
    if (details) PyErr_SetObject(ClassOf(status), details.get());
  }
  Release(GRTValueOf(cause));
  return false;
}

int ReportException() {
  const Owned exception = TakeException();
  const Owned text(MayTakeGil([&] { return PyObject_Repr(exception.get()); }));
  const char* message = text ? PyUnicode_AsUTF8AndSize(text.get(), nullptr) : nullptr;
  PyErr_Clear();
  GRTObject* cause = Box(exception.get());
  const int status =
      GRTErrorSet(StatusOf(exception.get()), message ? message : "a Python exception", cause);
  GRTObjectRelease(cause);
  return status;
}

int PollSignals() {
  // Python handles signals on the main thread only, so the others need not queue for the GIL.
  if (syscall(SYS_gettid) != getpid()) return kGRTOk;
  const Gil gil;
  if (!gil || MayTakeGil([] { return PyErr_CheckSignals(); }) == 0) return kGRTOk;
  return ReportException();
}

}  // namespace graphrt::python
