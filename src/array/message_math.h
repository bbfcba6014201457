// The arithmetic of messages, for scalars and vectors alike.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_MATH_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_MATH_H_

#include <graphrt/array/segment.h>

#include "array/half.h"

namespace graphrt {

template <MessageOp kOp, class V>
GRT_INLINE V Message([[maybe_unused]] V a, [[maybe_unused]] V b) {
  if constexpr (kOp == MessageOp::kAdd) return a + b;
  if constexpr (kOp == MessageOp::kSub) return a - b;
  if constexpr (kOp == MessageOp::kMul) return a * b;
  if constexpr (kOp == MessageOp::kDiv) return a / b;
  if constexpr (kOp == MessageOp::kCopy) return a;
}

// The derivatives of op(a, b) by a and by b, times `grad`. Under kCopy, either is the message.
template <class A>
GRT_INLINE A ByFirst(MessageOp op, A grad, A b) {
  if (op == MessageOp::kMul) return grad * b;
  return op == MessageOp::kDiv ? grad / b : grad;
}

template <class A>
GRT_INLINE A BySecond(MessageOp op, A grad, A a, A b) {
  if (op == MessageOp::kMul) return grad * a;
  if (op == MessageOp::kDiv) return -grad * a / b / b;
  return op == MessageOp::kSub ? -grad : grad;
}

// Whether a later `value` replaces `best`. The first of a tie stays, and so does the first NaN.
template <bool kMax, class A>
GRT_INLINE bool Beats(A value, A best) {
  const bool is_number = best == best;                         // NOLINT(misc-redundant-expression)
  return !(kMax ? value <= best : value >= best) & is_number;  // Unlike &&, it has no branch.
}

// leaky_relu. A masked score stays -inf whatever the slope.
template <class A>
GRT_INLINE A Activate(A score, A slope) {
  const A scaled = score * slope;
  return score > 0 || score == -static_cast<A>(BitCast<float>(0x7f800000U)) ? score : scaled;
}

}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_MATH_H_
