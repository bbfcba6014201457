// A packed bfloat16 slice interleaves each two vectors, so that a shift gives one and a mask the
// other. That is half the work of widening them apart.
#include "array/message/cpu/simd/tiles.h"

#include "array/core/cpu/simd/vec.h"

namespace graphrt::cpu::simd {
namespace {

template <class T>
void Pack(char* to, const char* from, int64_t stride, int64_t count) {
  for (int64_t row = 0; row < count; ++row, to += kSliceBytes, from += stride) {
    Prefetch(from + Min<int64_t>(16, count - 1 - row) * stride, kSliceBytes);
    if constexpr (std::is_same_v<T, BFloat16>) {
      constexpr int kL = kLanes<float>;
      for (int at = 0; at < kSliceBytes; at += kVectorBytes) {
        StoreBits(to + at, LoadWords<kL>(from + at) | LoadWords<kL>(from + at + kVectorBytes / 2)
                                                          << 16);
      }
    } else {
      __builtin_memcpy(to, from, kSliceBytes);
    }
  }
}

template <class T>
GRT_INLINE auto LoadPacked(const char* slice, int i) {
  constexpr int kL = kLanes<Acc<T>>;
  if constexpr (std::is_same_v<T, BFloat16>) {
    const auto pair = LoadBits<Vec<uint32_t, kL>>(slice + i / 2 * kVectorBytes);
    return BitCast<Vec<float, kL>>(i % 2 == 0 ? pair << 16 : pair & 0xffff0000U);
  } else {
    return Load<kL>(reinterpret_cast<const T*>(slice) + i * kL);
  }
}

template <class T, ReduceMode kMode>
int64_t Reduce(const TileJob& given) {
  using A = Acc<T>;
  using V = Vec<A, kLanes<A>>;
  constexpr int kWidth = kSliceBytes / sizeof(T);
  constexpr int kN = kWidth / kLanes<A>;
  constexpr int kSegmentsAhead = 4;
  const TileJob job = given;  // A copy, which stores cannot alias.
  const auto* const all_weights = reinterpret_cast<const T*>(job.weights);
  const uint16_t* columns = job.columns;

  for (const Segment* segment = job.segments; segment < job.segments + job.count; ++segment) {
    const Segment later = segment[kSegmentsAhead];
    GRT_UNROLL
    for (int at = 0; at < kWidth; at += kCacheLine / sizeof(A))
      __builtin_prefetch(static_cast<A*>(job.acc) + later.row * kWidth + at);
    const T* weights = nullptr;
    if constexpr (kMode == ReduceMode::kWeighted) {
      weights = all_weights + (job.packed_weights ? columns - job.columns : segment->start);
      if (!job.packed_weights) Prefetch(all_weights + later.start, 2 * kCacheLine);
    }
    A* carried = static_cast<A*>(job.acc) + segment->row * kWidth;
    V acc[kN];
    GRT_UNROLL
    for (int i = 0; i < kN; ++i) acc[i] = LoadBits<V>(carried + i * kLanes<A>);

    const int64_t length = segment->length;
    for (int64_t edge = 0; edge < length; ++edge) {
      const char* ahead = job.tile + columns[edge + kTileLookahead] * kSliceBytes;
      __builtin_prefetch(ahead);
      __builtin_prefetch(ahead + kCacheLine);
      const char* slice = job.tile + columns[edge] * kSliceBytes;
      V weight{};
      if constexpr (kMode == ReduceMode::kWeighted) weight = LoadSplat<kLanes<A>>(weights + edge);
      GRT_UNROLL
      for (int i = 0; i < kN; ++i) {
        const V value = LoadPacked<T>(slice, i);
        if constexpr (kMode == ReduceMode::kSum) {
          acc[i] += value;
        } else if constexpr (kMode == ReduceMode::kWeighted) {
          acc[i] = MulAdd(value, weight, acc[i]);
        } else {
          acc[i] = Extreme < kMode == ReduceMode::kMax > (acc[i], value);
        }
      }
    }
    columns += length;
    GRT_UNROLL
    for (int i = 0; i < kN; ++i) StoreBits(carried + i * kLanes<A>, acc[i]);
  }
  return columns - job.columns;
}

constexpr int kBlockVectors = 8;

template <class T, int kPerHead>
int64_t ReduceHeads(const TileJob& given, int64_t stride, int64_t heads) {
  using A = Acc<T>;
  constexpr int kL = kLanes<A>;
  using V = Vec<A, kL>;
  constexpr int kAhead = kTileLookahead / 2;
  const TileJob job = given;  // A copy, which stores cannot alias.
  const int64_t width = heads * kPerHead * kL;
  const uint16_t* columns = job.columns;

  for (const Segment* segment = job.segments; segment < job.segments + job.count; ++segment) {
    const int64_t length = segment->length;
    const A* next_weights = reinterpret_cast<const A*>(job.weights) + segment[1].start * heads;
    Prefetch(static_cast<A*>(job.acc) + segment[1].row * width, width * sizeof(A));
    for (int64_t first = 0; first < width; first += kBlockVectors * kL) {
      const A* weights = reinterpret_cast<const A*>(job.weights) + segment->start * heads +
                         first / (kPerHead * kL);
      const char* tile = job.tile + first * sizeof(T);
      A* carried = static_cast<A*>(job.acc) + segment->row * width + first;
      V acc[kBlockVectors];
      GRT_UNROLL
      for (int i = 0; i < kBlockVectors; ++i) acc[i] = LoadBits<V>(carried + i * kL);
      for (int64_t edge = 0; edge < length; ++edge, weights += heads) {
        Prefetch(tile + columns[edge + kAhead] * stride, kBlockVectors * kL * sizeof(T));
        __builtin_prefetch(next_weights + edge * heads);
        const auto* row = reinterpret_cast<const T*>(tile + columns[edge] * stride);
        GRT_UNROLL
        for (int i = 0; i < kBlockVectors; ++i)
          acc[i] = MulAdd(Load<kL>(row + i * kL), Splat<V>(weights[i / kPerHead]), acc[i]);
      }
      GRT_UNROLL
      for (int i = 0; i < kBlockVectors; ++i) StoreBits(carried + i * kL, acc[i]);
    }
    columns += length;
  }
  return columns - job.columns;
}

}  // namespace

template <>
HeadsKernel SelectHeadsKernel<kIsa>(DType dtype, int64_t heads, int64_t depth) {
  HeadsKernel kernel = nullptr;
  FloatTypes::ForMatch(dtype, [&]<class T>(Tag<T>) {
    constexpr int kL = kLanes<Acc<T>>;
    if (heads * depth % (kBlockVectors * kL) != 0) return;
    if (depth == kL) kernel = ReduceHeads<T, 1>;
    if (depth == 2 * kL) kernel = ReduceHeads<T, 2>;
    if (depth == 4 * kL) kernel = ReduceHeads<T, 4>;
    if (depth == 8 * kL) kernel = ReduceHeads<T, 8>;
  });
  return kernel;
}

template <>
TileKernels SelectTileKernels<kIsa>(DType dtype, ReduceMode mode) {
  TileKernels kernels{};
  FloatTypes::ForMatch(dtype, [&]<class T>(Tag<T>) {
    DispatchEnum<ReduceMode::kWeighted>(
        mode, [&](auto fixed) { kernels = {Pack<T>, Reduce<T, decltype(fixed)::value>}; });
  });
  return kernels;
}

}  // namespace graphrt::cpu::simd
