// DLPack capsules, and the fast paths for NumPy and for types with the C exchange API.
#include "bridge.h"

namespace graphrt::python {
namespace {

template <class Managed>
struct Capsule;

template <>
struct Capsule<DLManagedTensor> {
  static constexpr const char* kName = "dltensor";
  static constexpr const char* kUsedName = "used_dltensor";
  static constexpr auto kImport = GRTArrayFromDLPack;
  static constexpr auto kExport = GRTArrayToDLPack;
  static constexpr auto kDelete = GRTDLPackDelete;
  static bool SurvivesFailure(const DLManagedTensor& /*managed*/) { return true; }
};

template <>
struct Capsule<DLManagedTensorVersioned> {
  static constexpr const char* kName = "dltensor_versioned";
  static constexpr const char* kUsedName = "used_dltensor_versioned";
  static constexpr auto kImport = GRTArrayFromDLPackVersioned;
  static constexpr auto kExport = GRTArrayToDLPackVersioned;
  static constexpr auto kDelete = GRTDLPackDeleteVersioned;
  static bool SurvivesFailure(const DLManagedTensorVersioned& managed) {
    return managed.version.major == DLPACK_MAJOR_VERSION;
  }
};

using Versioned = Capsule<DLManagedTensorVersioned>;
using Legacy = Capsule<DLManagedTensor>;

// The name changes first, so that no other thread can take the tensor while the GIL is released.
template <class Managed>
GRTObject* Consume(PyObject* capsule, const GRTExchangeOptions* options) {
  using Kind = Capsule<Managed>;
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, Kind::kName));
  const bool survives = Kind::SurvivesFailure(*managed);
  PyCapsule_SetName(capsule, Kind::kUsedName);
  GRTObject* array = nullptr;
  const auto import = [&] { return Kind::kImport(managed, options, &array); };
  const bool may_copy =
      options && (options->copy == kGRTCopyAlways || options->device.device_type != 0);
  const int status = may_copy ? WithoutGil(import) : import();
  if (status != kGRTOk && survives) PyCapsule_SetName(capsule, Kind::kName);
  Check(status);
  return array;
}

GRTObject* ImportCapsule(PyObject* capsule, const GRTExchangeOptions* options) {
  if (PyCapsule_IsValid(capsule, Versioned::kName))
    return Consume<DLManagedTensorVersioned>(capsule, options);
  if (PyCapsule_IsValid(capsule, Legacy::kName)) return Consume<DLManagedTensor>(capsule, options);
  if (PyCapsule_IsValid(capsule, Versioned::kUsedName) ||
      PyCapsule_IsValid(capsule, Legacy::kUsedName)) {
    PyErr_SetString(PyExc_BufferError, "from_dlpack: the capsule has already been consumed");
  } else {
    PyErr_Format(PyExc_TypeError, "from_dlpack: expected a DLPack capsule, got %R", capsule);
  }
  return nullptr;
}

template <class Managed>
void DestroyCapsule(PyObject* capsule) {
  using Kind = Capsule<Managed>;
  if (!PyCapsule_IsValid(capsule, Kind::kName)) return;  // A consumer has renamed it.
  KeepingException(
      [&] { Kind::kDelete(static_cast<Managed*>(PyCapsule_GetPointer(capsule, Kind::kName))); });
}

template <class Managed>
PyObject* ExportCapsule(GRTObject* array, const GRTExchangeOptions* options) {
  using Kind = Capsule<Managed>;
  Managed* managed = nullptr;
  if (!Check(WithoutGil([&] { return Kind::kExport(array, options, &managed); }))) return nullptr;
  PyObject* capsule = PyCapsule_New(managed, Kind::kName, DestroyCapsule<Managed>);
  if (!capsule) KeepingException([&] { Kind::kDelete(managed); });
  return capsule;
}

// The table of a type that Python has entered in `exchange_apis`, in a version that we speak.
const DLPackExchangeAPI* ExchangeApiOf(PyObject* object) {
  constexpr const char* kName = "dlpack_exchange_api";
  PyObject* capsule =
      PyDict_GetItem(bound.exchange_apis, reinterpret_cast<PyObject*>(Py_TYPE(object)));
  if (!capsule || !PyCapsule_IsValid(capsule, kName)) return nullptr;
  const auto* header =
      static_cast<const DLPackExchangeAPIHeader*>(PyCapsule_GetPointer(capsule, kName));
  while (header && header->version.major != DLPACK_MAJOR_VERSION) header = header->prev_api;
  return reinterpret_cast<const DLPackExchangeAPI*>(header);
}

// The exchange API skips PyTorch's own checks, so they are made here. A conjugate bit can only be
// set on complex data, which is left to the slow path.
bool IsPlainTensor(PyObject* tensor, Caller& caller) {
  if (!caller.is_watched) caller.is_watched = Call(bound.is_watched).get() != Py_False;
  if (caller.is_watched == true) return false;
  return MayTakeGil([&] {
    if (Owned(PyObject_GetAttr(tensor, names.requires_grad)).get() != Py_False) return false;
    return Owned(PyObject_CallMethodObjArgs(tensor, names.is_neg, nullptr)).get() == Py_False;
  });
}

// Rarer dtypes need more care than the fast paths take.
bool IsEveryday(DLDataType dtype) {
  const bool known = dtype.code == kDLInt || dtype.code == kDLFloat || dtype.code == kDLBfloat ||
                     dtype.code == kDLBool;
  const bool sized = dtype.bits >= (dtype.code == kDLInt || dtype.code == kDLBool ? 8 : 16) &&
                     dtype.bits <= (dtype.code == kDLBfloat ? 16 : 64);
  return known && sized && dtype.lanes == 1;
}

// A fake or functional tensor has no storage, and a view of one points just past NULL.
bool HasStorage(PyObject* tensor, const DLTensor& view) {
  const Owned offset(MayTakeGil(
      [&] { return PyObject_CallMethodObjArgs(tensor, names.storage_offset, nullptr); }));
  return offset && reinterpret_cast<uintptr_t>(view.data) + view.byte_offset !=
                       PyLong_AsSize_t(offset.get()) * (view.dtype.bits / 8);
}

// The exchange API orders nothing, so GPU memory can be taken only on its framework's own stream.
bool IsReady(const DLPackExchangeAPI& api, PyObject* object, const DLTensor& view, Caller& caller) {
  if (view.device.device_type == kDLCPU) return true;
  if (caller.framework) return caller.framework->Owns(object, view.device);
  void* stream = nullptr;
  if (view.device.device_type == kDLCUDA && caller.wanted &&
      api.current_work_stream(kDLCUDA, view.device.device_id, &stream) == 0) {
    caller.wanted->emplace(object, view.device.device_id,
                           stream ? reinterpret_cast<intptr_t>(stream) : 1, view.dtype);
  }
  return false;
}

GRTObject* ImportExchanged(const DLPackExchangeAPI& api, PyObject* object, Caller& caller) {
  DLManagedTensorVersioned* managed = nullptr;
  if (MayTakeGil([&] { return api.managed_tensor_from_py_object_no_sync(object, &managed); }) !=
          0 ||
      !managed) {
    return nullptr;
  }
  GRTObject* array = nullptr;
  if (!Versioned::SurvivesFailure(*managed) || !IsEveryday(managed->dl_tensor.dtype) ||
      !IsReady(api, object, managed->dl_tensor, caller) ||
      !HasStorage(object, managed->dl_tensor) ||
      GRTArrayFromDLPackVersioned(managed, nullptr, &array) != kGRTOk) {
    KeepingException([&] { GRTDLPackDeleteVersioned(managed); });
  }
  return array;
}

GRTObject* ImportNumPy(PyObject* object) {
  const Owned args(PyTuple_Pack(1, object));
  if (!args) return nullptr;
  const Owned capsule(PyObject_Call(bound.numpy_export, args.get(), bound.export_options));
  return capsule ? ImportCapsule(capsule.get(), nullptr) : nullptr;
}

}  // namespace

GRTObject* ImportFast(PyObject* object, Caller& caller) {
  GRTObject* array = nullptr;
  if (reinterpret_cast<PyObject*>(Py_TYPE(object)) == bound.numpy_class) {
    array = ImportNumPy(object);
  } else if (const DLPackExchangeAPI* api = ExchangeApiOf(object);
             api && IsPlainTensor(object, caller)) {
    array = ImportExchanged(*api, object, caller);
  }
  // The slow path will either cope or give a better message. Ctrl-C is not an Exception.
  if (!array && PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_Exception)) PyErr_Clear();
  return array;
}

Owned ExportFast(GRTObject* array, PyObject* like) {
  const DLPackExchangeAPI* api = ExchangeApiOf(like);
  DLDataType dtype{};
  DLDevice device{};
  uint32_t flags = 0;
  if (!api || !Check(GRTArrayInfo(array, nullptr, nullptr, &dtype, &device, &flags)) ||
      flags != 0 || !IsEveryday(dtype) || device.device_type != kDLCPU) {
    return Owned();
  }
  DLManagedTensorVersioned* managed = nullptr;
  if (!Check(GRTArrayToDLPackVersioned(array, nullptr, &managed))) return Owned();
  void* result = nullptr;
  MayTakeGil([&] { return api->managed_tensor_to_py_object_no_sync(managed, &result); });
  return Owned(static_cast<PyObject*>(result));
}

// Imports a capsule and marks it used, in one step.
extern "C" GRT_API PyObject* GRTPyImport(PyObject* capsule, const GRTExchangeOptions* options) {
  return AdoptHandle(Exclusively(capsule, [&] { return ImportCapsule(capsule, options); }));
}

extern "C" GRT_API PyObject* GRTPyExport(PyObject* array, int versioned,
                                         const GRTExchangeOptions* options) {
  if (!IsHandle(array)) return PyErr_Format(PyExc_TypeError, "expected an NDArray, got %R", array);
  return versioned ? ExportCapsule<DLManagedTensorVersioned>(HandleOf(array), options)
                   : ExportCapsule<DLManagedTensor>(HandleOf(array), options);
}

}  // namespace graphrt::python
