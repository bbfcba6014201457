#include <algorithm>
#include <cstring>

#include "bridge.h"

namespace graphrt::python {
namespace {

thread_local Framework* innermost = nullptr;

// Null if that fails, which the call then reports.
GRTObject* Registered(const char* name) {
  GRTObject* function = nullptr;
  GRTFuncGet(name, &function);
  return function;
}

GRTObject* FunctionOf(const char* signature, GRTCallback callback) {
  GRTObject* function = nullptr;
  GRTFuncCreate(signature, callback, nullptr, nullptr, &function);
  return function;
}

bool IsSame(DLDataType a, DLDataType b) { return std::memcmp(&a, &b, sizeof a) == 0; }

bool IsSame(const DLTensor& a, const DLTensor& b) {
  return a.data == b.data && a.ndim == b.ndim && IsSame(a.dtype, b.dtype) &&
         std::equal(a.shape, a.shape + a.ndim, b.shape) &&
         std::equal(a.strides, a.strides + a.ndim, b.strides);
}

}  // namespace

Framework::~Framework() {
  for (const Allocated& one : allocated_) {
    if (one.imported) Release(GRTValueOf(one.imported));
  }
}

Owned Framework::Call(PyObject* function, PyObject* args, bool release_gil) {
  static GRTObject* const kCall = Registered("runtime.cuda.call_in_framework");
  static GRTObject* const kAllocate = FunctionOf("allocate", AllocateCallback);
  static GRTObject* const kBody = FunctionOf("body", BodyCallback);
  function_ = function;
  args_ = args;
  release_gil_ = release_gil;
  const std::array<GRTValue, 4> values{{{kGRTInt, 0, {.integer = device_}},
                                        {kGRTInt, 0, {.integer = stream_}},
                                        GRTValueOf(kAllocate),
                                        GRTValueOf(kBody)}};
  GRTValue none{};
  Framework* outer = std::exchange(innermost, this);
  const int status = GRTFuncCall(kCall, values.data(), values.size(), &none);
  innermost = outer;
  return Check(status) ? std::move(returned_) : Owned();
}

// The GIL is held all the way here, so a Python exception simply stays set.
int Framework::BodyCallback(void* /*context*/, const GRTValue* /*args*/, size_t /*count*/,
                            GRTValue* /*result*/) {
  Framework& self = *innermost;
  self.returned_ = CallPacked(self.function_, self.args_, self.release_gil_, &self);
  return kGRTOk;
}

// Python can get hold of this function through swap_allocator, and call it with anything.
int Framework::AllocateCallback(void* /*context*/, const GRTValue* args, size_t count,
                                GRTValue* result) {
  if (!innermost || count != 3 || args[1].tag != kGRTDType || args[2].tag != kGRTDevice ||
      args[2].as.device.device_id != innermost->device_) {
    return kGRTOk;
  }
  const Gil gil;
  return !gil || innermost->Allocate(args, *result) ? kGRTOk : ReportException();
}

bool Framework::Allocate(const GRTValue* args, GRTValue& result) {
  const Owned shape = Unpack(args[0], {});
  if (!shape) return false;
  Owned own;
  if (IsSame(args[1].as.dtype, dtype_)) {
    own = Owned(MayTakeGil([&] {
      return PyObject_CallMethodObjArgs(array_.get(), names.new_empty, shape.get(), nullptr);
    }));
  } else if (const Owned dtype = Unpack(args[1], {})) {
    own = python::Call(bound.allocate, array_.get(), shape.get(), dtype.get());
  }
  if (!own || own.get() == Py_None) return static_cast<bool>(own);
  Caller caller{.framework = this};
  if (!Pack(own.get(), result, caller)) return false;
  if (result.tag != kGRTArray) return true;  // The core says what is wrong with it.
  Allocated& slot = allocated_[count_++ % allocated_.size()];
  GRTObjectRetain(result.as.object);
  if (GRTObject* oldest = std::exchange(slot.imported, result.as.object))
    Release(GRTValueOf(oldest));
  slot.own = std::move(own);
  return true;
}

bool Framework::Owns(PyObject* object, DLDevice device) const {
  return device.device_type == kDLCUDA && device.device_id == device_ &&
         (PyType_IsSubtype(Py_TYPE(array_.get()), Py_TYPE(object)) ||
          PyType_IsSubtype(Py_TYPE(object), Py_TYPE(array_.get())));
}

bool Framework::Borrow(PyObject* object, GRTObject* imported) const {
  static GRTObject* const kBorrow = Registered("runtime.cuda.borrow");
  DLDevice device{};
  if (!Check(GRTArrayInfo(imported, nullptr, nullptr, nullptr, &device, nullptr))) return false;
  const GRTValue array = GRTValueOf(imported);
  GRTValue none{};
  return !Owns(object, device) || Check(GRTFuncCall(kBorrow, &array, 1, &none));
}

Owned Framework::OwnResult(GRTObject* array, PyObject* like) const {
  const DLTensor* wanted = nullptr;
  uint32_t flags = 0;
  GRTArrayInfo(array, nullptr, nullptr, nullptr, nullptr, &flags);
  if (flags != 0 || GRTArrayTensor(array, &wanted) != kGRTOk || !Owns(like, wanted->device))
    return Owned();
  for (const Allocated& one : allocated_) {
    const DLTensor* made = nullptr;
    if (one.imported && GRTArrayTensor(one.imported, &made) == kGRTOk && IsSame(*made, *wanted))
      return Share(one.own.get());
  }
  return Owned();
}

}  // namespace graphrt::python
