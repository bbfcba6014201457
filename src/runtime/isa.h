// The instruction set that SIMD kernels run with.
#ifndef GRAPHRT_SRC_RUNTIME_ISA_H_
#define GRAPHRT_SRC_RUNTIME_ISA_H_

#include <cstdint>
#include <type_traits>

namespace graphrt {

enum class Isa : uint8_t { kBaseline, kAvx2, kAvx512 };

// The best that the CPU has and GRAPHRT_SIMD allows. Throws a value error for an unknown setting.
Isa ActiveIsa();

// Calls `body` with the active instruction set as a compile-time constant.
template <class Body>
decltype(auto) DispatchIsa(const Body& body) {
#ifdef GRT_DEMO  // See cmake/demo.cmake.
  return body(std::integral_constant<Isa, Isa::GRT_DEMO>());
#else
  [[maybe_unused]] const Isa isa = ActiveIsa();
#ifdef __x86_64__
  if (isa == Isa::kAvx512) return body(std::integral_constant<Isa, Isa::kAvx512>());
  if (isa == Isa::kAvx2) return body(std::integral_constant<Isa, Isa::kAvx2>());
#endif
  return body(std::integral_constant<Isa, Isa::kBaseline>());
#endif
}

}  // namespace graphrt

#endif  // GRAPHRT_SRC_RUNTIME_ISA_H_
