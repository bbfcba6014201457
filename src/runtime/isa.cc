#include "runtime/isa.h"

#include <graphrt/runtime/registry.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace graphrt {
namespace {

constexpr std::array<std::string_view, 3> kNames = {"baseline", "avx2", "avx512"};

Isa BestSupported() {
#ifdef __x86_64__
  __builtin_cpu_init();
  std::array<unsigned, 4> leaf{};
  const bool f16c =
      __get_cpuid(1, leaf.data(), &leaf[1], &leaf[2], &leaf[3]) && (leaf[2] & bit_F16C);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && f16c) {
#ifdef GRT_EMULATE_AVX512
    return Isa::kAvx512;
#endif
    const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
    return avx512 ? Isa::kAvx512 : Isa::kAvx2;
  }
#endif
  return Isa::kBaseline;
}

Isa Capped(std::string_view cap) {
  const auto* name = std::ranges::find(kNames, cap);
  if (name == kNames.end()) {
    Fail(ErrorKind::kValue, "GRAPHRT_SIMD must be baseline, avx2 or avx512, got '", cap, "'");
  }
  return std::min(BestSupported(), static_cast<Isa>(name - kNames.begin()));
}

constexpr int kUnset = -1;
std::atomic<int> active{kUnset};

std::string_view ActiveName() { return kNames[static_cast<size_t>(ActiveIsa())]; }

}  // namespace

Isa ActiveIsa() {
#ifdef GRT_DEMO
  return Isa::GRT_DEMO;
#endif
  if (active.load(std::memory_order_relaxed) == kUnset) {
    const char* cap = std::getenv("GRAPHRT_SIMD");
    active = static_cast<int>(Capped(cap && *cap ? cap : kNames.back()));
  }
  return static_cast<Isa>(active.load(std::memory_order_relaxed));
}

GRT_REGISTER("runtime.simd()", ActiveName);

// Replaces GRAPHRT_SIMD while no kernel runs, and returns the instruction set now in use.
GRT_REGISTER("testing.set_simd(cap)", [](std::string_view cap) {
  active = static_cast<int>(Capped(cap));
  return ActiveName();
});

}  // namespace graphrt
