// Calls in both directions: from Python into a packed function, and back into a Python callable.
#include <array>

#include "bridge.h"
#include "value_list.h"

namespace graphrt::python {

Bindings bound{};
Names names{};

namespace {

// Lets Python word the pending exception. `index` is of an argument that was not packed, or -1.
Owned Reword(const GRTObject* function, PyObject* args, Py_ssize_t index) {
  const Owned exception = TakeException();
  const char* signature = nullptr;
  if (!Check(GRTFuncSignature(function, &signature))) return Owned();
  const Owned reworded(MayTakeGil([&] {
    return PyObject_CallFunction(bound.reword, "OyOn", exception.get(), signature, args, index);
  }));
  if (reworded) RestoreException(reworded.get());
  return Owned();
}

bool CallPython(PyObject* callable, const GRTValue* args, size_t num_args, GRTValue& result) {
  const Owned tuple(PyTuple_New(static_cast<Py_ssize_t>(num_args)));
  if (!tuple) return false;
  for (size_t i = 0; i < num_args; ++i) {
    Owned item = Unpack(args[i], {});
    if (!item) return false;
    PyTuple_SetItem(tuple.get(), static_cast<Py_ssize_t>(i), item.release());
  }
  const Owned returned(MayTakeGil([&] { return PyObject_CallObject(callable, tuple.get()); }));
  Caller caller;
  return returned && Pack(returned.get(), result, caller);
}

int Trampoline(void* callable, const GRTValue* args, size_t num_args, GRTValue* result) {
  const Gil gil;
  if (!gil) return GRTErrorSet(kGRTRuntimeError, "cannot call Python: it has shut down", nullptr);
  return CallPython(static_cast<PyObject*>(callable), args, num_args, *result) ? kGRTOk
                                                                               : ReportException();
}

}  // namespace

Owned CallPacked(PyObject* function, PyObject* args, bool release_gil, Framework* framework) {
  if (!IsHandle(function) || !PyTuple_Check(args)) {
    return Owned(PyErr_Format(PyExc_TypeError, "cannot call %R with %R", function, args));
  }
  std::optional<Framework> wanted;
  Caller caller{.framework = framework, .wanted = framework ? nullptr : &wanted};
  ValueList values;
  if (!values.PackAll(args, caller)) {
    return wanted ? wanted->Call(function, args, release_gil)
                  : Reword(HandleOf(function), args, static_cast<Py_ssize_t>(values.size()));
  }
  GRTValue result{};
  const auto call = [&] {
    return GRTFuncCall(HandleOf(function), values.data(), values.size(), &result);
  };
  if (!Check(release_gil ? WithoutGil(call) : call())) return Reword(HandleOf(function), args, -1);
  Owned object = Unpack(result, caller);
  Release(result);
  return object;
}

PyObject* CallFunction(PyObject* function, PyObject* args, PyObject* keywords) {
  if (keywords && PyDict_Size(keywords) > 0)
    return PyErr_Format(PyExc_TypeError, "%R takes no keyword arguments", function);
  return CallPacked(function, args, true, nullptr).release();
}

// A builtin that calls `function` with the items of one tuple, which spares the cost of ctypes. A
// brief one keeps the GIL: once released, that may take milliseconds to come back.
extern "C" GRT_API PyObject* GRTPyCaller(PyObject* function, int brief) {
  static std::array<PyMethodDef, 2> methods{
      {{"call",
        [](PyObject* self, PyObject* args) {
          return CallPacked(self, args, true, nullptr).release();
        },
        METH_O, nullptr},
       {"call",
        [](PyObject* self, PyObject* args) {
          return CallPacked(self, args, false, nullptr).release();
        },
        METH_O, nullptr}}};
  return PyCFunction_NewEx(&methods[brief != 0 ? 1 : 0], function, nullptr);
}

extern "C" GRT_API PyObject* GRTPyGetFunction(const char* name) {
  GRTObject* function = nullptr;
  return Check(GRTFuncGet(name, &function)) ? AdoptHandle(function) : nullptr;
}

extern "C" GRT_API PyObject* GRTPyMakeFunction(const char* signature, PyObject* callable) {
  GRTObject* function = nullptr;
  if (!Check(GRTFuncCreate(signature, Trampoline, callable, DropReference, &function)))
    return nullptr;
  Py_INCREF(callable);
  return AdoptHandle(function);
}

extern "C" GRT_API PyObject* GRTPyDescribe(PyObject* handle) {
  if (!IsHandle(handle)) return PyErr_Format(PyExc_TypeError, "not a graphrt object: %R", handle);
  const char* text = GRTObjectTypeName(HandleOf(handle));
  if (GRTValueOf(HandleOf(handle)).tag == kGRTFunction) GRTFuncSignature(HandleOf(handle), &text);
  return Unpack({kGRTCString, 0, {.c_string = text}}, {}).release();
}

// Takes over the entries of `bindings` that Bindings names; it may be given in several parts.
extern "C" GRT_API PyObject* GRTPyBind(PyObject* bindings) {
  const auto slots = std::to_array<std::pair<const char*, PyObject**>>({
      {"classes", &bound.classes},
      {"object_class", &bound.object_class},
      {"function_class", &bound.function_class},
      {"array_class", &bound.array_class},
      {"dtype_class", &bound.dtype_class},
      {"device_class", &bound.device_class},
      {"make_dtype", &bound.make_dtype},
      {"make_device", &bound.make_device},
      {"convert", &bound.convert},
      {"restore", &bound.restore},
      {"reword", &bound.reword},
      {"is_watched", &bound.is_watched},
      {"restart_class", &bound.restart_class},
      {"allocate", &bound.allocate},
      {"exchange_apis", &bound.exchange_apis},
      {"numpy_class", &bound.numpy_class},
      {"numpy_export", &bound.numpy_export},
      {"numpy_asarray", &bound.numpy_asarray},
      {"export_options", &bound.export_options},
  });
  for (const auto& [name, slot] : slots) {
    if (PyObject* object = PyDict_GetItemString(bindings, name)) *slot = Py_NewRef(object);
  }
  GRTSetInterruptPoll(PollSignals);
  const auto intern = PyUnicode_InternFromString;
  if (!names.is_neg) {
    names = {intern("is_neg"), intern("new_empty"), intern("requires_grad"),
             intern("storage_offset")};
  }
  return PyErr_Occurred() ? nullptr : Py_NewRef(Py_None);
}

}  // namespace graphrt::python
