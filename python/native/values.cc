// Python objects to packed values and back.
#include <algorithm>
#include <cstring>

#include "bridge.h"
#include "value_list.h"

namespace graphrt::python {
namespace {

bool IsOfType(PyObject* object, PyObject* type) {
  return reinterpret_cast<PyObject*>(Py_TYPE(object)) == type;
}

bool IsOpaque(const GRTObject* array) {
  uint32_t flags = 0;
  GRTArrayInfo(array, nullptr, nullptr, nullptr, nullptr, &flags);
  return (flags & kGRTArrayOpaque) != 0;
}

template <class Item>
bool Create(int (*create)(const Item*, size_t, GRTObject**), const Item* data, size_t size,
            GRTValue& value) {
  GRTObject* object = nullptr;
  if (!data || !Check(create(data, size, &object))) return false;
  value = GRTValueOf(object);
  return true;
}

bool PackInt(PyObject* object, GRTValue& value) {
  int overflow = 0;
  value = {kGRTInt, 0, {.integer = PyLong_AsLongLongAndOverflow(object, &overflow)}};
  if (overflow != 0) PyErr_Format(PyExc_ValueError, "%R does not fit in int64", object);
  return overflow == 0;
}

// DType and Device keep the eight bytes of their value in `_bits`.
bool PackBits(PyObject* object, GRTTag tag, GRTValue& value) {
  const Owned bits(PyObject_GetAttrString(object, "_bits"));
  if (!bits) return false;
  value = {tag, 0, {.integer = PyLong_AsLongLong(bits.get())}};
  return !PyErr_Occurred();
}

// A tuple of ints is a shape; any other sequence is a list.
bool PackSequence(PyObject* sequence, GRTValue& value, Caller& caller) {
  const Owned tuple(PySequence_Tuple(sequence));  // A list might change while its items convert.
  if (!tuple || Py_EnterRecursiveCall(" while packing an argument")) return false;
  ValueList items;
  const bool packed = items.PackAll(tuple.get(), caller);
  Py_LeaveRecursiveCall();
  if (!packed) return false;
  const auto is_int = [](const GRTValue& item) { return item.tag == kGRTInt; };
  if (!PyTuple_Check(sequence) || !std::all_of(items.data(), items.data() + items.size(), is_int)) {
    return Create<GRTValue>(GRTListCreate, items.data(), items.size(), value);
  }
  auto* extents = static_cast<int64_t*>(PyMem_Calloc(items.size() + 1, sizeof(int64_t)));
  if (!extents) return PyErr_NoMemory() != nullptr;
  for (size_t i = 0; i < items.size(); ++i) extents[i] = items.data()[i].as.integer;
  const bool created = Create<int64_t>(GRTShapeCreate, extents, items.size(), value);
  PyMem_Free(extents);
  return created;
}

enum class Outcome : uint8_t { kFailed, kPacked, kUnknown };

Outcome PackKnown(PyObject* object, GRTValue& value, Caller& caller) {
  const auto outcome = [](bool packed) { return packed ? Outcome::kPacked : Outcome::kFailed; };
  Py_ssize_t size = 0;
  if (object == Py_None) {
    value = {};
  } else if (PyBool_Check(object)) {
    value = {kGRTBool, 0, {.integer = object == Py_True ? 1 : 0}};
  } else if (PyLong_CheckExact(object)) {
    return outcome(PackInt(object, value));
  } else if (PyFloat_CheckExact(object)) {
    value = {kGRTFloat, 0, {.real = PyFloat_AsDouble(object)}};
  } else if (PyUnicode_CheckExact(object)) {
    const char* text = PyUnicode_AsUTF8AndSize(object, &size);
    return outcome(Create(GRTStringCreate, text, size, value));
  } else if (IsHandle(object)) {
    GRTObjectRetain(HandleOf(object));
    value = GRTValueOf(HandleOf(object));
  } else if (GRTObject* array = ImportFast(object, caller)) {
    value = GRTValueOf(array);
  } else if (PyErr_Occurred() || caller.must_restart()) {
    return Outcome::kFailed;
  } else if (PyTuple_Check(object) || PyList_Check(object)) {
    return outcome(PackSequence(object, value, caller));
  } else if (PyBytes_Check(object)) {
    return outcome(
        Create<char>(GRTBytesCreate, PyBytes_AsString(object), PyBytes_Size(object), value));
  } else if (IsOfType(object, bound.dtype_class)) {
    return outcome(PackBits(object, kGRTDType, value));
  } else if (IsOfType(object, bound.device_class)) {
    return outcome(PackBits(object, kGRTDevice, value));
  } else {
    return Outcome::kUnknown;
  }
  return Outcome::kPacked;
}

Owned UnpackArray(GRTObject* array, const Caller& caller) {
  PyObject* like = caller.like.get();
  if (!like || IsHandle(like) || IsOpaque(array)) return WrapHandle(array);
  if (Owned own = caller.framework ? caller.framework->OwnResult(array, like) : Owned()) return own;
  if (Owned fast = ExportFast(array, like); fast || PyErr_Occurred()) return fast;
  const Owned handle = WrapHandle(array);
  if (!handle) return Owned();
  return IsOfType(like, bound.numpy_class) ? Call(bound.numpy_asarray, handle.get())
                                           : Call(bound.restore, handle.get(), like);
}

Owned UnpackText(const GRTValue& value) {
  const char* data = value.as.c_string;
  size_t size = 0;
  if (value.tag == kGRTCString) {
    size = std::strlen(data);
  } else if (!Check(GRTBytesView(value.as.object, &data, &size))) {
    return Owned();
  }
  const auto length = static_cast<Py_ssize_t>(size);
  return Owned(value.tag == kGRTBytes ? PyBytes_FromStringAndSize(data, length)
                                      : PyUnicode_DecodeUTF8(data, length, "backslashreplace"));
}

Owned UnpackShape(const GRTObject* shape) {
  const int64_t* data = nullptr;
  size_t size = 0;
  if (!Check(GRTShapeView(shape, &data, &size))) return Owned();
  Owned tuple(PyTuple_New(static_cast<Py_ssize_t>(size)));
  for (size_t i = 0; tuple && i < size; ++i) {
    PyObject* extent = PyLong_FromLongLong(data[i]);
    if (!extent) return Owned();
    PyTuple_SetItem(tuple.get(), static_cast<Py_ssize_t>(i), extent);
  }
  return tuple;
}

Owned UnpackList(const GRTObject* list, const Caller& caller) {
  const GRTValue* data = nullptr;
  size_t size = 0;
  if (!Check(GRTListView(list, &data, &size)) ||
      Py_EnterRecursiveCall(" while unpacking a result")) {
    return Owned();
  }
  Owned items(PyList_New(0));
  for (size_t i = 0; items && i < size; ++i) {
    const Owned item = Unpack(data[i], caller);
    if (!item || PyList_Append(items.get(), item.get()) != 0) items = Owned();
  }
  Py_LeaveRecursiveCall();
  return items;
}

// After `convert` has raised. Always false.
bool NoteRestart(Caller& caller) {
  if (!caller.wanted || !PyErr_ExceptionMatches(bound.restart_class)) return false;
  const Owned details(PyObject_GetAttrString(TakeException().get(), "args"));
  PyObject* array = nullptr;
  int device = 0;
  long long stream = 0;  // NOLINT(google-runtime-int): CPython's type.
  if (details && PyArg_ParseTuple(details.get(), "OiL", &array, &device, &stream))
    caller.wanted->emplace(array, device, stream);
  return false;
}

}  // namespace

bool Pack(PyObject* object, GRTValue& value, Caller& caller) {
  Outcome outcome = PackKnown(object, value, caller);
  if (outcome == Outcome::kUnknown) {
    const Owned converted = Call(bound.convert, object, caller.wanted ? Py_True : Py_False);
    if (!converted) return NoteRestart(caller);
    outcome = PackKnown(converted.get(), value, caller);
  }
  if (outcome == Outcome::kUnknown) PyErr_Format(PyExc_TypeError, "cannot pass %R", object);
  if (outcome != Outcome::kPacked) return false;
  if (value.tag != kGRTArray || IsOpaque(value.as.object)) return true;
  if (!caller.like) caller.like = Share(object);
  if (!caller.framework || caller.framework->Borrow(object, value.as.object)) return true;
  Release(std::exchange(value, {}));
  return false;
}

Owned Unpack(const GRTValue& value, const Caller& caller) {
  switch (value.tag) {
    case kGRTNone:
      return Share(Py_None);
    case kGRTBool:
      return Owned(PyBool_FromLong(value.as.integer != 0 ? 1 : 0));
    case kGRTInt:
      return Owned(PyLong_FromLongLong(value.as.integer));
    case kGRTFloat:
      return Owned(PyFloat_FromDouble(value.as.real));
    case kGRTDType:
      return Owned(MayTakeGil([dtype = value.as.dtype] {
        return PyObject_CallFunction(bound.make_dtype, "iii", dtype.code, dtype.bits, dtype.lanes);
      }));
    case kGRTDevice:
      return Owned(MayTakeGil([device = value.as.device] {
        return PyObject_CallFunction(bound.make_device, "ii", device.device_type, device.device_id);
      }));
    case kGRTCString:
    case kGRTString:
    case kGRTBytes:
      return UnpackText(value);
    case kGRTShape:
      return UnpackShape(value.as.object);
    case kGRTList:
      return UnpackList(value.as.object, caller);
    case kGRTArray:
      return UnpackArray(value.as.object, caller);
    default:
      PyObject* boxed = Unbox(value.as.object);
      return boxed ? Share(boxed) : WrapHandle(value.as.object);
  }
}

}  // namespace graphrt::python
