// Max and min, with weights or with the winners' positions. A row's edges are gone through once for
// every few vectors of columns; only the first time do they come from memory.
#include "array/core/cpu/simd/vec.h"
#include "array/message/cpu/simd/reduce.h"

namespace graphrt::cpu::simd {
namespace {

template <class T, int kL, bool kMax, bool kPositions>
void Extremes(const ReduceJob& given, int64_t width, int32_t* positions) {
  using A = Acc<T>;
  using V = Vec<A, kL>;
  using Position = Vec<IntOfSize<sizeof(A)>, kL>;
  constexpr int kN = kL < kLanes<A> ? 2 : (kIsa == Isa::kAvx512 || !kPositions ? 8 : 4);
  const ReduceJob job = given;  // A copy, which stores cannot alias.
  const auto* weights = static_cast<const A*>(job.weights);
  const int64_t prefetched = Min<int64_t>(width * sizeof(T), 1024);
  const int64_t ahead = prefetched > 256 ? 12 : 24;
  const A infinity = __builtin_inff();

  for (int64_t row = 0; row < job.rows; ++row) {
    const int64_t begin = job.offsets[row] - job.offsets[0];
    const int64_t end = job.offsets[row + 1] - job.offsets[0];
    char* const out = job.out.base + job.out.index[row] * job.out.stride;
    for (int64_t first = 0; first < width; first += kN * kL) {
      int64_t column[kN];
      V best[kN];
      Position at[kN];
      GRT_UNROLL
      for (int i = 0; i < kN; ++i) {
        column[i] = Min<int64_t>(first + i * kL, width - kL);
        best[i] = Splat<V>(begin == end ? A{0} : (kMax ? -infinity : infinity));
        at[i] = Position{};
      }
      for (int64_t edge = begin; edge < end; ++edge) {
        if (first == 0)
          Prefetch(job.x + job.indices[Min(edge + ahead, job.readable - 1)] * job.x_stride,
                   prefetched);
        const auto* source = reinterpret_cast<const T*>(job.x + job.indices[edge] * job.x_stride);
        const V weight = Splat<V>(weights ? weights[edge] : A{1});
        const auto here = Splat<Position>(static_cast<IntOfSize<sizeof(A)>>(edge - begin));
        GRT_UNROLL
        for (int i = 0; i < kN; ++i) {
          const V value = Load<kL>(source + column[i]) * weight;
          if constexpr (kPositions) {
            // NOLINTNEXTLINE(misc-redundant-expression): a NaN wins, and then is never beaten.
            const V rival = best[i] == best[i] ? value : best[i];
            const auto loses = kMax ? rival <= best[i] : rival >= best[i];
            // NOLINTNEXTLINE(misc-redundant-expression)
            at[i] = best[i] == best[i] ? (loses ? at[i] : here) : at[i];
            best[i] = loses ? best[i] : rival;
          } else {
            best[i] = Extreme<kMax>(best[i], value);
          }
        }
      }
      GRT_UNROLL
      for (int i = 0; i < kN; ++i) {
        if (!kIsHalf<T> || job.wide_out) {
          Store(reinterpret_cast<A*>(out) + column[i], best[i]);
        } else {
          Store(reinterpret_cast<T*>(out) + column[i], best[i]);
        }
        if constexpr (kPositions && kL == 1) {
          positions[row * width + column[i]] = static_cast<int32_t>(at[i]);
        } else if constexpr (kPositions) {
          StoreBits(positions + row * width + column[i],
                    __builtin_convertvector(at[i], Vec<int32_t, kL>));
        }
      }
    }
  }
}

}  // namespace

template <>
ExtremesKernel SelectExtremes<kIsa>(DType dtype, bool max, bool with_positions, int64_t width) {
  ExtremesKernel kernel = nullptr;
  FloatTypes::ForMatch(dtype, [&]<class T>(Tag<T>) {
    DispatchLanes<Acc<T>>(width, [&](auto lanes) {
      constexpr int kL = decltype(lanes)::value;
      if (with_positions) {
        kernel = max ? Extremes<T, kL, true, true> : Extremes<T, kL, false, true>;
      } else {
        kernel = max ? Extremes<T, kL, true, false> : Extremes<T, kL, false, false>;
      }
    });
  });
  return kernel;
}

}  // namespace graphrt::cpu::simd
