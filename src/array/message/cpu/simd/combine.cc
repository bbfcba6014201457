// The elementwise kernels of edgewise.h.
#include "array/core/cpu/simd/vec.h"
#include "array/message/arithmetic.h"
#include "array/message/cpu/simd/edgewise.h"

namespace graphrt::cpu::simd {
namespace {

constexpr int64_t kAhead = 24;

template <class T, int kL, MessageOp kOp, bool kLhsRepeats, bool kRhsRepeats>
void Combine(const PairJob& given) {
  using V = Vec<Acc<T>, kL>;
  const PairJob job = given;  // A copy, which stores cannot alias.
  auto* out = static_cast<Acc<T>*>(job.out);
  for (int64_t edge = 0; edge < job.count; ++edge) {
    const int64_t later = Min(edge + kAhead, job.readable - 1);
    if (job.lhs.prefetch && !job.lhs.repeats)
      Prefetch(job.lhs.base + job.lhs.index[later] * job.lhs.stride, job.lhs.prefetch);
    const auto* lhs_row =
        reinterpret_cast<const T*>(job.lhs.base + job.lhs.index[edge] * job.lhs.stride);
    const T* rhs_row = lhs_row;
    if constexpr (kOp != MessageOp::kCopy) {
      if (job.rhs.prefetch && !job.rhs.repeats)
        Prefetch(job.rhs.base + job.rhs.index[later] * job.rhs.stride, job.rhs.prefetch);
      rhs_row = reinterpret_cast<const T*>(job.rhs.base + job.rhs.index[edge] * job.rhs.stride);
    }
    const auto combine = [&](const T* lhs, const T* rhs) {
      const auto step = [&](int64_t i) {
        const V a = kLhsRepeats ? LoadSplat<kL>(lhs) : Load<kL>(lhs + i);
        const V b = kRhsRepeats ? LoadSplat<kL>(rhs) : Load<kL>(rhs + i);
        Store(out + i, Message<kOp>(a, b));
      };
#pragma GCC unroll 1
      for (int64_t i = 0; i < job.length - kL; i += kL) step(i);
      step(job.length - kL);
      out += job.length;
    };
    combine(lhs_row, rhs_row);
    if constexpr (kOp != MessageOp::kCopy) {
      for (int64_t run = 1; run < job.runs; ++run)
        combine(lhs_row + job.lhs_start[run], rhs_row + job.rhs_start[run]);
    }
  }
}

template <class T, int kL>
void StoreRows(const IndexedRows& given, const void* buffer, int64_t count, int64_t width) {
  const IndexedRows to = given;
  const auto* from = static_cast<const Acc<T>*>(buffer);
  for (int64_t edge = 0; edge < count; ++edge, from += width) {
    if (to.prefetch)
      Prefetch(to.base + to.index[Min(edge + kAhead, count - 1)] * to.stride, to.prefetch);
    auto* row = reinterpret_cast<T*>(to.base + to.index[edge] * to.stride);
#pragma GCC unroll 1
    for (int64_t i = 0; i < width - kL; i += kL) Store(row + i, Load<kL>(from + i));
    Store(row + width - kL, Load<kL>(from + width - kL));
  }
}

template <class A, Reducer kReduce, bool kPosition>
void Fold(void* state, int32_t* __restrict position, const void* buffer, int32_t done,
          int32_t count, int64_t width) {
  auto* __restrict acc = static_cast<A*>(state);
  const auto* __restrict row = static_cast<const A*>(buffer);
  if (done == 0) {
    for (int64_t j = 0; j < width; ++j) acc[j] = kReduce == Reducer::kSum ? 0 : row[j];
    for (int64_t j = 0; kPosition && j < width; ++j) position[j] = 0;
  }
  for (int32_t i = done; i < done + count; ++i, row += width) {
    for (int64_t j = 0; j < width; ++j) {
      if constexpr (kReduce == Reducer::kSum) {
        acc[j] += row[j];
      } else {
        const bool wins = Beats < kReduce == Reducer::kMax > (row[j], acc[j]);
        acc[j] = wins ? row[j] : acc[j];
        if constexpr (kPosition) position[j] = wins ? i : position[j];
      }
    }
  }
}

// e^x = 2^n e^r, with |r| at most ln(2) / 2 and e^r from its Taylor series.
template <class A, class V>
GRT_INLINE V Exp(V x) {
  constexpr bool kSingle = sizeof(A) == 4;
  constexpr int kMantissa = kSingle ? 23 : 52;
  constexpr A kRounder = kSingle ? 0x1.8p23 : 0x1.8p52;  // Adding it leaves n in the low bits.
  constexpr A kLn2High = 0x1.62e4p-1;                    // Short, so that n times it is exact.
  constexpr A kLn2Low = 1.4286068203094172321e-6;
  constexpr A kUnderflow = kSingle ? -87 : -708;
  using Bits = Vec<std::make_unsigned_t<IntOfSize<sizeof(A)>>, sizeof(V) / sizeof(A)>;

  const auto underflows = x < kUnderflow;
  x = underflows ? V{} : x;
  const V shifted = MulAdd(x, Splat<V>(static_cast<A>(1.4426950408889634074)), Splat<V>(kRounder));
  const V n = shifted - kRounder;
  const V r = MulAdd(n, Splat<V>(-kLn2Low), MulAdd(n, Splat<V>(-kLn2High), x));
  constexpr int kDegree = kSingle ? 7 : 13;
  double factorial = kSingle ? 5040.0 : 6227020800.0;
  V series = Splat<V>(static_cast<A>(1 / factorial));
  GRT_UNROLL
  for (int k = kDegree; k > 0; --k) {
    factorial /= k;
    series = MulAdd(series, r, Splat<V>(static_cast<A>(1 / factorial)));
  }
  const auto power =
      BitCast<V>((BitCast<Bits>(shifted) << kMantissa) + BitCast<Bits>(Splat<V>(A{1})));
  return underflows ? V{} : series * power;
}

template <class A>
void ExpAll(void* buffer, int64_t count) {
  constexpr int kL = kLanes<A>;
  auto* values = static_cast<A*>(buffer);
  int64_t i = 0;
  for (; i + kL <= count; i += kL) Store(values + i, Exp<A>(Load<kL>(values + i)));
  if (i == count) return;
  A rest[kL] = {};
  __builtin_memcpy(rest, values + i, (count - i) * sizeof(A));
  Store(rest, Exp<A>(Load<kL>(rest)));
  __builtin_memcpy(values + i, rest, (count - i) * sizeof(A));
}

template <class A, int kL>
void SoftmaxRows(const int64_t* offsets, int64_t rows, int64_t width, void* scores, void* stats) {
  using V = Vec<A, kL>;
  const V lowest = Splat<V>(static_cast<A>(-__builtin_inff()));
  for (int64_t column = 0; column < width; column += kL) {
    A* first = static_cast<A*>(scores) + column;
    A* own = static_cast<A*>(stats) + column;
    for (int64_t row = 0; row < rows; ++row, own += 2 * width) {
      A* const end = first + (offsets[row + 1] - offsets[row]) * width;
      V greatest = lowest;
      for (const A* at = first; at < end; at += width)
        greatest = Extreme<true>(greatest, Load<kL>(at));
      greatest = greatest == lowest ? V{} : greatest;
      V sum{};
      for (A* at = first; at < end; at += width) {
        const V power = Exp<A>(Load<kL>(at) - greatest);
        Store(at, power);
        sum += power;
      }
      const V share = sum == 0 ? V{} : 1 / sum;
      for (; first < end; first += width) Store(first, Load<kL>(first) * share);
      Store(own, greatest);
      Store(own + width, share);
    }
  }
}

template <class A>
SoftmaxKernel PickSoftmax(int64_t width) {
  if (width % kLanes<A> == 0) return SoftmaxRows<A, kLanes<A>>;
  if constexpr (kLanes < A >> 8) {
    if (width % 8 == 0) return SoftmaxRows<A, 8>;
  }
  if constexpr (kLanes < A >> 4) {
    if (width % 4 == 0) return SoftmaxRows<A, 4>;
  }
  return nullptr;
}

template <class A, bool kPosition>
FoldKernel PickFold(Reducer reduce) {
  if (reduce == Reducer::kMax) return Fold<A, Reducer::kMax, kPosition>;
  if (reduce == Reducer::kMin) return Fold<A, Reducer::kMin, kPosition>;
  return Fold<A, Reducer::kSum, false>;
}

}  // namespace

template <>
PairKernel SelectCombine<kIsa>(DType dtype, MessageOp op, bool lhs_repeats, bool rhs_repeats,
                               int64_t length) {
  PairKernel kernel = nullptr;
  FloatTypes::ForMatch(dtype, [&]<class T>(Tag<T>) {
    DispatchLanes<Acc<T>>(length, [&](auto lanes) {
      DispatchEnum<MessageOp::kCopy>(op, [&](auto fixed) {
        constexpr int kL = decltype(lanes)::value;
        constexpr MessageOp kOp = decltype(fixed)::value;
        kernel = Combine<T, kL, kOp, false, false>;
        if constexpr (kOp != MessageOp::kCopy) {
          if (lhs_repeats) kernel = Combine<T, kL, kOp, true, false>;
          if (rhs_repeats) kernel = Combine<T, kL, kOp, false, true>;
        }
      });
    });
  });
  return kernel;
}

template <>
StoreKernel SelectStore<kIsa>(DType dtype, int64_t width) {
  StoreKernel kernel = nullptr;
  FloatTypes::ForMatch(dtype, [&]<class T>(Tag<T>) {
    DispatchLanes<Acc<T>>(width,
                          [&](auto lanes) { kernel = StoreRows<T, decltype(lanes)::value>; });
  });
  return kernel;
}

template <>
FoldKernel SelectFold<kIsa>(DType wide, Reducer reduce, bool with_position) {
  if (wide.bits == 64)
    return with_position ? PickFold<double, true>(reduce) : PickFold<double, false>(reduce);
  return with_position ? PickFold<float, true>(reduce) : PickFold<float, false>(reduce);
}

template <>
SoftmaxKernel SelectSoftmax<kIsa>(DType wide, int64_t width) {
  return wide.bits == 64 ? PickSoftmax<double>(width) : PickSoftmax<float>(width);
}

template <>
ExpKernel SelectExp<kIsa>(DType wide) {
  return wide.bits == 64 ? ExpAll<double> : ExpAll<float>;
}

}  // namespace graphrt::cpu::simd
