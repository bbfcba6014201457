#include <graphrt/runtime/dtype.h>
#include <graphrt/runtime/error.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <optional>

namespace graphrt {
namespace {

struct Family {
  std::string_view name;
  uint8_t bits;  // 0 if the width is free, and follows the name.
};

// Indexed by DLDataTypeCode, so that the newest codes need no particular header.
constexpr auto kFamilies = std::to_array<Family>({
    {"int", 0},
    {"uint", 0},
    {"float", 0},
    {"handle", 0},
    {"bfloat", 0},
    {"complex", 0},
    {"bool", 8},
    {"float8_e3m4", 8},
    {"float8_e4m3", 8},
    {"float8_e4m3b11fnuz", 8},
    {"float8_e4m3fn", 8},
    {"float8_e4m3fnuz", 8},
    {"float8_e5m2", 8},
    {"float8_e5m2fnuz", 8},
    {"float8_e8m0fnu", 8},
    {"float6_e2m3fn", 6},
    {"float6_e3m2fn", 6},
    {"float4_e2m1fn", 4},
    {"bcomplex", 0},
});

// Indexed by DLDeviceType.
constexpr auto kDeviceNames = std::to_array<std::string_view>(
    {"",        "cpu",          "cuda",     "cuda_host", "opencl",  "",
     "",        "vulkan",       "metal",    "vpi",       "rocm",    "rocm_host",
     "ext_dev", "cuda_managed", "oneapi",   "webgpu",    "hexagon", "maia",
     "trn",     "tpu",          "tpu_host", "ascend"});

template <class T>
std::optional<T> ParseNumber(std::string_view text) {
  T number{};
  const char* end = std::to_address(text.end());
  const auto [stop, status] = std::from_chars(std::to_address(text.begin()), end, number);
  if (status != std::errc() || stop != end) return std::nullopt;
  return number;
}

}  // namespace

bool IsValid(DType dtype) {
  if (dtype.code >= kFamilies.size() || dtype.bits == 0 || dtype.lanes == 0) return false;
  if (const uint8_t fixed = kFamilies[dtype.code].bits) return dtype.bits == fixed;
  const bool narrow_allowed = dtype.code == kDLInt || dtype.code == kDLUInt;
  return dtype.bits < 8 ? narrow_allowed : (dtype.bits & (dtype.bits - 1)) == 0;
}

std::string ToString(DType dtype) {
  if (!IsValid(dtype)) {
    return Cat("(code ", +dtype.code, ", ", +dtype.bits, " bits, ", dtype.lanes, " lanes)");
  }
  const Family& family = kFamilies[dtype.code];
  std::string name(family.name);
  if (family.bits == 0) name += std::to_string(dtype.bits);
  return dtype.lanes == 1 ? name : Cat(name, "_x", dtype.lanes);
}

DType ParseDType(std::string_view name) {
  const size_t suffix = name.rfind("_x");
  const std::string_view scalar = name.substr(0, suffix);
  const uint16_t lanes = suffix == std::string_view::npos
                             ? 1
                             : ParseNumber<uint16_t>(name.substr(suffix + 2)).value_or(0);
  for (size_t code = 0; code < kFamilies.size(); ++code) {
    const Family& family = kFamilies[code];
    if (!scalar.starts_with(family.name)) continue;
    const std::string_view rest = scalar.substr(family.name.size());
    if (family.bits != 0 && !rest.empty()) continue;
    const uint8_t bits = family.bits != 0 ? family.bits : ParseNumber<uint8_t>(rest).value_or(0);
    if (const DType dtype(static_cast<uint8_t>(code), bits, lanes); IsValid(dtype)) return dtype;
  }
  Fail(ErrorKind::kType, "must be a dtype such as 'float32' or 'int64', got '", name, "'");
}

std::string ToString(Device device) {
  // A foreign tensor may hold a number that the enum does not.
  uint32_t type = 0;
  std::memcpy(&type, &device.device_type, sizeof type);
  if (type == kDLCPU && device.device_id == 0) return "cpu";
  if (type >= kDeviceNames.size() || kDeviceNames[type].empty()) {
    return Cat("device", type, ":", device.device_id);
  }
  return Cat(kDeviceNames[type], ":", device.device_id);
}

Device ParseDevice(std::string_view name) {
  const size_t colon = name.find(':');
  const auto* known = std::ranges::find(kDeviceNames, name.substr(0, colon));
  const int32_t id = colon == std::string_view::npos
                         ? 0
                         : ParseNumber<int32_t>(name.substr(colon + 1)).value_or(-1);
  if (known == kDeviceNames.end() || known->empty() || id < 0) {
    Fail(ErrorKind::kValue, "must be a device such as 'cpu' or 'cuda:0', got '", name, "'");
  }
  return {static_cast<DLDeviceType>(known - kDeviceNames.begin()), id};
}

}  // namespace graphrt
