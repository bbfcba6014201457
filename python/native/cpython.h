// RAII over CPython's stable ABI. A free-threaded CPython has none, and gets a wheel of its own.
#ifndef GRAPHRT_PYTHON_NATIVE_CPYTHON_H_
#define GRAPHRT_PYTHON_NATIVE_CPYTHON_H_

#include <pyconfig.h>
#ifndef Py_GIL_DISABLED
#define Py_LIMITED_API 0x030B0000  // NOLINT(readability-identifier-naming)
#endif

#include <Python.h>
#include <graphrt/runtime/c_api.h>
#include <unistd.h>

#include <type_traits>
#include <utility>

namespace graphrt::python {

// Runs something that may take the GIL. During shutdown CPython ends such a thread by unwinding its
// stack, which would run destructors without the GIL or abort in a noexcept frame. So the thread
// parks here instead, as it does by itself from Python 3.14 on.
template <class Body>
[[gnu::noinline]] auto MayTakeGil(const Body& body) {
  struct Park {
    bool unwinding = true;
    ~Park() {
      while (unwinding) pause();
    }
  } park;
  if constexpr (std::is_void_v<decltype(body())>) {
    body();
    park.unwinding = false;
  } else {
    const auto result = body();
    park.unwinding = false;
    return result;
  }
}

// An owned reference, or null when a Python exception is set.
class Owned {
 public:
  explicit Owned(PyObject* object = nullptr) : object_(object) {}
  Owned(Owned&& other) noexcept : object_(other.release()) {}
  Owned& operator=(Owned other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Owned() {
    if (object_) MayTakeGil([this] { Py_DECREF(object_); });
  }

  explicit operator bool() const { return object_ != nullptr; }
  PyObject* get() const { return object_; }
  PyObject* release() { return std::exchange(object_, nullptr); }

 private:
  PyObject* object_;
};

inline Owned Share(PyObject* object) { return Owned(Py_XNewRef(object)); }

template <class... Objects>
Owned Call(PyObject* callable, Objects... args) {
  return Owned(
      MayTakeGil([&] { return PyObject_CallFunctionObjArgs(callable, args..., nullptr); }));
}

// Takes the pending exception, with its traceback attached.
inline Owned TakeException() {
  PyObject* type = nullptr;
  PyObject* value = nullptr;
  PyObject* traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  MayTakeGil([&] { PyErr_NormalizeException(&type, &value, &traceback); });
  if (traceback) PyException_SetTraceback(value, traceback);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  return Owned(value);
}

inline void RestoreException(PyObject* exception) {
  PyErr_Restore(Py_NewRef(reinterpret_cast<PyObject*>(Py_TYPE(exception))), Py_NewRef(exception),
                PyException_GetTraceback(exception));
}

// Runs a deleter, which may call into Python, with any pending exception set aside.
template <class Body>
void KeepingException(const Body& body) {
  if (!PyErr_Occurred()) return body();
  const Owned pending = TakeException();
  body();
  RestoreException(pending.get());
}

// Holds the GIL, on any thread. False once the interpreter is shutting down.
class Gil {
 public:
  Gil() : held_(Py_IsInitialized() != 0) {
    if (held_) state_ = MayTakeGil([] { return PyGILState_Ensure(); });
  }
  Gil(const Gil&) = delete;
  Gil& operator=(const Gil&) = delete;
  ~Gil() {
    if (held_) MayTakeGil([this] { PyGILState_Release(state_); });
  }
  explicit operator bool() const { return held_; }

 private:
  bool held_;
  PyGILState_STATE state_{};
};

// Runs `body` alone among the threads that ask for `object`, until it releases the GIL.
template <class Body>
auto Exclusively([[maybe_unused]] PyObject* object, const Body& body) {
#ifdef Py_GIL_DISABLED
  PyCriticalSection section;
  MayTakeGil([&] { PyCriticalSection_Begin(&section, object); });
  const auto result = body();
  MayTakeGil([&] { PyCriticalSection_End(&section); });
  return result;
#else
  return body();
#endif
}

template <class Body>
int WithoutGil(const Body& body) {
  PyThreadState* thread = PyEval_SaveThread();
  const int status = body();
  MayTakeGil([thread] { PyEval_RestoreThread(thread); });
  return status;
}

}  // namespace graphrt::python

#endif  // GRAPHRT_PYTHON_NATIVE_CPYTHON_H_
