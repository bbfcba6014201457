// The native half of the Python boundary: what Python code cannot do safely or quickly. It is a
// plain library that ctypes loads, and knows only CPython's stable ABI and graphrt's C ABI.
//
// Unless it says otherwise, a function here needs the GIL, and reports failure by returning null or
// false with a Python exception set.
#ifndef GRAPHRT_PYTHON_NATIVE_BRIDGE_H_
#define GRAPHRT_PYTHON_NATIVE_BRIDGE_H_

#include <optional>

#include "cpython.h"
#include "framework.h"

namespace graphrt::python {

// What the Python package hands to GRTPyBind. They live as long as the process.
struct Bindings {
  PyObject* classes;  // A dict from type name to class, for objects that have a class of their own.
  PyObject* object_class;
  PyObject* function_class;
  PyObject* array_class;
  PyObject* dtype_class;
  PyObject* device_class;
  PyObject* make_dtype;   // (code, bits, lanes)
  PyObject* make_device;  // (type, id)
  PyObject* convert;      // (object, may it restart) gives an equivalent that Pack knows.
  PyObject* restore;      // (NDArray, like) gives an array of like's framework.
  PyObject* reword;       // (exception, signature, args, index) gives the exception to raise.
  PyObject* is_watched;  // () tells whether PyTorch may be tracing, which the slow path looks into.
  PyObject* restart_class;  // `convert` raises it with (array, device, stream). See Framework.
  PyObject* allocate;       // (that array, shape, dtype) gives an array of its framework, or None.
  PyObject* exchange_apis;  // A dict from tensor class to the capsule of its C exchange API.
  PyObject* numpy_class;
  PyObject* numpy_export;  // ndarray.__dlpack__
  PyObject* numpy_asarray;
  PyObject* export_options;  // The keywords for __dlpack__.
};
extern Bindings bound;

// Interned when the library is bound. Without a GIL, making them on first use could deadlock with
// the garbage collector.
struct Names {
  PyObject* is_neg;
  PyObject* new_empty;
  PyObject* requires_grad;
  PyObject* storage_offset;
};
extern Names names;

// What packing learns about a call, and unpacking needs.
struct Caller {
  Owned like =
      Owned();  // The first array met. Results take its type; if it is null, they stay NDArrays.
  Framework* framework = nullptr;  // The one that the call is within.

  // If not null, a framework's GPU array fills it in and stops the packing, with no exception set,
  // so that the call can start again within that framework.
  std::optional<Framework>* wanted = nullptr;
  std::optional<bool> is_watched = std::nullopt;  // Asked once for a call.
  bool must_restart() const { return wanted && wanted->has_value(); }
};

// calls.cc
Owned CallPacked(PyObject* function, PyObject* args, bool release_gil, Framework* framework);
PyObject* CallFunction(PyObject* function, PyObject* args, PyObject* keywords);  // As tp_call.

// handle.cc: Python objects that own a GRTObject.
bool IsHandle(PyObject* object);
GRTObject* HandleOf(PyObject* handle);
Owned WrapHandle(GRTObject* borrowed);
PyObject* AdoptHandle(GRTObject* owned);  // Null stays null.
void Release(GRTValue value);

// Python objects inside a GRTObject. Unbox borrows, and gives null for any other object.
GRTObject* Box(PyObject* object);
PyObject* Unbox(const GRTObject* object);
void DropReference(void* object);  // On any thread, with or without the GIL.

// buffer.cc
int GetBuffer(PyObject* self, Py_buffer* view, int flags);
void ReleaseBuffer(PyObject* self, Py_buffer* view);

// errors.cc: true for kGRTOk; otherwise raises the thread's last error.
bool Check(int status);

// Moves the pending exception into the thread's last error, and returns its status.
int ReportException();
int PollSignals();

// dlpack.cc. The fast paths return null with no exception where they do not apply.
GRTObject* ImportFast(PyObject* object, Caller& caller);
Owned ExportFast(GRTObject* array, PyObject* like);

// values.cc. Pack gives an owned value.
bool Pack(PyObject* object, GRTValue& value, Caller& caller);
Owned Unpack(const GRTValue& value, const Caller& caller);

}  // namespace graphrt::python

#endif  // GRAPHRT_PYTHON_NATIVE_BRIDGE_H_
