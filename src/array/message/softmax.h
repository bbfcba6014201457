// Softmax over a node's edges, or over a segment.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_SOFTMAX_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_SOFTMAX_H_

#include "array/core/launch.h"
#include "array/message/features.h"
#include "array/sparse/adjacency.h"

namespace graphrt {
namespace kernel {

// Over each row's edges. With `grad`, `in` is a softmax and `out` the gradient of its logits.
struct Softmax {
  static constexpr const char* kName = "softmax";
  const Csr& csr;
  const NDArray& in;
  const NDArray& grad;
  const NDArray& out;
};

}  // namespace kernel

namespace array {

// The backward form if `grad` is set.
NDArray EdgeSoftmax(const Adjacency& edges, const NDArray& in, const NDArray& grad, Target by);

}  // namespace array
}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_SOFTMAX_H_
