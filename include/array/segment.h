// Reductions and softmax over groups of rows, and their gradients.
//
// Features are float16, bfloat16, float32 or float64; the 16-bit types accumulate in float32.
// Results have the same bits at any thread count. An empty group gives 0 under every reducer, and
// -1 as its arg. NaN propagates through max and min, and a tie goes to the lowest row.
#ifndef GRAPHRT_ARRAY_SEGMENT_H_
#define GRAPHRT_ARRAY_SEGMENT_H_

#include <graphrt/runtime/ndarray.h>

#include <cstdint>

namespace graphrt {

enum class Reducer : uint8_t { kSum, kMean, kMax, kMin };

// How two operands make a message. kCopy takes the first; kDot reduces their last axis.
enum class MessageOp : uint8_t { kAdd, kSub, kMul, kDiv, kCopy, kDot };

// Where an operand's rows live.
enum class Target : uint8_t { kSrc, kDst, kEdge };

// `arg` is null unless it was asked for, which only kMax and kMin allow. It holds, as int64, the
// row or edge that each value came from.
struct Reduced {
  NDArray values;
  NDArray arg;
};

// Segment i is rows offsets[i] to offsets[i + 1]. Offsets that do not rise from 0 to the number of
// rows are a value error.
GRT_API Reduced SegmentReduce(const NDArray& x, const NDArray& offsets,
                              Reducer reduce = Reducer::kSum, bool return_arg = false);

// A segment that is all -inf gives zeros.
GRT_API NDArray SegmentSoftmax(const NDArray& x, const NDArray& offsets);

// Reduces row i of `x` into row index[i] of `size` rows, at most 2^31 - 1. The index may be in any
// order; one outside [0, size) is an index error.
GRT_API Reduced Scatter(const NDArray& x, const NDArray& index, int64_t size,
                        Reducer reduce = Reducer::kSum, bool return_arg = false);

// Gradients with respect to `x`, from `grad` with respect to the result. `arg` is the forward
// call's under kMax and kMin, and otherwise ignored. Gather's gradient is Scatter.
GRT_API NDArray SegmentReduceBackward(const NDArray& grad, const NDArray& offsets, Reducer reduce,
                                      const NDArray& arg = {});
GRT_API NDArray ScatterBackward(const NDArray& grad, const NDArray& index, Reducer reduce,
                                const NDArray& arg = {});
GRT_API NDArray SegmentSoftmaxBackward(const NDArray& grad, const NDArray& out,
                                       const NDArray& offsets);

}  // namespace graphrt

#endif  // GRAPHRT_ARRAY_SEGMENT_H_
