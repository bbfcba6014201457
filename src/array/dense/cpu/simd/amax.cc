// Floats are compared as integers that sort the same way, with NaN on top. An integer maximum may
// be taken in any order, so the compiler vectorises it and the result cannot depend on the split.
#include "array/dense/cpu/simd/amax.h"

#include "array/core/cpu/simd/vec.h"

namespace graphrt::cpu::simd {
namespace {

template <class T>
struct Order {
  using Key = T;
  GRT_INLINE static Key ToKey(T value) { return value; }
  GRT_INLINE static T FromKey(Key key) { return key; }
};

template <class T>
  requires(!std::is_integral_v<T>)
struct Order<T> {
  using Key = IntOfSize<sizeof(T)>;
  static constexpr auto kMagnitude = static_cast<Key>(~uint64_t{0} >> (65 - 8 * sizeof(T)));

  GRT_INLINE static Key Flip(Key bits) {
    return static_cast<Key>(bits ^ ((bits >> (8 * sizeof(T) - 1)) & kMagnitude));
  }
  GRT_INLINE static Key ToKey(T value) {
    const auto bits = BitCast<Key>(value);
    const auto infinity = BitCast<Key>(Round<T>(static_cast<Acc<T>>(__builtin_inff())));
    return (bits & kMagnitude) > infinity ? kMagnitude : Flip(bits);
  }
  GRT_INLINE static T FromKey(Key key) { return BitCast<T>(Flip(key)); }
};

// A dense run is read as rows of several vectors, whose maxima do not wait on each other.
template <class T>
GRT_INLINE T MaxOfRun(const T* in, int64_t count, int64_t stride) {
  constexpr int64_t kWidth = 4 * kVectorBytes / sizeof(T);
  auto best = Order<T>::ToKey(in[0]);
  int64_t i = 0;
  if (stride == 1 && count >= 2 * kWidth) {
    typename Order<T>::Key lanes[kWidth];
    for (auto& lane : lanes) lane = best;
    for (; i + kWidth <= count; i += kWidth) {
#pragma GCC unroll 4
      for (int64_t j = 0; j < kWidth; ++j) lanes[j] = Max(lanes[j], Order<T>::ToKey(in[i + j]));
    }
    for (const auto lane : lanes) best = Max(best, lane);
  }
  for (; i < count; ++i) best = Max(best, Order<T>::ToKey(in[i * stride]));
  return Order<T>::FromKey(best);
}

template <class T>
GRT_INLINE void MaxOfRows(T* out, const T* in, const AmaxJob& job, int64_t stride) {
  typename Order<T>::Key best[kAmaxColumns];
  const int64_t width = job.inner.extent;
  for (int64_t j = 0; j < width; ++j) best[j] = Order<T>::ToKey(in[j * stride]);
  for (int64_t i = 1; i < job.reduced.extent; ++i) {
    const T* row = in + i * job.reduced.stride;
    for (int64_t j = 0; j < width; ++j) best[j] = Max(best[j], Order<T>::ToKey(row[j * stride]));
  }
  for (int64_t j = 0; j < width; ++j) out[j] = Order<T>::FromKey(best[j]);
}

template <class T>
void Amax(const AmaxJob& job) {
  for (int64_t i = 0; i < job.outer.extent; ++i) {
    T* out = static_cast<T*>(job.out) + i * job.out_stride;
    const T* in = static_cast<const T*>(job.in) + i * job.outer.stride;
    const auto [count, stride] = job.reduced;
    if (job.inner.extent == 1) {
      *out = MaxOfRun(in, count, stride);
    } else if (job.inner.stride == 1) {
      MaxOfRows(out, in, job, 1);
    } else {
      MaxOfRows(out, in, job, job.inner.stride);
    }
  }
}

}  // namespace

template <>
AmaxKernel SelectAmax<kIsa>(DType dtype) {
  AmaxKernel kernel = Amax<uint8_t>;  // For bool.
  IntegerTypes::With<Float16, BFloat16, float, double>::ForMatch(
      dtype, [&]<class T>(Tag<T>) { kernel = Amax<T>; });
  return kernel;
}

}  // namespace graphrt::cpu::simd
