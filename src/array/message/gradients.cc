// The gradients of spmm and sddmm, which are themselves spmm and sddmm.
//
// Both come down to one question: given a gradient for each edge's message op(a, b), what is the
// gradient of a? It is the sum, over a's edges and the axes along which a was repeated, of that
// gradient times the derivative. The sum over edges is fused wherever a kernel allows.
#include <graphrt/array/dense.h>

#include <algorithm>

#include "array/core/packed_types.h"
#include "array/dense/kernels.h"
#include "array/message/sddmm.h"
#include "array/message/spmm.h"

namespace graphrt::array {
namespace {

struct GraphOperand {
  NDArray rows;
  Target on;
};

// Sums away the axes along which an operand with rows of shape `wanted` was repeated.
NDArray SumTo(NDArray full, ShapeView wanted, DType dtype) {
  const Shape result = WithRows(full.shape(0), wanted);
  if (full.size() == 0) return NewZeros(full, result, dtype);
  Shape shape = ToShape(full.shape());
  int64_t inner = 1;
  for (size_t back = 1; back < shape.size(); ++back) {
    const int64_t extent = shape[shape.size() - back];
    if (extent > 1 && (back > wanted.size() || wanted[wanted.size() - back] == 1)) {
      const NDArray in =
          Reshape(Contiguous(AsDType(full, AccumulatorOf(dtype))), {-1, extent, inner});
      full = NewEmpty(in, {in.shape(0), inner});
      Launch(in.device(), kernel::SumAxis{full, in});
    } else {
      inner *= extent;
    }
  }
  return Reshape(AsDType(full, dtype), result);
}

NDArray WithRowShape(const NDArray& a, ShapeView row_shape) {
  return Reshape(a, WithRows(a.shape(0), row_shape));
}

// The sum of op(a, b), or of `a` alone, over the edges of each row on `target`.
NDArray Collect(const Adjacency& edges, Target target, MessageOp op, const GraphOperand& a,
                const GraphOperand& b) {
  const SddmmArgs per_edge{a.rows, a.on, b.rows, b.on, b.rows ? op : MessageOp::kCopy};
  if (target == Target::kEdge) return Sddmm(edges, per_edge);
  const Adjacency toward = target == Target::kDst ? edges : edges.Reversed();
  const Target far = Adjacency::Other(target);
  if (a.on == far && (!b.rows || b.on == Target::kEdge)) {
    return Spmm(toward, {a.rows, b.rows, b.rows ? op : MessageOp::kMul}).values;
  }
  if (b.rows && op == MessageOp::kMul && b.on == far && a.on == Target::kEdge) {
    return Spmm(toward, {b.rows, a.rows}).values;
  }
  return Spmm(toward, {{}, !b.rows && a.on == Target::kEdge ? a.rows : Sddmm(edges, per_edge)})
      .values;
}

// Whether `weights` holds one number for each run along the last axis of `full`.
bool ScalesRuns(ShapeView weights, ShapeView full) {
  return !full.empty() && full.back() > 1 && (weights.empty() || weights.back() == 1);
}

// The gradient of `self`, which is the first or the second operand of `op`.
NDArray GradientOf(const Adjacency& edges, MessageOp op, bool is_first, const GraphOperand& self,
                   const GraphOperand& other, const GraphOperand& grad) {
  const DType dtype = self.rows.dtype();
  const ShapeView shape = RowShape(self.rows);
  const ShapeView full = RowShape(grad.rows);
  NDArray sum;
  if (op != MessageOp::kMul && op != MessageOp::kDiv) {
    sum = Collect(edges, self.on, op, {SumTo(grad.rows, shape, dtype), grad.on}, {});
  } else if (op == MessageOp::kDiv && is_first) {
    sum = Collect(edges, self.on, op, grad, other);
  } else if (self.on == Target::kEdge && ScalesRuns(shape, full) &&
             !ScalesRuns(RowShape(other.rows), full)) {
    // Edge weights that scale whole runs: a dot product, with nothing as wide as the features.
    sum = Collect(edges, self.on, MessageOp::kDot, grad, other);
    Shape kept = ToShape(RowShape(sum));
    kept.push_back(1);
    sum = WithRowShape(sum, kept);
  } else {
    sum = Collect(edges, self.on, MessageOp::kMul, grad, other);
  }
  sum = SumTo(sum, shape, dtype);
  if (is_first || (op != MessageOp::kSub && op != MessageOp::kDiv)) return sum;
  sum = Binary(BinaryOp::kMul, AsDType(sum, AccumulatorOf(dtype)), Scalar(int64_t{-1}));
  if (op == MessageOp::kDiv) {
    // A node with no edges gets no gradient even where it holds 0, so it divides by 1 there.
    NDArray divisor = self.rows;
    if (self.on != Target::kEdge) {
      const NDArray idle = Binary(BinaryOp::kEq, edges.Degrees(self.on), Scalar(int64_t{0}));
      const NDArray zero = Binary(BinaryOp::kEq, divisor, Scalar(int64_t{0}));
      divisor = Binary(BinaryOp::kAdd, divisor,
                       Binary(BinaryOp::kMul, zero, WithRowShape(idle, Shape(shape.size(), 1))));
    }
    sum = Binary(BinaryOp::kDiv, Binary(BinaryOp::kDiv, sum, divisor), divisor);
  }
  return AsDType(sum, dtype);
}

std::pair<NDArray, NDArray> BothGradients(const Adjacency& edges, MessageOp op,
                                          const GraphOperand& first, const GraphOperand& second,
                                          const GraphOperand& grad, std::array<bool, 2> wanted) {
  return {first.rows && wanted[0] ? GradientOf(edges, op, true, first, second, grad) : NDArray(),
          second.rows && wanted[1] ? GradientOf(edges, op, false, second, first, grad) : NDArray()};
}

std::pair<NDArray, NDArray> RouteByArg(const Adjacency& edges, const CheckedPair& in,
                                       const NDArray& grad, const NDArray& arg,
                                       std::array<bool, 2> wanted) {
  const auto zeros_for = [&](const NDArray& operand, bool want) {
    if (!operand || !want) return NDArray();
    return NewZeros(grad, WithRows(operand.shape(0), in.broadcast.shape),
                    AccumulatorOf(grad.dtype()));
  };
  const NDArray grad_x = zeros_for(in.first, wanted[0]);
  const NDArray grad_w = zeros_for(in.second, wanted[1]);
  if (grad.size() > 0 && edges.count(Target::kEdge) > 0) {
    const Csr* by_src =
        grad_x && !edges.device().is_host() ? &edges.GroupedBy(Target::kSrc) : nullptr;
    Launch(edges.device(),
           kernel::RouteByArg{edges.coo().src, edges.coo().dst, by_src, in.first, in.second, in.op,
                              in.broadcast, grad, arg, grad_x, grad_w});
  }
  return {grad_x ? SumTo(grad_x, RowShape(in.first), grad.dtype()) : grad_x,
          grad_w ? SumTo(grad_w, RowShape(in.second), grad.dtype()) : grad_w};
}

// A node's gradient is summed over its edges and then over the axes along which it was repeated.
// The first sums may be far larger than the last, so 16 bits cannot hold them.
bool NeedsWideSums(const GraphOperand& operand, int64_t full_width) {
  const NDArray& rows = operand.rows;
  return rows && rows.dtype().size() == 2 && operand.on != Target::kEdge &&
         RowWidth(rows) < full_width;
}

NDArray Widened(const NDArray& a) { return a ? AsDType(a, kFloat32) : a; }

std::pair<NDArray, NDArray> Rounded(const std::pair<NDArray, NDArray>& both, DType dtype) {
  return {both.first ? AsDType(both.first, dtype) : both.first,
          both.second ? AsDType(both.second, dtype) : both.second};
}

}  // namespace

NDArray DivideRows(const NDArray& a, const NDArray& counts) {
  const NDArray divisors =
      Binary(BinaryOp::kAdd, counts, Binary(BinaryOp::kEq, counts, Scalar(int64_t{0})));
  const NDArray wide = Cast(divisors, AccumulatorOf(a.dtype()));  // A count may overflow float16.
  return AsDType(Binary(BinaryOp::kDiv, a, WithRowShape(wide, Shape(a.ndim() - 1, 1))), a.dtype());
}

std::pair<NDArray, NDArray> SpmmBackward(const Adjacency& edges, const SpmmArgs& args,
                                         const NDArray& grad, const NDArray& arg,
                                         std::array<bool, 2> wanted) {
  const Checker check("spmm_backward");
  Features features(check, "the graph", edges.device());
  const CheckedPair in = CheckSpmm(check, features, edges, args);
  const Shape shape = WithRows(edges.count(Target::kDst), in.broadcast.shape);
  NDArray upstream = features.CheckShape("grad", grad, shape);
  if (const NDArray picked = features.Arg(arg, args.reduce, shape))
    return RouteByArg(edges, in, upstream, picked, wanted);
  // A gradient divided by a large degree may be too small for float16, where the sum of many is
  // not.
  const bool may_underflow = args.reduce == Reducer::kMean && grad.dtype() == kFloat16;
  if (may_underflow || (wanted[0] && NeedsWideSums({args.x, Target::kSrc}, in.broadcast.width))) {
    const SpmmArgs wide{Widened(args.x), Widened(args.w), args.op, args.reduce};
    return Rounded(SpmmBackward(edges, wide, Widened(grad), arg, wanted), grad.dtype());
  }
  if (args.reduce == Reducer::kMean) upstream = DivideRows(upstream, edges.Degrees(Target::kDst));
  return BothGradients(edges, in.op, {in.first, Target::kSrc}, {in.second, Target::kEdge},
                       {upstream, Target::kDst}, wanted);
}

std::pair<NDArray, NDArray> SddmmBackward(const Adjacency& edges, const SddmmArgs& args,
                                          const NDArray& grad, std::array<bool, 2> wanted) {
  const Checker check("sddmm_backward");
  Features features(check, "the graph", edges.device());
  const CheckedPair in = CheckSddmm(check, features, edges, args);
  Shape shape = WithRows(edges.count(Target::kEdge), in.broadcast.shape);
  NDArray upstream = features.CheckShape("grad", grad, shape);
  const int64_t width = in.broadcast.width * in.depth;
  if ((wanted[0] && NeedsWideSums({args.lhs, args.lhs_on}, width)) ||
      (wanted[1] && NeedsWideSums({args.rhs, args.rhs_on}, width))) {
    const SddmmArgs wide{Widened(args.lhs), args.lhs_on, Widened(args.rhs), args.rhs_on, args.op};
    return Rounded(SddmmBackward(edges, wide, Widened(grad), wanted), grad.dtype());
  }
  const bool is_dot = in.op == MessageOp::kDot;
  if (is_dot) {
    shape.push_back(1);
    upstream = Reshape(upstream, shape);
  }
  const auto [lhs, rhs] =
      BothGradients(edges, is_dot ? MessageOp::kMul : in.op, {in.first, args.lhs_on},
                    {in.second, args.rhs_on}, {upstream, Target::kEdge}, wanted);
  // A dot product may have written an operand out along its last axis.
  return {lhs ? SumTo(lhs, RowShape(args.lhs), grad.dtype()) : lhs,
          rhs ? SumTo(rhs, RowShape(args.rhs), grad.dtype()) : rhs};
}

GRT_REGISTER("graph.spmm_backward(g, grad, x, w, op, reduce, arg, want_x, want_w)",
             [](const GraphRef& g, const NDArray& grad, const MaybeArray& x, const MaybeArray& w,
                MessageOp op, Reducer reduce, const MaybeArray& arg, bool want_x, bool want_w) {
               return SpmmBackward(g->edges, {x, w, op, reduce}, grad, arg, {want_x, want_w});
             });
GRT_REGISTER("graph.sddmm_backward(g, grad, lhs, rhs, op, lhs_on, rhs_on, want_lhs, want_rhs)",
             [](const GraphRef& g, const NDArray& grad, const NDArray& lhs, const MaybeArray& rhs,
                MessageOp op, Target lhs_on, Target rhs_on, bool want_lhs, bool want_rhs) {
               return SddmmBackward(g->edges, {lhs, lhs_on, rhs, rhs_on, op}, grad,
                                    {want_lhs, want_rhs});
             });

}  // namespace graphrt::array
