// Maxima and sums along the middle axis of (outer, count, inner). Each pass leaves one value for
// every 32, from threads that read side by side, so the order depends on the shape alone.
#include "array/core/cuda/grid.cuh"
#include "array/core/extremes.h"
#include "array/dense/kernels.h"

namespace graphrt::cuda {
namespace {

constexpr int64_t kFanIn = 32;

struct Pass {
  int64_t size;  // Of the result, (outer, parts, inner).
  int64_t count;
  int64_t parts;
  int64_t inner;
  int64_t strides[3];
};

template <class T, bool kMax>
__global__ void ReduceAxis(T* out, const T* in, Pass pass) {
  if (ThreadId() >= pass.size) return;
  const Quotient column = Divide(ThreadId(), pass.inner);
  const Quotient part = Divide(column.whole, pass.parts);
  in += part.whole * pass.strides[0] + column.rest * pass.strides[2];
  T result = in[part.rest * pass.strides[1]];
  for (int64_t i = part.rest + pass.parts; i < pass.count; i += pass.parts) {
    const T value = in[i * pass.strides[1]];
    if constexpr (kMax) {
      if (Beats<true>(Widen(value), Widen(result))) result = value;
    } else {
      result += value;
    }
  }
  out[ThreadId()] = result;
}

template <class T, bool kMax>
void Reduce(const NDArray& out, NDArray in) {
  do {
    const int64_t parts = (in.shape(1) + kFanIn - 1) / kFanIn;
    const NDArray next =
        parts == 1 ? out : Scratch(in, {in.shape(0), parts, in.shape(2)}, in.dtype());
    const ShapeView strides = in.strides();
    Queue(out, next.size(), ReduceAxis<T, kMax>, Data<T>(next), Data<const T>(in),
          Pass{next.size(), in.shape(1), parts, in.shape(2), {strides[0], strides[1], strides[2]}});
    in = next;
  } while (in.raw_data() != out.raw_data());
}

void Run(const kernel::Amax& args) {
  RealTypes::Dispatch(args.in.dtype(), [&]<class T>(Tag<T>) {
    Reduce<std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>, true>(args.out, args.in);
  });
}

void Run(const kernel::SumAxis& args) {
  args.in.dtype() == kFloat64 ? Reduce<double, false>(args.out, args.in)
                              : Reduce<float, false>(args.out, args.in);
}

GRT_CUDA_KERNEL(Amax);
GRT_CUDA_KERNEL(SumAxis);

}  // namespace
}  // namespace graphrt::cuda
