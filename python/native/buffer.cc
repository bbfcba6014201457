// The buffer protocol of NDArray.
#include "bridge.h"

namespace graphrt::python {
namespace {

// The struct module's code, or null if it has none.
const char* FormatOf(DLDataType dtype) {
  if (dtype.lanes != 1) return nullptr;
  const auto pick = [bits = dtype.bits](const char* b8, const char* b16, const char* b32,
                                        const char* b64, const char* b128) -> const char* {
    if (bits == 8) return b8;
    if (bits == 16) return b16;
    if (bits == 32) return b32;
    if (bits == 64) return b64;
    return bits == 128 ? b128 : nullptr;
  };
  switch (dtype.code) {
    case kDLInt:
      return pick("b", "h", "i", "l", nullptr);
    case kDLUInt:
      return pick("B", "H", "I", "L", nullptr);
    case kDLFloat:
      return pick(nullptr, "e", "f", "d", nullptr);
    case kDLComplex:
      return pick(nullptr, nullptr, nullptr, "Zf", "Zd");
    case kDLBool:
      return "?";
    default:
      return nullptr;
  }
}

// The order that the consumer demands: 'C', 'F', 'A' for either, or 0.
char DemandedOrder(int flags) {
  const auto has = [flags](int demand) { return (flags & demand) == demand; };
  if (has(PyBUF_C_CONTIGUOUS) || !has(PyBUF_STRIDES)) return 'C';
  if (has(PyBUF_F_CONTIGUOUS)) return 'F';
  return has(PyBUF_ANY_CONTIGUOUS) ? 'A' : 0;
}

int Refuse(const char* why) {
  PyErr_Format(PyExc_BufferError, "the array has no such buffer: %s", why);
  return -1;
}

}  // namespace

int GetBuffer(PyObject* self, Py_buffer* view, int flags) {
  view->obj = nullptr;
  DLDevice device{};
  uint32_t array_flags = 0;
  const DLTensor* tensor = nullptr;
  if (!Check(GRTArrayInfo(HandleOf(self), nullptr, nullptr, nullptr, &device, &array_flags)))
    return -1;
  if (array_flags & kGRTArrayOpaque) return Refuse("it is opaque");
  if (device.device_type != kDLCPU && device.device_type != kDLCUDAHost &&
      device.device_type != kDLROCMHost) {
    return Refuse("it is not in host memory");
  }
  if (!Check(GRTArrayTensor(HandleOf(self), &tensor))) return -1;
  const char* format = FormatOf(tensor->dtype);
  if (!format) return Refuse("the buffer protocol cannot name its dtype");
  const bool readonly = (array_flags & kGRTArrayReadOnly) != 0;
  if (readonly && (flags & PyBUF_WRITABLE)) return Refuse("it is read-only");

  const int ndim = tensor->ndim;
  auto* extents = static_cast<Py_ssize_t*>(PyMem_Calloc(2 * ndim + 1, sizeof(Py_ssize_t)));
  if (!extents) {
    PyErr_NoMemory();
    return -1;
  }
  *view = {};
  view->buf = tensor->data ? tensor->data : extents;  // Consumers dislike NULL even when empty.
  view->len = view->itemsize = tensor->dtype.bits / 8;
  view->readonly = readonly ? 1 : 0;
  view->ndim = ndim;
  view->internal = view->shape = extents;
  view->strides = extents + ndim;
  for (int i = 0; i < ndim; ++i) {
    view->len *= view->shape[i] = tensor->shape[i];
    view->strides[i] = tensor->strides[i] * view->itemsize;
  }
  if (const char order = DemandedOrder(flags); order && !PyBuffer_IsContiguous(view, order)) {
    PyMem_Free(extents);
    return Refuse("it is not contiguous");
  }
  if (flags & PyBUF_FORMAT) view->format = const_cast<char*>(format);
  if ((flags & PyBUF_STRIDES) != PyBUF_STRIDES || ndim == 0) view->strides = nullptr;
  if (!(flags & PyBUF_ND) || ndim == 0) view->shape = nullptr;
  if (!(flags & PyBUF_ND)) view->ndim = 1;
  view->obj = Py_NewRef(self);
  return 0;
}

void ReleaseBuffer(PyObject* /*self*/, Py_buffer* view) { PyMem_Free(view->internal); }

}  // namespace graphrt::python
