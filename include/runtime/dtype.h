// Element types and devices, as DLPack describes them, and their names.
#ifndef GRAPHRT_RUNTIME_DTYPE_H_
#define GRAPHRT_RUNTIME_DTYPE_H_

#include <graphrt/runtime/c_api.h>

#include <complex>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

namespace graphrt {

// DLDataType with comparison. The two convert implicitly.
struct DType : DLDataType {
  constexpr DType(DLDataType dtype) : DLDataType(dtype) {}
  constexpr DType(uint8_t type_code, uint8_t type_bits, uint16_t type_lanes = 1)
      : DLDataType{type_code, type_bits, type_lanes} {}

  // Bytes per element, rounded up.
  constexpr int64_t size() const { return (int64_t{bits} * lanes + 7) / 8; }
  constexpr bool is_integer() const { return lanes == 1 && (code == kDLInt || code == kDLUInt); }

  friend constexpr bool operator==(DType a, DType b) {
    return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
  }
};

// DLDevice with comparison. The two convert implicitly.
struct Device : DLDevice {
  constexpr Device(DLDevice device) : DLDevice(device) {}
  constexpr Device(DLDeviceType type, int32_t id) : DLDevice{type, id} {}

  // Whether the memory is ordinary or pinned host memory, which CPU kernels can use.
  constexpr bool is_host() const {
    return device_type == kDLCPU || device_type == kDLCUDAHost || device_type == kDLROCMHost;
  }

  friend constexpr bool operator==(Device a, Device b) {
    return a.device_type == b.device_type && a.device_id == b.device_id;
  }
};

inline constexpr DType kBool{kDLBool, 8};
inline constexpr DType kUInt8{kDLUInt, 8};
inline constexpr DType kInt32{kDLInt, 32};
inline constexpr DType kInt64{kDLInt, 64};
inline constexpr DType kFloat16{kDLFloat, 16};
inline constexpr DType kBFloat16{kDLBfloat, 16};
inline constexpr DType kFloat32{kDLFloat, 32};
inline constexpr DType kFloat64{kDLFloat, 64};
inline constexpr Device kCpu{kDLCPU, 0};

// Storage for the 16-bit floats.
struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

template <class T>
constexpr DType DTypeOf() {
  constexpr auto kBits = static_cast<uint8_t>(8 * sizeof(T));
  if constexpr (std::is_same_v<T, bool>) {
    return kBool;
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return kBFloat16;
  } else if constexpr (std::is_integral_v<T>) {
    return {std::is_signed_v<T> ? kDLInt : kDLUInt, kBits};
  } else if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, Float16>) {
    return {kDLFloat, kBits};
  } else {
    static_assert(std::is_same_v<T, std::complex<typename T::value_type>>);
    return {kDLComplex, kBits};
  }
}

// NumPy's and ml_dtypes' names ("float32", "float8_e4m3fn"); lanes add a suffix, as in "int8_x4".
GRT_API std::string ToString(DType dtype);

// "cpu", "cuda:1" and so on.
GRT_API std::string ToString(Device device);

// The inverses of ToString. An unknown dtype is a type error, an unknown device a value error.
GRT_API DType ParseDType(std::string_view name);
GRT_API Device ParseDevice(std::string_view name);

// Whether DLPack names this combination of code and width.
GRT_API bool IsValid(DType dtype);

}  // namespace graphrt

#endif  // GRAPHRT_RUNTIME_DTYPE_H_
