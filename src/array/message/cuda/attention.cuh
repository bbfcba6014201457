// What the forward and the backward attention kernels share: the layout, and the scores.
//
// A group takes one head of a row. The groups of a row's heads are neighbours, so together they
// read a source's features side by side. A head too wide for one group's registers is cut into
// tiles, each of which works out the scores again.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CUDA_ATTENTION_CUH_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CUDA_ATTENTION_CUH_

#include <numeric>

#include "array/message/attention.h"
#include "array/message/cuda/softmax.cuh"
#include "array/message/dropout.h"

namespace graphrt::cuda {

inline int64_t ScoreDepth(const kernel::AttentionSetup& setup) {
  return setup.score == Score::kGat ? 0 : setup.inputs.src.shape(2);
}

// Calls body(Tag<T>, pack size, whether the score is a plain sum), the last two as constants.
template <class Body>
void DispatchAttention(const kernel::AttentionSetup& setup, const Body& body) {
  const NDArray& values = setup.inputs.values;
  DispatchPack(values.dtype(), std::gcd(values.shape(2), ScoreDepth(setup)),
               [&](auto type, auto pack) {
                 setup.score == Score::kGat ? body(type, pack, std::true_type())
                                            : body(type, pack, std::false_type());
               });
}

// The two ends of some edges.
struct Ends {
  int64_t src[kInFlight];
  int64_t dst[kInFlight];
};

template <class T>
struct AttentionInputs {
  using A = Acc<T>;

  // Tiles are to cover `width` elements of each head.
  AttentionInputs(const Csr& csr, const kernel::AttentionSetup& setup, int pack, int64_t width)
      : rows(csr),
        heads(setup.inputs.values.shape(1)),
        depth(ScoreDepth(setup)),
        value_depth(setup.inputs.values.shape(2)),
        layout(Layout::For(width / pack, heads)),
        tiles_per_head(layout.tiles / heads),
        src(setup.inputs.src),
        dst(setup.inputs.dst),
        values(setup.inputs.values),
        attn(setup.inputs.attn),
        bias(setup.inputs.bias),
        slope(static_cast<A>(setup.negative_slope)),
        scale(setup.score == Score::kDot ? static_cast<A>(setup.scale) : 1),
        dropout(setup.dropout, setup.seed) {
    if (heads * layout.lanes >= kWarp / 4) layout.splits = 1;
  }

  __device__ bool needs_ids() const { return bias || dropout.active(); }
  __device__ A Keep(const Edge& edge, int64_t head) const {
    return dropout.active() ? dropout.Factor<A>(edge.id, heads, head) : 1;
  }

  // For each edge, a[src] . b[dst] over one head; with `weights`, weights . leaky_relu(a + b).
  template <int kV>
  __device__ void Dots(const Group& group, const Matrix<T>& a, const Matrix<T>& b,
                       const Matrix<T>& weights, int64_t length, int64_t head, const Ends& ends,
                       A (&sums)[kInFlight]) const {
#pragma unroll
    for (A& sum : sums) sum = 0;
    for (int64_t at = group.lane * kV; at < length; at += group.lanes * kV) {
      const auto weight = weights ? weights.template Load<kV>(head, at) : Pack<T, kV>{};
#pragma unroll
      for (int e = 0; e < kInFlight; ++e) {
        const auto from_a = a.template Load<kV>(ends.src[e], head * length + at);
        const auto from_b = b.template Load<kV>(ends.dst[e], head * length + at);
#pragma unroll
        for (int i = 0; i < kV; ++i) {
          const A z = Widen(from_a.at[i]) + Widen(from_b.at[i]);
          sums[e] = weights ? fma(z > 0 ? z : z * slope, Widen(weight.at[i]), sums[e])
                            : fma(Widen(from_a.at[i]), Widen(from_b.at[i]), sums[e]);
        }
      }
    }
#pragma unroll
    for (A& sum : sums) sum = group.SumLanes(sum);
  }

  // Under kGat, the activation is left to the caller.
  template <int kV, bool kGat>
  __device__ void RawScores(const Group& group, int64_t head, const Edge (&edges)[kInFlight],
                            const Ends& ends, A (&scores)[kInFlight]) const {
    if constexpr (!kGat) Dots<kV>(group, src, dst, attn, depth, head, ends, scores);
#pragma unroll
    for (int e = 0; e < kInFlight; ++e) {
      scores[e] = kGat ? src(ends.src[e], head) + dst(ends.dst[e], head) : scores[e] * scale;
      if (bias) scores[e] += bias(edges[e].id, head);
    }
  }

  RowChunks rows;
  int64_t heads;
  int64_t depth;
  int64_t value_depth;
  Layout layout;
  int64_t tiles_per_head;
  Matrix<T> src;
  Matrix<T> dst;
  Matrix<T> values;
  Matrix<T> attn;
  Matrix<T> bias;
  A slope;
  A scale;
  Dropout dropout;
};

__device__ inline Ends EndsOf(const Edge (&edges)[kInFlight], int64_t row, bool row_is_src) {
  Ends ends;
#pragma unroll
  for (int e = 0; e < kInFlight; ++e) {
    ends.src[e] = row_is_src ? row : edges[e].column;
    ends.dst[e] = row_is_src ? edges[e].column : row;
  }
  return ends;
}

}  // namespace graphrt::cuda

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CUDA_ATTENTION_CUH_
