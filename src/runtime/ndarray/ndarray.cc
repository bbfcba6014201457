#include <graphrt/runtime/ndarray.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/cuda_backend.h"
#include "runtime/device_api.h"
#include "runtime/ndarray/array_access.h"
#include "runtime/ndarray/layout.h"

namespace graphrt {
namespace {

constexpr uint32_t kCallerFlags = kGRTArrayReadOnly | kGRTArrayPadded;

// On these devices `data` is a handle, to which no offset can be added.
bool HasHandles(Device device) {
  const DLDeviceType type = device.device_type;
  return type == kDLOpenCL || type == kDLVulkan || type == kDLMetal || type == kDLWebGPU;
}

void ReleaseOwner(void* owner) { static_cast<const ArrayObject*>(owner)->Release(); }

DLTensor RowMajor(ShapeView shape, DType dtype, Device device) {
  return {nullptr,
          device,
          static_cast<int32_t>(shape.size()),
          dtype,
          const_cast<int64_t*>(shape.data()),
          nullptr,
          0};
}

void CheckDevice(std::string_view who, ErrorKind kind, const DLDevice& device) {
  // Read as a number, because a foreign tensor may hold one that the enum does not.
  int32_t type = 0;
  std::memcpy(&type, &device.device_type, sizeof type);
  constexpr int32_t kLastInEnumRange = 31;
  if (type < kDLCPU || type > kLastInEnumRange || device.device_id < 0) {
    Fail(kind, who, ": DLPack names no device of type ", type, " and id ", device.device_id);
  }
}

// Every element's address must be computable without overflow.
void CheckReach(std::string_view who, const DLTensor& tensor, int64_t row_major_bytes) {
  const int64_t item = DType(tensor.dtype).size();
  int64_t below = 0;
  int64_t above = tensor.strides ? item : row_major_bytes;
  bool overflow = false;
  for (int i = 0; tensor.strides && i < tensor.ndim; ++i) {
    int64_t reach = 0;
    overflow |= __builtin_mul_overflow(tensor.shape[i] - 1, tensor.strides[i], &reach);
    overflow |= __builtin_mul_overflow(reach, item, &reach);
    overflow |= reach < 0 ? __builtin_sub_overflow(below, reach, &below)
                          : __builtin_add_overflow(above, reach, &above);
  }
  uintptr_t first = 0;
  uintptr_t last = 0;
  int64_t span = 0;
  overflow |=
      __builtin_add_overflow(reinterpret_cast<uintptr_t>(tensor.data), tensor.byte_offset, &first);
  overflow |= __builtin_add_overflow(first, above, &last);
  overflow |= __builtin_add_overflow(below, above, &span);
  if (overflow || (first < static_cast<uintptr_t>(below) && !HasHandles(tensor.device))) {
    Fail(ErrorKind::kBuffer, who, ": the strides and byte_offset reach outside the address space");
  }
}

}  // namespace

ArrayObject::~ArrayObject() {
  if (!deleter_) return;
  const auto* import = static_cast<const cuda::Import*>(import_.get());
  import&& deleter_ != ReleaseOwner ? import->Free(context_, deleter_) : deleter_(context_);
}

NDArray ArrayAccess::Create(const DLTensor& tensor, uint32_t flags) {
  NDArray array{Ref<ArrayObject>(new ArrayObject())};
  ArrayObject& object = Mutable(array);
  const auto ndim = static_cast<size_t>(tensor.ndim);
  object.extents_.resize(2 * ndim + 1);  // One spare, so that a 0-d array's pointers are not null.
  object.flags_ = flags;
  object.tensor_ = tensor;
  int64_t* shape = object.tensor_.shape = object.extents_.data();
  int64_t* strides = object.tensor_.strides = shape + ndim;

  object.size_ = 1;
  for (size_t i = 0; i < ndim; ++i) object.size_ *= shape[i] = tensor.shape[i];
  object.contiguous_ = true;
  int64_t row_major = 1;
  for (size_t i = ndim; i-- > 0;) {
    const bool matters = tensor.strides && object.size_ > 0 && shape[i] > 1;
    strides[i] = matters ? tensor.strides[i] : row_major;
    object.contiguous_ = object.contiguous_ && strides[i] == row_major;
    row_major *= std::max<int64_t>(shape[i], 1);
  }
  if (!HasHandles(tensor.device)) {
    if (tensor.data && object.size_ > 0) {
      object.tensor_.data = static_cast<char*>(tensor.data) + tensor.byte_offset;
    }
    object.tensor_.byte_offset = 0;
  }
  return array;
}

NDArray ArrayAccess::Describe(std::string_view who, const DLTensor& tensor, uint32_t flags) {
  constexpr ErrorKind kKind = ErrorKind::kBuffer;
  if (tensor.ndim < 0 || tensor.ndim > kMaxDims) {
    Fail(kKind, who, ": ndim must be between 0 and ", kMaxDims, ", got ", tensor.ndim);
  }
  if (tensor.ndim > 0 && !tensor.shape)
    Fail(kKind, who, ": shape is NULL, but ndim is ", tensor.ndim);
  const DType dtype = tensor.dtype;
  if (!IsValid(dtype)) Fail(kKind, who, ": DLPack names no dtype ", dtype);
  CheckDevice(who, kKind, tensor.device);
  const ShapeView shape(tensor.shape, tensor.ndim);
  if (std::ranges::any_of(shape, [](int64_t extent) { return extent < 0; })) {
    Fail(kKind, who, ": shape must not be negative, got ", shape);
  }
  const std::optional<int64_t> bytes = BoundingBytes(shape, dtype);
  if (!bytes) Fail(kKind, who, ": the size of shape ", shape, " overflows 64 bits");
  if (std::ranges::find(shape, 0) == shape.end()) {
    if (!tensor.data) Fail(kKind, who, ": data is NULL, but shape ", shape, " has elements");
    CheckReach(who, tensor, *bytes);
  }
  NDArray array = Create(tensor, flags);
  if (IsBitPacked(dtype, flags) && !array.is_contiguous()) {
    Fail(kKind, who, ": a bit-packed ", dtype, " array must be contiguous, got strides ",
         array.strides());
  }
  return array;
}

NDArray ArrayAccess::DescribeForeign(std::string_view who, const DLTensor& tensor, uint32_t flags) {
  NDArray array = Describe(who, tensor, flags);
  const Device device = array.device();
  if (device.device_type != kDLCUDA) return array;
  if (const cuda::Backend* backend = cuda::BackendIfUsable(device.device_id))
    Mutable(array).import_ = backend->NoteImport(array);
  return array;
}

void ArrayAccess::SetDeleter(const NDArray& fresh, void* context, GRTDeleter deleter) noexcept {
  Mutable(fresh).context_ = context;
  Mutable(fresh).deleter_ = deleter;
}

void ArrayAccess::AddFlags(const NDArray& fresh, uint32_t flags) noexcept {
  Mutable(fresh).flags_ |= flags;
}

void ArrayAccess::MakeOpaque(const NDArray& fresh, Ref<Object> handle) noexcept {
  Mutable(fresh).opaque_ = std::move(handle);
  Mutable(fresh).contiguous_ = false;
}

const ArrayObject& ArrayAccess::Owner(const NDArray& array) {
  const ArrayObject& object = *array.object();
  return object.deleter_ == ReleaseOwner ? *static_cast<const ArrayObject*>(object.context_)
                                         : object;
}

void* ArrayAccess::ContextOf(const NDArray& array, GRTDeleter deleter) {
  const ArrayObject& owner = Owner(array);
  return owner.deleter_ == deleter ? owner.context_ : nullptr;
}

NDArray NDArray::Empty(const Shape& shape, DType dtype, Device device, uint64_t alignment) {
  const int64_t bytes = BytesToAllocate("empty", shape, dtype);
  CheckDevice("empty", ErrorKind::kValue, device);
  if (alignment != 0 && !std::has_single_bit(alignment)) {
    Fail(ErrorKind::kValue, "empty: alignment must be a power of two, got ", alignment);
  }
  const DeviceAPI& api = DeviceAPI::For(device);
  NDArray array = ArrayAccess::Create(RowMajor(shape, dtype, device), 0);
  if (bytes > 0) {
    const Allocation memory = api.Allocate(device, bytes, std::max(alignment, kAlignment));
    const_cast<DLTensor&>(array.tensor()).data = memory.data;
    ArrayAccess::SetDeleter(array, memory.context, memory.deleter);
  }
  return array;
}

NDArray NDArray::Wrap(const DLTensor& tensor, void* context, GRTDeleter deleter, uint32_t flags) {
  if ((flags & ~kCallerFlags) != 0) Fail(ErrorKind::kValue, "wrap: unknown flags in ", flags);
  NDArray array = ArrayAccess::DescribeForeign("wrap", tensor, flags);
  ArrayAccess::SetDeleter(array, context, deleter);
  return array;
}

NDArray NDArray::Opaque(const Shape& shape, DType dtype, Device device, Ref<Object> handle) {
  BytesToAllocate("opaque", shape, dtype);
  CheckDevice("opaque", ErrorKind::kValue, device);
  if (!handle) Fail(ErrorKind::kValue, "opaque: handle must not be null");
  NDArray array = ArrayAccess::Create(RowMajor(shape, dtype, device), kGRTArrayOpaque);
  ArrayAccess::MakeOpaque(array, std::move(handle));
  return array;
}

uint32_t NDArray::flags() const { return object_->flags_ & (kCallerFlags | kGRTArrayOpaque); }

const Ref<Object>& NDArray::opaque_handle() const {
  if (!is_opaque()) Fail(ErrorKind::kType, "expected an opaque array, got an ordinary one");
  return object_->opaque_;
}

NDArray NDArray::ViewUnchecked(const DLTensor& prototype) const {
  if (is_opaque()) FailOpaque();
  NDArray view = ArrayAccess::Describe("view", prototype, object_->flags_);
  const ArrayObject& owner = ArrayAccess::Owner(*this);
  const_cast<ArrayObject&>(*view.object_).import_ = owner.import_;
  owner.Retain();
  ArrayAccess::SetDeleter(view, const_cast<ArrayObject*>(&owner), ReleaseOwner);
  return view;
}

NDArray NDArray::View(const DLTensor& prototype) const {
  NDArray view = ViewUnchecked(prototype);
  if (view.device() != device()) {
    Fail(ErrorKind::kValue, "view: the device must be the source's, ", device(), ", got ",
         view.device());
  }
  const ByteRange outer = SpannedBytes(*this);
  const ByteRange inner = SpannedBytes(view);
  if (view.size() > 0 && (inner.begin < outer.begin || inner.end > outer.end)) {
    Fail(ErrorKind::kValue, "view: it must lie within the source's ", outer.end - outer.begin,
         " bytes, got bytes ", static_cast<int64_t>(inner.begin - outer.begin), " to ",
         static_cast<int64_t>(inner.end - outer.begin));
  }
  return view;
}

NDArray NDArray::AsReadOnly() const {
  if (readonly()) return *this;
  NDArray view = ViewUnchecked(tensor());
  // The legacy exemption is for data that was already read-only when it arrived.
  const_cast<ArrayObject&>(*view.object_).flags_ = flags() | kGRTArrayReadOnly;
  return view;
}

NDArray NDArray::CopyTo(Device target, uint64_t alignment) const {
  if (is_opaque()) FailOpaque();
  const Device own = device().is_host() ? kCpu : device();
  const DeviceAPI& api = DeviceAPI::For(own);
  NDArray copy = Empty(ToShape(shape()), dtype(), target, alignment);
  ArrayAccess::AddFlags(copy, flags() & kGRTArrayPadded);
  if (own != (target.is_host() ? kCpu : target)) {
    Transfer(copy, is_contiguous() ? *this : CopyTo(own), true);
  } else if (IsBitPacked(dtype(), flags())) {
    api.Copy(AsBytes(copy), AsBytes(*this));
  } else {
    api.Copy(copy, *this);
  }
  return copy;
}

void NDArray::FailOpaque() const {
  Fail(ErrorKind::kType, "an opaque array (it holds a ", object_->opaque_->type_name(),
       ") has no data, strides or views");
}

void NDArray::CheckAccess(DType expected, size_t alignment, bool write) const {
  if (dtype() != expected)
    Fail(ErrorKind::kType, "data: the array is ", dtype(), ", not ", expected);
  if (write && readonly()) Fail(ErrorKind::kValue, "data: the array is read-only");
  if (!IsAligned(*this, alignment)) {
    Fail(ErrorKind::kValue, "data: the array is not aligned to ", alignment, " bytes");
  }
}

}  // namespace graphrt
