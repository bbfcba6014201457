// Message passing on sparse structure. graph/message.h and graph/attention.h say what each does.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_H_

#include <graphrt/array/attention_types.h>
#include <graphrt/array/segment.h>

#include <array>
#include <utility>

#include "array/adjacency.h"
#include "array/message_kernels.h"

namespace graphrt::array {

struct SpmmArgs {
  NDArray x;
  NDArray w;
  MessageOp op = MessageOp::kMul;
  Reducer reduce = Reducer::kSum;
  NDArray out = {};
  bool return_arg = false;
  const StoredWeights* stored = nullptr;  // If set, `w` is its rows.
};
Reduced Spmm(const Adjacency& edges, const SpmmArgs& args);
StoredWeights Prepare(const Adjacency& edges, const NDArray& w);

struct SddmmArgs {
  NDArray lhs;
  Target lhs_on;
  NDArray rhs;
  Target rhs_on;
  MessageOp op;
};
NDArray Sddmm(const Adjacency& edges, const SddmmArgs& args);

// The backward form if `grad` is set.
NDArray EdgeSoftmax(const Adjacency& edges, const NDArray& in, const NDArray& grad, Target by);

// `wanted` is for the two operands.
std::pair<NDArray, NDArray> SpmmBackward(const Adjacency& edges, const SpmmArgs& args,
                                         const NDArray& grad, const NDArray& arg,
                                         std::array<bool, 2> wanted);
std::pair<NDArray, NDArray> SddmmBackward(const Adjacency& edges, const SddmmArgs& args,
                                          const NDArray& grad, std::array<bool, 2> wanted);

Attended Attention(const Adjacency& edges, Score score, const AttentionArrays& inputs,
                   const AttentionOptions& options);
AttentionArrays AttentionBackward(const Adjacency& edges, Score score,
                                  const AttentionArrays& inputs, const AttentionOptions& options,
                                  const Attended& forward, const NDArray& grad);

// What the forward and the backward calls share: operands with dense rows, and their broadcast.
struct CheckedPair {
  NDArray first;
  NDArray second;
  MessageOp op;
  Broadcast broadcast;
  int64_t depth = 1;
};
CheckedPair CheckSpmm(const Checker& check, Features& features, const Adjacency& edges,
                      const SpmmArgs& args);
CheckedPair CheckSddmm(const Checker& check, Features& features, const Adjacency& edges,
                       const SddmmArgs& args);

// Reduces the checked rows of `x` within each row of a Csr that has no indices.
Reduced ReduceGroups(const Features& features, const Csr& groups, const NDArray& x, Reducer reduce,
                     bool return_arg);

// Divides each row by its count, or by 1 if that is 0.
NDArray DivideRows(const NDArray& a, const NDArray& counts);

}  // namespace graphrt::array

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_H_
