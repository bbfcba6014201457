// How kernels read and write features: in packs of up to sixteen bytes, as a row's length allows.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CUDA_FEATURES_CUH_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CUDA_FEATURES_CUH_

#include <graphrt/array/dense.h>

#include "array/core/cuda/grid.cuh"
#include "array/message/arithmetic.h"
#include "array/message/features.h"

namespace graphrt::cuda {

template <class T, int kV>
struct alignas(sizeof(T) * kV < 16 ? sizeof(T) * kV : 16) Pack {
  T at[kV];
};

// 16-bit elements stay two to a word until they are used. Apart, each would take a register.
template <class T, int kV>
  requires(kIsHalf<T> && kV > 1)
struct alignas(2 * kV) Pack<T, kV> {
  uint32_t words[kV / 2];
};

template <class T, int kV>
__device__ Acc<T> Element(const Pack<T, kV>& pack, int i) {
  if constexpr (kV > 1 && std::is_same_v<T, BFloat16>) {
    return BitCast<float>(i % 2 == 0 ? pack.words[i / 2] << 16 : pack.words[i / 2] & 0xffff0000U);
  } else if constexpr (kV > 1 && kIsHalf<T>) {
    return Widen(T{static_cast<uint16_t>(pack.words[i / 2] >> (i % 2 * 16))});
  } else {
    return Widen(pack.at[i]);
  }
}

// The pack of element(0) to element(kV - 1).
template <class T, int kV, class Make>
__device__ Pack<T, kV> PackOf(const Make& element) {
  Pack<T, kV> pack{};
#pragma unroll
  for (int i = 0; i < kV; ++i) {
    if constexpr (kV > 1 && kIsHalf<T>) {
      if (i % 2 == 0) pack.words[i / 2] = element(i).bits | uint32_t{element(i + 1).bits} << 16;
    } else {
      pack.at[i] = element(i);
    }
  }
  return pack;
}

template <class T>
inline constexpr int kFullPack = 16 / sizeof(T);

template <int kV>
using PackSize = std::integral_constant<int, kV>;

template <int kV, class T, class Body>
void DispatchPackUpTo(Tag<T> tag, int64_t length, const Body& body) {
  if constexpr (kV > 1) {
    if (length % kV != 0) return DispatchPackUpTo<kV / 2>(tag, length, body);
  }
  body(tag, PackSize<kV>());
}

// Calls body(Tag<T>, PackSize) with the largest pack that divides `length`. The size never follows
// from an address, so that the order of additions does not either.
template <class Body>
void DispatchPack(DType dtype, int64_t length, const Body& body) {
  FloatTypes::Dispatch(
      dtype, [&]<class T>(Tag<T> tag) { DispatchPackUpTo<kFullPack<T>>(tag, length, body); });
}

// The same with full packs or none, for kernels that are too rarely used to compile at each size.
template <class Body>
void DispatchFullPack(DType dtype, int64_t length, const Body& body) {
  FloatTypes::Dispatch(dtype, [&]<class T>(Tag<T> tag) {
    length % kFullPack<T> == 0 ? body(tag, PackSize<kFullPack<T>>()) : body(tag, PackSize<1>());
  });
}

inline bool HasAlignedPacks(const NDArray& a, int pack) {
  return !a ||
         (Address(a) | RowStrideBytes(a)) % Least<int64_t>(int64_t{pack} * a.dtype().size(), 16) ==
             0;
}

// `a`, or a copy if its packs would be misaligned, as in a slice of columns. Null stays null.
inline NDArray Aligned(const NDArray& a, int pack) {
  return HasAlignedPacks(a, pack) ? a : Clone(a);
}

// An array with dense rows, or none. To be read or written in packs, it must have aligned ones.
template <class T>
struct Matrix {
  Matrix() = default;
  explicit Matrix(const NDArray& a)
      : data(Data<T>(a)), stride(a ? a.strides()[0] : 0), stride_bytes(a ? RowStrideBytes(a) : 0) {}

  __device__ explicit operator bool() const { return data != nullptr; }
  __device__ Acc<T> operator()(int64_t row, int64_t column) const {
    return Widen(data[row * stride + column]);
  }

  // `column` is a multiple of kV.
  template <int kV>
  __device__ Pack<T, kV> Load(int64_t row, int64_t column) const {
    return *reinterpret_cast<const Pack<T, kV>*>(data + column + row * stride);
  }

  // With `repeat`, the one element fills the pack.
  template <int kV>
  __device__ Pack<T, kV> Load(int64_t row, int64_t column, bool repeat) const {
    if (kV == 1 || !repeat) return Load<kV>(row, column);
    return PackOf<T, kV>([one = data[row * stride + column]](int) { return one; });
  }

  // Starts a load from each of the first `count` rows. The other packs are zeros.
  template <int kV, int kN, class Id>
  __device__ void Gather(const Id (&rows)[kN], int count, int64_t column,
                         Pack<T, kV> (&packs)[kN]) const {
    // In bytes, and with no sign to extend, an address is two instructions.
    const auto* first = reinterpret_cast<const char*>(data + column);
#pragma unroll
    for (int e = 0; e < kN; ++e) {
      const char* row =
          first +
          static_cast<int64_t>(static_cast<std::make_unsigned_t<Id>>(rows[e])) * stride_bytes;
      packs[e] = e < count ? *reinterpret_cast<const Pack<T, kV>*>(row) : Pack<T, kV>{};
    }
  }

  template <int kV>
  __device__ void Store(int64_t row, int64_t column, const Pack<Acc<T>, kV>& values) const {
    *reinterpret_cast<Pack<T, kV>*>(data + row * stride + column) =
        PackOf<T, kV>([&](int i) { return Round<T>(values.at[i]); });
  }

  T* data = nullptr;
  int64_t stride = 0;
  int64_t stride_bytes = 0;
};

struct OperandColumns {
  int64_t lhs;
  int64_t rhs;
};

// Finds the columns of both operands that make a column of the result.
class ColumnMap {
 public:
  explicit ColumnMap(const Broadcast& broadcast) : count_(static_cast<int>(broadcast.axes.size())) {
    if (count_ > kMostAxes) {
      Fail(ErrorKind::kValue, "on a GPU, operands may take turns to broadcast at most ", kMostAxes,
           " times, got ", count_);
    }
    for (int i = 0; i < count_; ++i) axes_[i] = broadcast.axes[count_ - 1 - i];
  }

  __device__ OperandColumns operator()(int64_t column) const {
    OperandColumns columns{0, 0};
#pragma unroll
    for (int i = 0; i < kMostAxes; ++i) {
      if (i == count_) break;
      const Quotient split =
          i + 1 == count_ ? Quotient{0, column} : Divide(column, axes_[i].extent);
      columns.lhs += split.rest * axes_[i].lhs;
      columns.rhs += split.rest * axes_[i].rhs;
      column = split.whole;
    }
    return columns;
  }

  // Whether one element of the operand serves a whole pack.
  __device__ bool lhs_repeats() const { return axes_[0].lhs == 0; }
  __device__ bool rhs_repeats() const { return axes_[0].rhs == 0; }

 private:
  static constexpr int kMostAxes = 8;
  int count_;
  Broadcast::Axis axes_[kMostAxes] = {};  // Innermost first.
};

template <class A>
__device__ A Combine(MessageOp op, A a, A b) {
  if (op == MessageOp::kMul) return a * b;
  if (op == MessageOp::kAdd) return a + b;
  if (op == MessageOp::kSub) return a - b;
  return op == MessageOp::kDiv ? a / b : a;
}

template <class A>
__device__ A Infinity() {
  return static_cast<A>(BitCast<float>(0x7f800000U));
}

}  // namespace graphrt::cuda

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CUDA_FEATURES_CUH_
