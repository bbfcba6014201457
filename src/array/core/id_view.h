// Reading and searching ids in code that runs on any device.
#ifndef GRAPHRT_SRC_ARRAY_CORE_ID_VIEW_H_
#define GRAPHRT_SRC_ARRAY_CORE_ID_VIEW_H_

#include <cstdint>

#include "array/core/checks.h"
#include "array/core/half.h"
#include "array/core/prefetch.h"

namespace graphrt {

// Int32 or int64 ids; or, made from a null array, the positions themselves.
struct Ids {
  explicit Ids(const NDArray& ids) : data(Data<void>(ids)), wide(ids && ids.dtype() == kInt64) {}

  GRT_INLINE int64_t operator[](int64_t i) const {
    if (!data) return i;
    return wide ? static_cast<const int64_t*>(data)[i] : static_cast<const int32_t*>(data)[i];
  }
  GRT_INLINE void Set(int64_t i, int64_t id) const {
    if (wide) {
      static_cast<int64_t*>(data)[i] = id;
    } else {
      static_cast<int32_t*>(data)[i] = static_cast<int32_t>(id);
    }
  }

  void Prefetch(int64_t i) const {
    if (data) FetchEarly(static_cast<const char*>(data) + i * (wide ? 8 : 4));
  }

  void* data;
  bool wide;
};

// The first i in [low, high) for which `holds(i)`, or `high`. Once it holds, it holds to the end.
template <class Test>
GRT_INLINE int64_t FirstThat(int64_t low, int64_t high, const Test& holds) {
  int64_t count = high - low;
  for (; count > 1; count -= count / 2) low += holds(low + count / 2 - 1) ? 0 : count / 2;
  return count == 1 && !holds(low) ? low + 1 : low;
}

// The last r in [0, count) with values[r] <= value, where values[0] is.
GRT_INLINE int64_t LastAtMost(const int64_t* values, int64_t count, int64_t value) {
  return FirstThat(1, count, [=](int64_t r) { return values[r] > value; }) - 1;
}

}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_CORE_ID_VIEW_H_
