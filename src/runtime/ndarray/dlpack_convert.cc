#include <graphrt/runtime/dlpack_convert.h>

#include <bit>
#include <memory>
#include <string>

#include "runtime/cuda_backend.h"
#include "runtime/ndarray/array_access.h"
#include "runtime/ndarray/layout.h"

#if DLPACK_MAJOR_VERSION != 1 || DLPACK_MINOR_VERSION < 3
#error "graphrt needs DLPack 1.3 or a later 1.x"
#endif

namespace graphrt {
namespace {

// All that differs between the two structs.
template <class Managed>
struct Traits;

template <>
struct Traits<DLManagedTensor> {
  static void CheckVersion(DLManagedTensor* /*managed*/) {}
  static uint32_t ReadFlags(const DLManagedTensor& /*managed*/) { return kArrayFromLegacy; }
  static void WriteHeader(DLManagedTensor& /*managed*/, uint32_t /*flags*/, bool /*copied*/) {}
  static constexpr bool kHasFlags = false;
};

template <>
struct Traits<DLManagedTensorVersioned> {
  static void CheckVersion(DLManagedTensorVersioned* managed) {
    const DLPackVersion version = managed->version;
    if (version.major == DLPACK_MAJOR_VERSION) return;
    DLPackDeleter()(managed);
    Fail(ErrorKind::kBuffer, "from_dlpack: the major version must be ", DLPACK_MAJOR_VERSION,
         ", got DLPack ", version.major, ".", version.minor);
  }
  static uint32_t ReadFlags(const DLManagedTensorVersioned& managed) {
    uint32_t flags = 0;
    if (managed.flags & DLPACK_FLAG_BITMASK_READ_ONLY) flags |= kGRTArrayReadOnly;
    if (managed.flags & DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED) flags |= kGRTArrayPadded;
    return flags;
  }
  static void WriteHeader(DLManagedTensorVersioned& managed, uint32_t flags, bool copied) {
    managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
    if (flags & kGRTArrayReadOnly) managed.flags |= DLPACK_FLAG_BITMASK_READ_ONLY;
    if (flags & kGRTArrayPadded) managed.flags |= DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED;
    if (copied) managed.flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
  }
  static constexpr bool kHasFlags = true;
};

// The layout demand that `array` fails, or an empty string.
std::string UnmetLayout(std::string_view who, const NDArray& array,
                        const ExchangeOptions& options) {
  if (options.alignment != 0 && !std::has_single_bit(options.alignment)) {
    Fail(ErrorKind::kValue, who, ": alignment must be 0 or a power of two, got ",
         options.alignment);
  }
  if (!IsAligned(array, options.alignment)) {
    return Cat("the data is not aligned to ", options.alignment, " bytes");
  }
  if (options.contiguous && !array.is_contiguous()) {
    return Cat("shape ", array.shape(), " with strides ", array.strides(), " is not contiguous");
  }
  return {};
}

std::string UnmetDevice(const NDArray& array, const ExchangeOptions& options) {
  if (!options.device || *options.device == array.device()) return {};
  if (*options.device == kCpu && array.device().is_host()) return {};  // Only the label differs.
  return Cat("the data is on ", array.device(), ", not ", *options.device);
}

NDArray CopyAsAsked(std::string_view who, const NDArray& array, const ExchangeOptions& options) {
  const Device target = options.device.value_or(array.device().is_host() ? kCpu : array.device());
  try {
    return array.CopyTo(target, options.alignment);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kRuntime || error.cause()) throw;
    Fail(ErrorKind::kBuffer, who, ": cannot copy from ", array.device(), " to ", target, ": ",
         error.what());
  }
}

template <class Managed>
NDArray Import(Managed* managed, const ExchangeOptions& options) {
  constexpr std::string_view kWho = "from_dlpack";
  if (!managed) Fail(ErrorKind::kBuffer, kWho, ": the managed tensor is NULL");
  Traits<Managed>::CheckVersion(managed);
  uint32_t flags = Traits<Managed>::ReadFlags(*managed);
  if (options.read_only) flags |= kGRTArrayReadOnly;
  NDArray array = ArrayAccess::DescribeForeign(kWho, managed->dl_tensor, flags);

  const std::string layout = UnmetLayout(kWho, array, options);
  if (!layout.empty() && options.copy != CopyMode::kAlways) {
    Fail(ErrorKind::kBuffer, kWho, ": ", layout, "; copy=True would make a copy that is");
  }
  const std::string device = UnmetDevice(array, options);
  if (!device.empty() && options.copy == CopyMode::kNever) {
    Fail(ErrorKind::kBuffer, kWho, ": ", device, ", and copy=False forbids moving it");
  }
  const bool copies = options.copy == CopyMode::kAlways || !device.empty();
  NDArray result = copies ? CopyAsAsked(kWho, array, options) : array;
  if (options.device && !copies) const_cast<DLTensor&>(array.tensor()).device = *options.device;
  ArrayAccess::SetDeleter(array, managed,
                          [](void* context) { DLPackDeleter()(static_cast<Managed*>(context)); });
  return result;
}

// One export. A consumer may scribble on the shape and strides, so they are its own.
template <class Managed>
struct Exported {
  Managed managed{};
  NDArray array;
  std::vector<int64_t> extents;
};

template <class Managed>
std::string WhyCopy(std::string_view who, const NDArray& array, const ExchangeOptions& options) {
  if (std::string why = UnmetLayout(who, array, options); !why.empty()) return why;
  if (std::string why = UnmetDevice(array, options); !why.empty()) return why;
  if (HasNegativeStride(array)) {
    return Cat("strides ", array.strides(), " are negative, which some consumers abort on");
  }
  const bool came_legacy = (ArrayAccess::AllFlags(array) & kArrayFromLegacy) != 0;
  if (!Traits<Managed>::kHasFlags && (array.readonly() ? !came_legacy : options.read_only)) {
    return "the data is read-only, which a legacy tensor cannot say";
  }
  return {};
}

template <class Managed>
DLPackPtr<Managed> Export(const NDArray& array, const ExchangeOptions& options) {
  constexpr std::string_view kWho = "to_dlpack";
  if (array.is_opaque()) {
    Fail(ErrorKind::kBuffer, kWho, ": an opaque array (it holds a ",
         array.opaque_handle()->type_name(), ") has no data to export");
  }
  if (!Traits<Managed>::kHasFlags && (array.flags() & kGRTArrayPadded) &&
      IsBitPacked(array.dtype(), 0)) {
    Fail(ErrorKind::kBuffer, kWho, ": a legacy tensor cannot describe padded ", array.dtype());
  }
  const std::string why = WhyCopy<Managed>(kWho, array, options);
  if (!why.empty() && options.copy == CopyMode::kNever) {
    Fail(ErrorKind::kBuffer, kWho, ": ", why, ", and copy=False forbids a copy");
  }
  const bool copied = !why.empty() || options.copy == CopyMode::kAlways;

  auto exported = std::make_unique<Exported<Managed>>();
  const NDArray& source = exported->array = copied ? CopyAsAsked(kWho, array, options) : array;
  if (const Device device = source.device(); device.device_type == kDLCUDA) {
    if (const cuda::Backend* backend = cuda::BackendIfUsable(device.device_id))
      backend->NoteExport(device.device_id, source.raw_data());
  }
  exported->extents.resize(2 * source.shape().size() + 1);
  Managed& managed = exported->managed;
  managed.dl_tensor = source.tensor();
  if (options.device) managed.dl_tensor.device = *options.device;
  managed.dl_tensor.shape = exported->extents.data();
  managed.dl_tensor.strides = std::ranges::copy(source.shape(), managed.dl_tensor.shape).out;
  std::ranges::copy(source.strides(), managed.dl_tensor.strides);
  const bool protect = options.read_only && !copied;
  Traits<Managed>::WriteHeader(managed, source.flags() | (protect ? kGRTArrayReadOnly : 0), copied);
  managed.deleter = [](Managed* self) {
    delete static_cast<Exported<Managed>*>(self->manager_ctx);
  };
  managed.manager_ctx = exported.release();
  return DLPackPtr<Managed>(&managed);
}

}  // namespace

NDArray FromDLPack(DLManagedTensor* managed, const ExchangeOptions& options) {
  return Import(managed, options);
}

NDArray FromDLPack(DLManagedTensorVersioned* managed, const ExchangeOptions& options) {
  return Import(managed, options);
}

DLPackPtr<DLManagedTensor> ToDLPack(const NDArray& array, const ExchangeOptions& options) {
  return Export<DLManagedTensor>(array, options);
}

DLPackPtr<DLManagedTensorVersioned> ToDLPackVersioned(const NDArray& array,
                                                      const ExchangeOptions& options) {
  return Export<DLManagedTensorVersioned>(array, options);
}

}  // namespace graphrt
