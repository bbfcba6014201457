#include "array/message/sddmm.h"

#include <graphrt/array/dense.h>

#include <utility>

#include "array/core/packed_types.h"

namespace graphrt::array {
namespace {

// The last axis is the one reduced. An operand that is repeated along it is written out in full.
void PairForDot(const Features& features, CheckedPair& in) {
  in.depth = features.Pair("lhs", in.first, "rhs", in.second).shape.back();
  for (NDArray* operand : {&in.first, &in.second}) {
    if (operand->ndim() == 1) *operand = Reshape(*operand, {operand->shape(0), 1});
    Shape shape = ToShape(operand->shape());
    if (std::exchange(shape.back(), in.depth) != in.depth)
      *operand = Clone(BroadcastTo(*operand, shape));
  }
  const auto outer = [](const NDArray& a) { return RowShape(a).first(a.ndim() - 2); };
  in.broadcast = Broadcast::Of(outer(in.first), outer(in.second), in.depth).value_or(Broadcast());
}

}  // namespace

CheckedPair CheckSddmm(const Checker& check, Features& features, const Adjacency& edges,
                       const SddmmArgs& args) {
  check.HasElements("lhs", args.lhs);
  if (args.op == MessageOp::kCopy && args.rhs)
    check.Fail(ErrorKind::kValue, "op 'copy' takes no rhs");
  if (args.op != MessageOp::kCopy && !args.rhs) {
    check.Fail(ErrorKind::kValue, "rhs must be given unless op is 'copy'");
  }
  CheckedPair in{
      features.CheckRows("lhs", args.lhs, edges.count(args.lhs_on), Adjacency::Noun(args.lhs_on)),
      features.CheckRows("rhs", args.rhs, edges.count(args.rhs_on), Adjacency::Noun(args.rhs_on)),
      args.op};
  // One scalar per row has no axis to reduce, and the dot product of scalars is their product.
  if (in.op == MessageOp::kDot && in.first.ndim() == 1 && in.second.ndim() == 1)
    in.op = MessageOp::kMul;
  if (in.op == MessageOp::kDot) {
    PairForDot(features, in);
  } else {
    in.broadcast = features.Pair("lhs", in.first, "rhs", in.second);
  }
  return in;
}

NDArray Sddmm(const Adjacency& edges, const SddmmArgs& args) {
  const Checker check("sddmm");
  Features features(check, "the graph", edges.device());
  const CheckedPair in = CheckSddmm(check, features, edges, args);
  NDArray out = features.Empty(WithRows(edges.count(Target::kEdge), in.broadcast.shape));
  if (out.size() == 0) return out;

  // Going by destination spares one of two random reads and costs a random write, which pays when
  // the write is much the smaller.
  constexpr int64_t kDepthToGroup = 8;
  const bool between_nodes =
      args.lhs_on != Target::kEdge && args.rhs_on == Adjacency::Other(args.lhs_on);
  const Csr* by_dst =
      between_nodes && in.depth >= kDepthToGroup ? &edges.GroupedBy(Target::kDst) : nullptr;
  Launch(edges.device(), kernel::Sddmm{edges.coo(), by_dst, in.first, args.lhs_on, in.second,
                                       args.rhs_on, in.op, in.broadcast, in.depth, out});
  return out;
}

GRT_REGISTER("graph.sddmm(g, lhs, rhs, op, lhs_on, rhs_on)",
             [](const GraphRef& g, const NDArray& lhs, const MaybeArray& rhs, MessageOp op,
                Target lhs_on,
                Target rhs_on) { return Sddmm(g->edges, {lhs, lhs_on, rhs, rhs_on, op}); });

}  // namespace graphrt::array
