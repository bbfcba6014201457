// The order that maxima and minima go by, on every device.
#ifndef GRAPHRT_SRC_ARRAY_CORE_EXTREMES_H_
#define GRAPHRT_SRC_ARRAY_CORE_EXTREMES_H_

#include "array/core/half.h"

namespace graphrt {

// Whether a later `value` replaces `best`. The first of a tie stays, and so does the first NaN.
template <bool kMax, class A>
GRT_INLINE bool Beats(A value, A best) {
  const bool is_number = best == best;                         // NOLINT(misc-redundant-expression)
  return !(kMax ? value <= best : value >= best) & is_number;  // Unlike &&, it has no branch.
}

}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_CORE_EXTREMES_H_
