#include <graphrt/runtime/registry.h>

#include "runtime/cuda_loader.h"

namespace graphrt {
namespace {

#ifdef _OPENMP
constexpr bool kOpenMp = true;
#else
constexpr bool kOpenMp = false;
#endif

std::vector<std::pair<std::string, Value>> BuildInfo() {
  return {{"version", GRT_VERSION},
          {"abi", Cat(GRT_ABI_MAJOR, ".", GRT_ABI_MINOR)},
          {"dlpack", Cat(DLPACK_MAJOR_VERSION, ".", DLPACK_MINOR_VERSION)},
          {"simd", GetFunc("runtime.simd")()},
          {"openmp", kOpenMp},
          {"cuda", !cuda::InstalledLibrary().empty()},
          {"dmlc", GRT_WITH_DMLC != 0}};
}

}  // namespace

GRT_REGISTER("runtime.build_info()", BuildInfo);

}  // namespace graphrt
