#include <graphrt/runtime/parallel.h>

#include <algorithm>
#include <numeric>

#include "array/core/checks.h"
#include "array/core/dispatch.h"
#include "array/dense/kernels.h"

namespace graphrt::cpu {

template <>
void Run(const kernel::SumAxis& args) {
  const int64_t count = args.in.shape(1);
  const int64_t inner = args.in.shape(2);
  TypeSet<float, double>::Dispatch(args.in.dtype(), [&]<class A>(Tag<A>) {
    ParallelRanges(args.in.shape(0), count * inner, [&](int64_t begin, int64_t end) {
      for (int64_t outer = begin; outer < end; ++outer) {
        A* __restrict out = Data<A>(args.out) + outer * inner;
        const A* __restrict in = Data<A>(args.in) + outer * count * inner;
        if (inner == 1) {
          *out = std::accumulate(in, in + count, A{0});
          continue;
        }
        std::fill_n(out, inner, 0);
        for (int64_t i = 0; i < count; ++i, in += inner) {
          for (int64_t j = 0; j < inner; ++j) out[j] += in[j];
        }
      }
    });
  });
}

}  // namespace graphrt::cpu
