#include "array/dense/cpu/simd/amax.h"

#include <graphrt/runtime/parallel.h>

#include <algorithm>

#include "array/core/cpu/buffer.h"
#include "array/core/dispatch.h"
#include "array/dense/kernels.h"

namespace graphrt::cpu {
namespace {

// A task takes a block of columns over a chunk of the reduced axis. If there are several chunks,
// their maxima are reduced in turn.
template <class T>
void Reduce(T* out, const T* in, ShapeView shape, ShapeView strides) {
  constexpr int64_t kElementsPerTask = 1 << 18;
  const auto kernel = DispatchIsa([](auto isa) { return simd::SelectAmax<isa()>(DTypeOf<T>()); });
  const int64_t inner = shape[2];
  const int64_t columns = std::min(inner, simd::kAmaxColumns);
  const int64_t blocks = (inner + columns - 1) / columns;
  const int64_t chunk = std::min(shape[1], kElementsPerTask / columns);
  const int64_t chunks = (shape[1] + chunk - 1) / chunk;
  const Buffer<T> partial(chunks > 1 ? shape[0] * chunks : 0, inner);
  T* target = chunks > 1 ? partial.data() : out;

  ParallelRanges(chunks * blocks * shape[0], chunk * columns, [&](int64_t begin, int64_t end) {
    while (begin < end) {
      const int64_t outer = begin % shape[0];
      const int64_t column = begin / shape[0] % blocks * columns;
      const int64_t part = begin / shape[0] / blocks;
      const int64_t outers = std::min(end - begin, shape[0] - outer);
      kernel({.out = target + (outer * chunks + part) * inner + column,
              .out_stride = chunks * inner,
              .in = in + outer * strides[0] + part * chunk * strides[1] + column * strides[2],
              .outer = {outers, strides[0]},
              .reduced = {std::min(chunk, shape[1] - part * chunk), strides[1]},
              .inner = {std::min(columns, inner - column), strides[2]}});
      begin += outers;
    }
  });
  if (chunks > 1)
    Reduce(out, target, Shape{shape[0], chunks, inner}, Shape{chunks * inner, inner, 1});
}

}  // namespace

template <>
void Run(const kernel::Amax& args) {
  RealTypes::Dispatch(args.in.dtype(), [&]<class T>(Tag<T>) {
    using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
    Reduce(Data<Stored>(args.out), Data<const Stored>(args.in), args.in.shape(), args.in.strides());
  });
}

}  // namespace graphrt::cpu
