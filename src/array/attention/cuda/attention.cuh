// What the forward and the backward attention kernels share: the layout, and the scores.
//
// A group takes one head of an item. The groups of an item's heads are neighbours, so together they
// read a node's features side by side. A head too wide for one group's registers is cut into tiles,
// each of which works out the scores again. Both directions have one layout, and so one score.
#ifndef GRAPHRT_SRC_ARRAY_ATTENTION_CUDA_ATTENTION_CUH_
#define GRAPHRT_SRC_ARRAY_ATTENTION_CUDA_ATTENTION_CUH_

#include <numeric>

#include "array/attention/attention.h"
#include "array/attention/dropout.h"
#include "array/message/cuda/results.cuh"
#include "array/message/cuda/softmax.cuh"

namespace graphrt::cuda {

inline int64_t ScoreDepth(const kernel::AttentionSetup& setup) {
  return setup.score == Score::kGat ? 0 : setup.inputs.src.shape(2);
}

// Calls body(Tag<T>, PackSize, the setup with aligned packs).
template <class Body>
void DispatchAttention(const kernel::AttentionSetup& given, const Body& body) {
  const NDArray& values = given.inputs.values;
  DispatchPack(values.dtype(), std::gcd(values.shape(2), ScoreDepth(given)),
               [&](auto type, auto pack) {
                 kernel::AttentionSetup setup = given;
                 AttentionArrays& in = setup.inputs;
                 if (setup.score != Score::kGat) {
                   for (NDArray* array : {&in.src, &in.dst, &in.attn})
                     *array = Aligned(*array, pack);
                 }
                 in.values = setup.score == Score::kGatV2 ? in.src : Aligned(in.values, pack);
                 body(type, pack, setup);
               });
}

inline Layout AttentionLayout(const kernel::AttentionSetup& setup, int pack) {
  const NDArray& values = setup.inputs.values;
  return Layout::For(Greatest(ScoreDepth(setup), values.shape(2)) / pack, values.shape(1));
}

// Two arrays whose rows meet in a dot product at each edge: that of the item's own node, and that
// of the node at the far end.
template <class T>
struct Pairing {
  Matrix<T> own;
  Matrix<T> far;
  int64_t depth;  // Of one head.
};

template <class T>
struct AttentionInputs {
  using A = Acc<T>;

  // The items are nodes on `side`.
  AttentionInputs(const RowItems& items, const kernel::AttentionSetup& setup, int pack, Target side)
      : rows(items),
        layout(AttentionLayout(setup, pack)),
        heads(setup.inputs.values.shape(1)),
        tiles_per_head(layout.tiles / heads),
        scored{Matrix<T>(side == Target::kSrc ? setup.inputs.src : setup.inputs.dst),
               Matrix<T>(side == Target::kSrc ? setup.inputs.dst : setup.inputs.src),
               ScoreDepth(setup)},
        attn(setup.inputs.attn),
        bias(setup.inputs.bias),
        slope(static_cast<A>(setup.negative_slope)),
        scale(setup.score == Score::kDot ? static_cast<A>(setup.scale) : 1),
        dropout(setup.dropout, setup.seed) {}

  // Gives each edge's bias, and what dropout multiplies its weight by.
  template <int kN>
  __device__ void ReadEdges(const Batch<kN>& edges, int64_t head, A (&biases)[kN],
                            A (&keeps)[kN]) const {
#pragma unroll
    for (int e = 0; e < kN; ++e) {
      biases[e] = 0;
      keeps[e] = 1;
    }
    if (!bias && !dropout.active()) return;
    int64_t ids[kN];
    edges.Read(rows.edge_ids, ids);
#pragma unroll
    for (int e = 0; e < kN; ++e) {
      if (bias && e < edges.count) biases[e] = bias(ids[e], head);
    }
    if (!dropout.active()) return;
#pragma unroll
    for (int e = 0; e < kN; ++e) keeps[e] = dropout.Factor<A>(ids[e], heads, head);
  }

  RowItems rows;
  Layout layout;
  int64_t heads;
  int64_t tiles_per_head;
  Pairing<T> scored;
  Matrix<T> attn;
  Matrix<T> bias;
  A slope;
  A scale;
  Dropout dropout;
};

// A thread's share of one head's dot products for a batch of edges.
template <class T, int kV, int kN>
struct Dots {
  using A = Acc<T>;

  // Starts to load the packs at `at` within the head; zeros, where there are none.
  __device__ void Load(const Pairing<T>& from, int64_t row, const int32_t (&far_rows)[kN],
                       int count, int64_t head, int64_t at) {
    count = at < from.depth ? count : 0;
    from.far.Gather(far_rows, count, head * from.depth + at, far);
    own = count > 0 ? from.own.template Load<kV>(row, head * from.depth + at) : Pack<T, kV>{};
  }

  // Adds own . far.
  __device__ void Add() {
#pragma unroll
    for (int e = 0; e < kN; ++e) {
#pragma unroll
      for (int i = 0; i < kV; ++i) sums[e] = fma(Element(own, i), Element(far[e], i), sums[e]);
    }
  }

  // The same, or with `attn`, attn . leaky_relu(own + far).
  __device__ void AddScores(const AttentionInputs<T>& in, int64_t head, int64_t at) {
    if (!in.attn) return Add();
    if (at >= in.scored.depth) return;
    const auto weights = in.attn.template Load<kV>(head, at);
#pragma unroll
    for (int e = 0; e < kN; ++e) {
#pragma unroll
      for (int i = 0; i < kV; ++i) {
        const A z = Element(own, i) + Element(far[e], i);
        sums[e] = fma(z > 0 ? z : z * in.slope, Element(weights, i), sums[e]);
      }
    }
  }

  Pack<T, kV> own;
  Pack<T, kV> far[kN];
  A sums[kN] = {};
};

}  // namespace graphrt::cuda

#endif  // GRAPHRT_SRC_ARRAY_ATTENTION_CUDA_ATTENTION_CUH_
