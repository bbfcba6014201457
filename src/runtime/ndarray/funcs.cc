// NDArray's own methods as packed functions.
#include <graphrt/runtime/registry.h>

#include "runtime/ndarray/layout.h"

namespace graphrt {

GRT_REGISTER("runtime.shape(a)", [](const NDArray& a) { return ToShape(a.shape()); });
GRT_REGISTER("runtime.strides(a)", [](const NDArray& a) { return ToShape(a.strides()); });
GRT_REGISTER("runtime.dtype(a)", [](const NDArray& a) { return a.dtype(); });
GRT_REGISTER("runtime.device(a)", [](const NDArray& a) { return a.device(); });
GRT_REGISTER("runtime.flags(a)", [](const NDArray& a) { return a.flags(); });
GRT_REGISTER("runtime.is_contiguous(a)", [](const NDArray& a) { return a.is_contiguous(); });
GRT_REGISTER("runtime.as_readonly(a)", [](const NDArray& a) { return a.AsReadOnly(); });
GRT_REGISTER("runtime.opaque_handle(a)", [](const NDArray& a) { return a.opaque_handle(); });
GRT_REGISTER("runtime.opaque(shape, dtype, device, handle)", NDArray::Opaque);
GRT_REGISTER("runtime.data_ptr(a)",
             [](const NDArray& a) { return reinterpret_cast<intptr_t>(a.raw_data()); });
GRT_REGISTER("runtime.copy_to(a, device)",
             [](const NDArray& a, Device device) { return a.CopyTo(device); });
GRT_REGISTER("runtime.as_bytes(a)", AsBytes);

// The same memory under another dtype of the same size. A dtype narrower than a byte is padded.
GRT_REGISTER("runtime.reinterpret(a, dtype)", [](const NDArray& a, DType dtype) {
  DLTensor tensor = a.tensor();
  if (dtype.size() != a.dtype().size() || IsBitPacked(a.dtype(), a.flags())) {
    Fail(ErrorKind::kType, "view: dtype must have the size of ", a.dtype(), ", got ", dtype);
  }
  tensor.dtype = dtype;
  if (!IsBitPacked(dtype, a.flags())) return a.View(tensor);
  const Object* owner = a.object().get();
  NDArray view = NDArray::Wrap(
      tensor, owner->handle(), [](void* held) { GRTObjectRelease(static_cast<GRTObject*>(held)); },
      a.flags() | kGRTArrayPadded);
  owner->Retain();
  return view;
});

GRT_REGISTER("runtime.parse_dtype(dtype)", [](DType dtype) { return dtype; });
GRT_REGISTER("runtime.parse_device(device)", [](Device device) { return device; });
GRT_REGISTER("runtime.dtype_name(code, bits, lanes)",
             [](uint8_t code, uint8_t bits, uint16_t lanes) {
               return ToString(DType(code, bits, lanes));
             });
GRT_REGISTER("runtime.device_name(type, id)", [](uint8_t type, int32_t id) {
  constexpr uint8_t kLastInEnumRange = 31;
  if (type > kLastInEnumRange) Fail(ErrorKind::kValue, "DLPack names no device of type ", +type);
  return ToString(Device(static_cast<DLDeviceType>(type), id));
});

}  // namespace graphrt
