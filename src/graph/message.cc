#include <graphrt/graph/message.h>

#include "array/core/packed_types.h"
#include "array/message/sddmm.h"
#include "array/message/softmax.h"
#include "array/message/spmm.h"
#include "graph/graph_object.h"
#include "runtime/function/containers.h"

namespace graphrt {
namespace {

// The content of what Prepare returns.
struct Prepared final : Object {
  static constexpr const char* kTypeName = "graphrt.PreparedGraph";

  Prepared(Adjacency adjacency, StoredWeights stored)
      : edges(std::move(adjacency)), weights(std::move(stored)) {}
  const char* type_name() const override { return kTypeName; }

  Adjacency edges;
  StoredWeights weights;
};

array::SpmmArgs ToArgs(const NDArray& x, const NDArray& w, const SpmmOptions& options) {
  return {x, w, options.op, options.reduce, options.out, options.return_arg};
}

array::SddmmArgs ToArgs(const NDArray& lhs, const NDArray& rhs, const SddmmOptions& options) {
  return {lhs, options.lhs_on, rhs, options.rhs_on, options.op};
}

}  // namespace

Reduced Spmm(const Graph& graph, const NDArray& x, const NDArray& w, const SpmmOptions& options) {
  return array::Spmm(graph.object().edges, ToArgs(x, w, options));
}

NDArray Prepare(const Graph& graph, const NDArray& w) {
  const Adjacency& edges = graph.object().edges;
  const Ref<Prepared> prepared = MakeRef<Prepared>(edges, array::Prepare(edges, w));
  return NDArray::Opaque({graph.num_dst(), graph.num_src()}, w ? w.dtype() : kFloat32,
                         graph.device(), prepared);
}

Reduced Spmm(const NDArray& prepared, const NDArray& x, const NDArray& w,
             const SpmmOptions& options) {
  const auto* content = prepared && prepared.is_opaque()
                            ? dynamic_cast<const Prepared*>(prepared.opaque_handle().get())
                            : nullptr;
  if (!content)
    Fail(ErrorKind::kType, "spmm: g must be a Graph or come from Graph.prepare, got another array");
  array::SpmmArgs args = ToArgs(x, w, options);
  if (w && content->weights.rows) {
    Fail(ErrorKind::kValue,
         "spmm: w must not be given, because the graph was prepared with weights");
  }
  if (!w) {
    args.w = content->weights.rows;
    args.stored = &content->weights;
  }
  return array::Spmm(content->edges, args);
}

NDArray Sddmm(const Graph& graph, const NDArray& lhs, const NDArray& rhs,
              const SddmmOptions& options) {
  return array::Sddmm(graph.object().edges, ToArgs(lhs, rhs, options));
}

NDArray EdgeSoftmax(const Graph& graph, const NDArray& logits, Target by) {
  return array::EdgeSoftmax(graph.object().edges, logits, {}, by);
}

Gradients SpmmBackward(const Graph& graph, const NDArray& grad, const NDArray& x, const NDArray& w,
                       MessageOp op, Reducer reduce, const NDArray& arg, Wanted wanted) {
  return array::SpmmBackward(graph.object().edges, {x, w, op, reduce}, grad, arg,
                             {wanted.first, wanted.second});
}

Gradients SddmmBackward(const Graph& graph, const NDArray& grad, const NDArray& lhs,
                        const NDArray& rhs, const SddmmOptions& options, Wanted wanted) {
  return array::SddmmBackward(graph.object().edges, ToArgs(lhs, rhs, options), grad,
                              {wanted.first, wanted.second});
}

NDArray EdgeSoftmaxBackward(const Graph& graph, const NDArray& grad, const NDArray& out,
                            Target by) {
  Checker("edge_softmax_backward").HasElements("grad", grad);
  return array::EdgeSoftmax(graph.object().edges, out, grad, by);
}

GRT_REGISTER("graph.spmm(g, x, w, op, reduce, out, return_arg)",
             [](const Value& g, const MaybeArray& x, const MaybeArray& w, MessageOp op,
                Reducer reduce, const MaybeArray& out, bool return_arg) {
               const SpmmOptions options{op, reduce, out, return_arg};
               if (g.tag() == kGRTArray) return Spmm(g.As<NDArray>(), x, w, options);
               if (!dynamic_cast<const GraphObject*>(g.object())) {
                 Fail(ErrorKind::kType, "spmm: g must be a Graph or come from Graph.prepare, got ",
                      Describe(g));
               }
               return Spmm(g.As<Graph>(), x, w, options);
             });
GRT_REGISTER("graph.prepare(g, w)",
             [](const Graph& g, const MaybeArray& w) { return Prepare(g, w); });

}  // namespace graphrt
