// Ownership in both directions: Python objects that hold a GRTObject, and the reverse.
#include <array>
#include <cstring>

#include "bridge.h"

namespace graphrt::python {
namespace {

constexpr const char* kBoxName = "python.object";

struct Handle {
  PyObject header;
  GRTObject* object;
};

PyTypeObject* handle_type = nullptr;

void Deallocate(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  Release(GRTValueOf(HandleOf(self)));
  reinterpret_cast<freefunc>(PyType_GetSlot(type, Py_tp_free))(self);
  Py_DECREF(reinterpret_cast<PyObject*>(type));
}

PyObject* MakeType(const char* name, PyType_Slot* slots, PyObject* base) {
  constexpr auto kFlags =
      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION;
  PyType_Spec spec{name, sizeof(Handle), 0, kFlags, slots};
  return PyType_FromSpecWithBases(&spec, base);
}

Owned Instantiate(PyObject* type, GRTObject* borrowed) {
  Owned self(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type), 0));
  if (self) GRTObjectRetain(reinterpret_cast<Handle*>(self.get())->object = borrowed);
  return self;
}

}  // namespace

bool IsHandle(PyObject* object) { return PyType_IsSubtype(Py_TYPE(object), handle_type) != 0; }

GRTObject* HandleOf(PyObject* handle) { return reinterpret_cast<Handle*>(handle)->object; }

Owned WrapHandle(GRTObject* borrowed) {
  if (GRTValueOf(borrowed).tag == kGRTArray) return Instantiate(bound.array_class, borrowed);
  if (GRTValueOf(borrowed).tag == kGRTFunction) return Instantiate(bound.function_class, borrowed);
  PyObject* type = PyDict_GetItemString(bound.classes, GRTObjectTypeName(borrowed));
  return Instantiate(type ? type : bound.object_class, borrowed);
}

PyObject* AdoptHandle(GRTObject* owned) {
  if (!owned) return nullptr;
  Owned handle = WrapHandle(owned);
  Release(GRTValueOf(owned));
  return handle.release();
}

void Release(GRTValue value) {
  if (value.tag >= kGRTObject) KeepingException([&] { GRTObjectRelease(value.as.object); });
}

void DropReference(void* object) {
  // After shutdown the object's memory is the operating system's to reclaim.
  if (const Gil gil; gil) const Owned dropped(static_cast<PyObject*>(object));
}

GRTObject* Box(PyObject* object) {
  GRTObject* box = nullptr;
  if (GRTObjectCreate(kBoxName, object, DropReference, &box) == kGRTOk) Py_INCREF(object);
  return box;
}

PyObject* Unbox(const GRTObject* object) {
  void* context = nullptr;
  if (std::strcmp(GRTObjectTypeName(object), kBoxName) == 0)
    GRTObjectContext(object, kBoxName, &context);
  return static_cast<PyObject*>(context);
}

// The base classes: for any object; for arrays, with the buffer protocol; and for functions.
extern "C" GRT_API PyObject* GRTPyBaseTypes() {
  static std::array<PyType_Slot, 2> handle_slots{
      {{Py_tp_dealloc, reinterpret_cast<void*>(Deallocate)}, {}}};
  static std::array<PyType_Slot, 3> array_slots{
      {{Py_bf_getbuffer, reinterpret_cast<void*>(GetBuffer)},
       {Py_bf_releasebuffer, reinterpret_cast<void*>(ReleaseBuffer)},
       {}}};
  static std::array<PyType_Slot, 2> function_slots{
      {{Py_tp_call, reinterpret_cast<void*>(CallFunction)}, {}}};
  static PyObject* const kHandle = MakeType("graphrt._ffi.Handle", handle_slots.data(), nullptr);
  if (!kHandle) return nullptr;
  handle_type = reinterpret_cast<PyTypeObject*>(kHandle);
  return Py_BuildValue("ONN", kHandle,
                       MakeType("graphrt._ffi.ArrayHandle", array_slots.data(), kHandle),
                       MakeType("graphrt._ffi.FunctionHandle", function_slots.data(), kHandle));
}

// A second Python object, of class `type`, for the same native object.
extern "C" GRT_API PyObject* GRTPyRewrap(PyObject* type, PyObject* handle) {
  if (!PyType_Check(type) ||
      !PyType_IsSubtype(reinterpret_cast<PyTypeObject*>(type), handle_type) || !IsHandle(handle)) {
    return PyErr_Format(PyExc_TypeError, "cannot rewrap %R as %R", handle, type);
  }
  return Instantiate(type, HandleOf(handle)).release();
}

// A read-only attribute of `type` that calls `getter`, as a property does, but from native code.
extern "C" GRT_API PyObject* GRTPyGetter(PyObject* type, PyObject* name, PyObject* doc,
                                         PyObject* getter) {
  const char* name_text = PyUnicode_AsUTF8AndSize(name, nullptr);
  const char* doc_text = name_text ? PyUnicode_AsUTF8AndSize(doc, nullptr) : nullptr;
  if (!doc_text) return nullptr;
  // A descriptor does not own its definition, so this and the three objects last as long as a
  // class.
  auto* definition = static_cast<PyGetSetDef*>(PyMem_Malloc(sizeof(PyGetSetDef)));
  if (!definition) return PyErr_NoMemory();
  for (PyObject* kept : {name, doc, getter}) Py_INCREF(kept);
  const auto get = [](PyObject* self, void* closure) {
    return Call(static_cast<PyObject*>(closure), self).release();
  };
  *definition = {name_text, get, nullptr, doc_text, getter};
  return PyDescr_NewGetSet(reinterpret_cast<PyTypeObject*>(type), definition);
}

// A native object that keeps `object` alive, and turns back into it when a call returns it.
extern "C" GRT_API PyObject* GRTPyBox(PyObject* object) {
  GRTObject* box = Box(object);
  return box ? AdoptHandle(box) : PyErr_NoMemory();
}

}  // namespace graphrt::python
