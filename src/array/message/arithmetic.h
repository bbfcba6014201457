// The arithmetic of messages, for scalars and vectors alike.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_ARITHMETIC_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_ARITHMETIC_H_

#include <graphrt/array/segment.h>

#include "array/core/extremes.h"
#include "array/core/half.h"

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

// A row's result, from the reduction of all `count` of its messages. Every strategy, on every
// device, finishes its rows here. `total` is an A, or a vector of them.
template <class A, class V>
GRT_INLINE V FinishRow(V total, int64_t count, Reducer reduce) {
  if (count == 0) return V{};
  return reduce == Reducer::kMean && count > 1 ? total / static_cast<A>(count) : total;
}

// leaky_relu. A masked score stays -inf whatever the slope.
template <class A>
GRT_INLINE A Activate(A score, A slope) {
  const A scaled = score * slope;
  return score > 0 || score == -static_cast<A>(BitCast<float>(0x7f800000U)) ? score : scaled;
}

}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_ARITHMETIC_H_
