// Walks several strided arrays of one shape together.
#ifndef GRAPHRT_SRC_RUNTIME_CPU_STRIDED_H_
#define GRAPHRT_SRC_RUNTIME_CPU_STRIDED_H_

#include <graphrt/runtime/ndarray.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>

#include "runtime/ndarray/merged_axes.h"

namespace graphrt::cpu {

// `count` elements of each operand, `step` bytes apart.
struct ElementRun {
  std::array<char*, kMaxOperands> data;
  std::array<int64_t, kMaxOperands> step;
  int64_t count;
};

// Calls `body`, in parallel, on runs that cover the shape once. Axes are merged and ordered to suit
// the first operand, which is the one written. Every tensor has strides and the first one's shape.
void ForEachRun(std::initializer_list<const DLTensor*> operands,
                const std::function<void(const ElementRun&)>& body);

// Imported data may be misaligned, so elements are read and written through these.
template <class T>
T LoadElement(const char* at) {
  if constexpr (std::is_same_v<T, bool>) {
    return *at != 0;  // A foreign bool may hold any byte.
  } else {
    T value;
    std::memcpy(static_cast<void*>(&value), at, sizeof value);
    return value;
  }
}

template <class T>
void StoreElement(char* at, T value) {
  std::memcpy(at, &value, sizeof value);
}

// See DeviceAPI::Copy. A source with zero strides fills.
void CopyElements(const DLTensor& to, const DLTensor& from);

}  // namespace graphrt::cpu

#endif  // GRAPHRT_SRC_RUNTIME_CPU_STRIDED_H_
