#include "array/message/spmm.h"

#include <graphrt/array/dense.h>
#include <graphrt/array/ids.h>

#include <algorithm>

#include "array/dense/kernels.h"

namespace graphrt::array {
namespace {

void CheckOut(const Checker& check, const SpmmArgs& args, const Shape& shape, DType dtype,
              Device device) {
  const NDArray& out = args.out;
  check.Writable("out", out);
  check.OnDevice("out", out, "the graph", device);
  if (out.dtype() != dtype)
    check.Fail(ErrorKind::kType, "out must be ", dtype, ", got ", out.dtype());
  if (!std::ranges::equal(out.shape(), shape)) {
    check.Fail(ErrorKind::kValue, "out must have shape ", shape, ", got ", out.shape());
  }
  if (args.x && MayOverlap(out, args.x)) check.Fail(ErrorKind::kValue, "out must not overlap x");
  if (args.w && MayOverlap(out, args.w)) check.Fail(ErrorKind::kValue, "out must not overlap w");
}

}  // namespace

CheckedPair CheckSpmm(const Checker& check, Features& features, const Adjacency& edges,
                      const SpmmArgs& args) {
  if (!args.x && !args.w) check.Fail(ErrorKind::kValue, "x or w must be given, got neither");
  if (args.op > MessageOp::kDiv) {
    check.Fail(ErrorKind::kValue, "op must be one of 'add', 'sub', 'mul', 'div', got '",
               args.op == MessageOp::kDot ? "dot" : "copy", "'");
  }
  NDArray x =
      features.CheckRows("x", args.x, edges.count(Target::kSrc), Adjacency::Noun(Target::kSrc));
  NDArray w =
      features.CheckRows("w", args.w, edges.count(Target::kEdge), Adjacency::Noun(Target::kEdge));
  Broadcast broadcast = features.Pair("x", x, "w", w);
  return {std::move(x), std::move(w), args.x && args.w ? args.op : MessageOp::kCopy,
          std::move(broadcast)};
}

Reduced Spmm(const Adjacency& edges, const SpmmArgs& args) {
  const Checker check("spmm");
  Features features(check, "the graph", edges.device());
  const CheckedPair in = CheckSpmm(check, features, edges, args);
  const Shape shape = WithRows(edges.count(Target::kDst), in.broadcast.shape);
  if (args.out) CheckOut(check, args, shape, features.dtype(), edges.device());
  const bool direct =
      args.out && HasDenseRows(args.out) && IsAligned(args.out, features.dtype().size());
  NDArray arg = features.EmptyArg(shape, args.reduce, args.return_arg);
  NDArray out = direct ? args.out : features.Empty(shape);
  if (out.size() > 0) {
    Launch(edges.device(), kernel::Spmm{edges.GroupedBy(Target::kDst), in.first, in.second, in.op,
                                        args.reduce, in.broadcast, out, arg, args.stored});
  }
  if (args.out && !direct) {
    Copy(args.out, out);
    out = args.out;
  }
  return {std::move(out), std::move(arg)};
}

StoredWeights Prepare(const Adjacency& edges, const NDArray& w) {
  Features features(Checker("prepare"), "the graph", edges.device());
  const NDArray given =
      features.CheckRows("w", w, edges.count(Target::kEdge), Adjacency::Noun(Target::kEdge));
  const Csr& csr = edges.GroupedBy(Target::kDst);
  StoredWeights stored;
  if (given && csr.edge_ids && given.size() > 0) {
    stored.rows = EmptyLike(given);
    Launch(edges.device(), kernel::MoveRows{stored.rows, given, csr.edge_ids});
  } else if (given) {
    stored.rows = Clone(given);
  }
  Launch(edges.device(), kernel::Prepare{csr, stored});
  return stored;
}

}  // namespace graphrt::array
