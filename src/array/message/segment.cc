// Segments and scatter: a Csr whose rows are the groups, with the features on edges.
#include <graphrt/array/dense.h>
#include <graphrt/array/ids.h>

#include "array/core/packed_types.h"
#include "array/message/spmm.h"

namespace graphrt {
namespace {

constexpr int64_t kMaxGroups = INT32_MAX;

// Hands each group's gradient to its rows. `group_of` is checked int32.
NDArray SpreadGradient(const Checker& check, const NDArray& given, const NDArray& group_of,
                       Reducer reduce, const NDArray& given_arg) {
  Features features(check, "the groups", group_of.device());
  const NDArray grad = features.CheckShape("grad", given, ToShape(given.shape()));
  if (reduce == Reducer::kSum) return Gather(grad, group_of);
  if (reduce == Reducer::kMean)
    return Gather(array::DivideRows(grad, CountIds(group_of, grad.shape(0))), group_of);
  const NDArray arg = features.Arg(given_arg, reduce, ToShape(grad.shape()));
  const NDArray routed =
      NewZeros(grad, WithRows(group_of.size(), RowShape(grad)), AccumulatorOf(grad.dtype()));
  if (routed.size() > 0) {
    Launch(grad.device(), kernel::RouteByArg{{},
                                             group_of,
                                             nullptr,
                                             {},
                                             {},
                                             MessageOp::kCopy,
                                             Broadcast::Flat(RowWidth(grad)),
                                             grad,
                                             arg,
                                             {},
                                             routed});
  }
  return AsDType(routed, grad.dtype());
}

void CheckGroupCount(const Checker& check, std::string_view name, int64_t count) {
  if (count >= 0 && count <= kMaxGroups) return;
  check.Fail(ErrorKind::kValue, name, " must be between 0 and ", kMaxGroups, ", got ", count);
}

}  // namespace

Csr array::Segments(const Checker& check, const NDArray& offsets, std::string_view name,
                    const NDArray& x) {
  check.HasRows(name, x);
  return {
      .num_edges = x.shape(0),
      .offsets = CheckOffsets(check, "offsets", offsets, x.shape(0), Cat("the rows of ", name))};
}

Reduced array::ReduceGroups(const Features& features, const Csr& groups, const NDArray& x,
                            Reducer reduce, bool return_arg) {
  const Shape shape = WithRows(groups.num_rows(), RowShape(x));
  NDArray arg = features.EmptyArg(shape, reduce, return_arg);
  NDArray out = features.Empty(shape);
  if (out.size() > 0) {
    Launch(x.device(),
           kernel::Spmm{
               groups, {}, x, MessageOp::kCopy, reduce, Broadcast::Flat(RowWidth(x)), out, arg});
  }
  return {std::move(out), std::move(arg)};
}

Reduced SegmentReduce(const NDArray& x, const NDArray& offsets, Reducer reduce, bool return_arg) {
  const Checker check("segment_reduce");
  const Csr segments = array::Segments(check, offsets, "x", x);
  Features features(check, "offsets", offsets.device());
  return array::ReduceGroups(features, segments, features.CheckRows("x", x, x.shape(0), "item"),
                             reduce, return_arg);
}

Reduced Scatter(const NDArray& x, const NDArray& index, int64_t size, Reducer reduce,
                bool return_arg) {
  const Checker check("scatter");
  check.HasElements("x", x);
  CheckGroupCount(check, "size", size);
  const NDArray ids = CheckIds(check, "index", index);
  Features features(check, "index", ids.device());
  const NDArray rows = features.CheckRows("x", x, ids.size(), "entry of index");
  const Csr groups = BuildCsr(CopyIds(check, "index", ids, size, "size"), {}, size, 0);
  return array::ReduceGroups(features, groups, rows, reduce, return_arg);
}

NDArray SegmentReduceBackward(const NDArray& grad, const NDArray& offsets, Reducer reduce,
                              const NDArray& arg) {
  const Checker check("segment_reduce_backward");
  check.HasRows("grad", grad);
  const int64_t total = std::max<int64_t>(IdRange(CheckIds(check, "offsets", offsets)).second, 0);
  const NDArray checked = CheckOffsets(check, "offsets", offsets, total, "their greatest");
  CheckGroupCount(check, "the number of segments", checked.size() - 1);
  if (grad.shape(0) != checked.size() - 1) {
    check.Fail(ErrorKind::kValue, "grad must have ", checked.size() - 1,
               " rows, one per segment, got shape ", grad.shape());
  }
  return SpreadGradient(check, grad, RowOfEach(checked, total, kInt32), reduce, arg);
}

NDArray ScatterBackward(const NDArray& grad, const NDArray& index, Reducer reduce,
                        const NDArray& arg) {
  const Checker check("scatter_backward");
  check.HasRows("grad", grad);
  CheckGroupCount(check, "the rows of grad", grad.shape(0));
  const NDArray ids =
      CopyIds(check, "index", CheckIds(check, "index", index), grad.shape(0), "the rows of grad");
  return SpreadGradient(check, grad, ids, reduce, arg);
}

GRT_REGISTER("array.segment_reduce(x, offsets, reduce, return_arg)", SegmentReduce);
GRT_REGISTER("array.scatter(x, index, size, reduce, return_arg)", Scatter);
GRT_REGISTER("array.segment_reduce_backward(grad, offsets, reduce, arg)",
             [](const NDArray& grad, const NDArray& offsets, Reducer reduce,
                const MaybeArray& arg) {
               return SegmentReduceBackward(grad, offsets, reduce, arg);
             });
GRT_REGISTER("array.scatter_backward(grad, index, reduce, arg)",
             [](const NDArray& grad, const NDArray& index, Reducer reduce, const MaybeArray& arg) {
               return ScatterBackward(grad, index, reduce, arg);
             });

}  // namespace graphrt
