#include "array/message/softmax.h"

#include "array/core/packed_types.h"
#include "array/message/spmm.h"

namespace graphrt {
namespace {

NDArray SoftmaxOfGroups(Features& features, const Csr& groups, const NDArray& in,
                        const NDArray& grad) {
  const Shape shape = ToShape(in.shape());
  const NDArray upstream = grad ? features.CheckShape("grad", grad, shape) : grad;
  NDArray out = features.Empty(shape);
  if (out.size() > 0) Launch(in.device(), kernel::Softmax{groups, in, upstream, out});
  return out;
}

}  // namespace

NDArray SegmentSoftmax(const NDArray& x, const NDArray& offsets) {
  const Checker check("segment_softmax");
  const Csr segments = array::Segments(check, offsets, "x", x);
  Features features(check, "offsets", offsets.device());
  return SoftmaxOfGroups(features, segments, features.CheckRows("x", x, x.shape(0), "item"), {});
}

NDArray SegmentSoftmaxBackward(const NDArray& grad, const NDArray& out, const NDArray& offsets) {
  const Checker check("segment_softmax_backward");
  check.HasElements("grad", grad);
  const Csr segments = array::Segments(check, offsets, "out", out);
  Features features(check, "offsets", offsets.device());
  return SoftmaxOfGroups(features, segments, features.CheckRows("out", out, out.shape(0), "item"),
                         grad);
}

NDArray array::EdgeSoftmax(const Adjacency& edges, const NDArray& in, const NDArray& grad,
                           Target by) {
  const Checker check(grad ? "edge_softmax_backward" : "edge_softmax");
  const std::string_view name = grad ? "out" : "logits";
  if (by == Target::kEdge) check.Fail(ErrorKind::kValue, "by must be 'dst' or 'src', got 'edge'");
  check.HasElements(name, in);
  Features features(check, "the graph", edges.device());
  const NDArray rows =
      features.CheckRows(name, in, edges.count(Target::kEdge), Adjacency::Noun(Target::kEdge));
  return SoftmaxOfGroups(features, edges.GroupedBy(by), rows, grad);
}

GRT_REGISTER("array.segment_softmax(x, offsets)", SegmentSoftmax);
GRT_REGISTER("array.segment_softmax_backward(grad, out, offsets)", SegmentSoftmaxBackward);
GRT_REGISTER("graph.edge_softmax(g, logits, by)",
             [](const GraphRef& g, const NDArray& logits, Target by) {
               return array::EdgeSoftmax(g->edges, logits, {}, by);
             });
GRT_REGISTER("graph.edge_softmax_backward(g, grad, out, by)",
             [](const GraphRef& g, const NDArray& grad, const NDArray& out, Target by) {
               return array::EdgeSoftmax(g->edges, out, grad, by);
             });

}  // namespace graphrt
