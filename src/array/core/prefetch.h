#ifndef GRAPHRT_SRC_ARRAY_CORE_PREFETCH_H_
#define GRAPHRT_SRC_ARRAY_CORE_PREFETCH_H_

namespace graphrt {

// GCC takes a function that only prefetches to have no effect, and drops the calls to it. The empty
// statement here is an effect.
[[gnu::always_inline]] inline void FetchEarly(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");
}

}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_CORE_PREFETCH_H_
