// How kernels read and write features: in packs of sixteen bytes where a row's length allows.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CUDA_FEATURES_CUH_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CUDA_FEATURES_CUH_

#include "array/core/cuda/grid.cuh"
#include "array/message/arithmetic.h"
#include "array/message/features.h"

namespace graphrt::cuda {

template <class T, int kV>
struct alignas(sizeof(T) * kV) Pack {
  T at[kV];
};

template <class T>
inline constexpr int kFullPack = 16 / sizeof(T);

// Calls body(Tag<T>, the pack size as a constant). The size follows from `length` alone, and never
// from an address, so that the order of additions does too.
template <class Body>
void DispatchPack(DType dtype, int64_t length, const Body& body) {
  FloatTypes::Dispatch(dtype, [&]<class T>(Tag<T> tag) {
    if (length % kFullPack<T> == 0) return body(tag, std::integral_constant<int, kFullPack<T>>());
    body(tag, std::integral_constant<int, 1>());
  });
}

// An array with dense rows, or none.
template <class T>
struct Matrix {
  Matrix() = default;
  explicit Matrix(const NDArray& a)
      : data(Data<T>(a)),
        stride(a ? a.strides()[0] : 0),
        aligned(!a || (Address(a) | RowStrideBytes(a)) % 16 == 0) {}

  __device__ explicit operator bool() const { return data != nullptr; }
  __device__ Acc<T> operator()(int64_t row, int64_t column) const {
    return Widen(data[row * stride + column]);
  }

  // `column` is a multiple of kV. With `repeat`, the one element fills the pack.
  template <int kV>
  __device__ Pack<T, kV> Load(int64_t row, int64_t column, bool repeat = false) const {
    const T* from = data + row * stride + column;
    if (kV > 1 && aligned && !repeat) return *reinterpret_cast<const Pack<T, kV>*>(from);
    Pack<T, kV> pack;
#pragma unroll
    for (int i = 0; i < kV; ++i) pack.at[i] = repeat && i > 0 ? pack.at[0] : from[i];
    return pack;
  }

  template <int kV>
  __device__ void Store(int64_t row, int64_t column, const Pack<Acc<T>, kV>& values) const {
    Pack<T, kV> pack;
#pragma unroll
    for (int i = 0; i < kV; ++i) pack.at[i] = Round<T>(values.at[i]);
    T* to = data + row * stride + column;
    if (kV > 1 && sizeof pack == 16 && aligned) {
      *reinterpret_cast<Pack<T, kV>*>(to) = pack;
    } else {
#pragma unroll
      for (int i = 0; i < kV; ++i) to[i] = pack.at[i];
    }
  }

  T* data = nullptr;
  int64_t stride = 0;
  bool aligned = true;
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
