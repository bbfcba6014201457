// Message passing, from sources to destinations, and its gradients.
//
// The rules of array/segment.h hold here too. A call's features share one dtype (or it is a type
// error) and the graph's device, and have one row per node or edge (or it is a value error). Axes
// after the first broadcast as in NumPy. A null NDArray is an absent operand.
#ifndef GRAPHRT_GRAPH_MESSAGE_H_
#define GRAPHRT_GRAPH_MESSAGE_H_

#include <graphrt/array/segment.h>
#include <graphrt/graph/graph.h>

#include <utility>

namespace graphrt {

struct SpmmOptions {
  MessageOp op = MessageOp::kMul;  // kAdd, kSub, kMul or kDiv.
  Reducer reduce = Reducer::kSum;
  NDArray out = {};  // Receives the values. It must be writable and overlap no input.
  bool return_arg = false;
};

// Reduces op(x[source], w[edge]) over each node's incoming edges; with only `x` or only `w`, that
// operand is the message. A tie goes to the lowest source, then the lowest edge id.
GRT_API Reduced Spmm(const Graph& graph, const NDArray& x, const NDArray& w = {},
                     const SpmmOptions& options = {});

// An opaque array, of shape (num_dst, num_src), that holds the graph and a snapshot of `w`, laid
// out for repeated use.
GRT_API NDArray Prepare(const Graph& graph, const NDArray& w = {});

// Gives the same bits as Spmm on the graph and weights that were prepared. `w` must be absent
// unless none were.
GRT_API Reduced Spmm(const NDArray& prepared, const NDArray& x, const NDArray& w = {},
                     const SpmmOptions& options = {});

struct SddmmOptions {
  MessageOp op = MessageOp::kDot;
  Target lhs_on = Target::kSrc;
  Target rhs_on = Target::kDst;
};

// op(lhs, rhs) for each edge. `rhs` is absent for kCopy, and only then.
GRT_API NDArray Sddmm(const Graph& graph, const NDArray& lhs, const NDArray& rhs = {},
                      const SddmmOptions& options = {});

// Normalises `logits` over the edges that share a destination, or a source.
GRT_API NDArray EdgeSoftmax(const Graph& graph, const NDArray& logits, Target by = Target::kDst);

// Gradients with respect to the two operands, from `grad` with respect to the result. One that is
// absent or not wanted is null. `arg` is the forward call's under kMax and kMin.
using Gradients = std::pair<NDArray, NDArray>;
struct Wanted {
  bool first = true;
  bool second = true;
};
GRT_API Gradients SpmmBackward(const Graph& graph, const NDArray& grad, const NDArray& x,
                               const NDArray& w, MessageOp op, Reducer reduce,
                               const NDArray& arg = {}, Wanted wanted = {});
GRT_API Gradients SddmmBackward(const Graph& graph, const NDArray& grad, const NDArray& lhs,
                                const NDArray& rhs, const SddmmOptions& options,
                                Wanted wanted = {});
GRT_API NDArray EdgeSoftmaxBackward(const Graph& graph, const NDArray& grad, const NDArray& out,
                                    Target by = Target::kDst);

}  // namespace graphrt

#endif  // GRAPHRT_GRAPH_MESSAGE_H_
