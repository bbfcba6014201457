// A result for each edge, and its gradients. graph/message.h says what each does.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_SDDMM_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_SDDMM_H_

#include <array>
#include <utility>

#include "array/core/launch.h"
#include "array/message/features.h"
#include "array/sparse/adjacency.h"

namespace graphrt {
namespace kernel {

// For kDot, an element of the broadcast is `depth` numbers.
struct Sddmm {
  static constexpr const char* kName = "sddmm";
  const Coo& coo;
  const Csr* by_dst;  // If set, edges are best visited in its order.
  const NDArray& lhs;
  Target lhs_on;
  const NDArray& rhs;
  Target rhs_on;
  MessageOp op;
  const Broadcast& broadcast;
  int64_t depth;
  const NDArray& out;
};

}  // namespace kernel

namespace array {

struct SddmmArgs {
  NDArray lhs;
  Target lhs_on;
  NDArray rhs;
  Target rhs_on;
  MessageOp op;
};
NDArray Sddmm(const Adjacency& edges, const SddmmArgs& args);

// `wanted` is for the two operands.
std::pair<NDArray, NDArray> SddmmBackward(const Adjacency& edges, const SddmmArgs& args,
                                          const NDArray& grad, std::array<bool, 2> wanted);

CheckedPair CheckSddmm(const Checker& check, Features& features, const Adjacency& edges,
                       const SddmmArgs& args);

}  // namespace array
}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_SDDMM_H_
