#include "array/message/propagate.h"

#include <graphrt/runtime/registry.h>

#include "array/core/dispatch.h"
#include "array/core/each.h"
#include "array/core/packed_types.h"

namespace graphrt {
namespace {

NDArray Propagate(const GraphRef& g, const NDArray& x, const MaybeArray& w, const MaybeArray& scale,
                  const MaybeArray& self_weight, const MaybeArray& bias,
                  const std::optional<std::string>& activation) {
  const Checker check("propagate");
  const Adjacency& edges = g->edges;
  const int64_t num_dst = edges.count(Target::kDst);
  if (activation && *activation != "relu")
    check.Fail(ErrorKind::kValue, "activation must be None or 'relu', got '", *activation, "'");
  if (self_weight && num_dst > edges.count(Target::kSrc)) {
    check.Fail(ErrorKind::kValue, "self_weight needs a row of x for each of ", num_dst,
               " destinations, but there are ", edges.count(Target::kSrc), " sources");
  }
  Features features(check, "the graph", edges.device());
  const CheckedPair in = array::CheckSpmm(check, features, edges, {x, w});
  if (w) features.CheckShape("w", in.second, {edges.count(Target::kEdge)});
  const auto checked = [&](std::string_view name, const NDArray& a, const Shape& shape) {
    return a ? Contiguous(features.CheckShape(name, a, shape)) : a;
  };
  const bool is_shared = self_weight && self_weight.size() == 1;
  const NDArray scales = checked("scale", scale, {num_dst});
  const NDArray self_weights = checked("self_weight", self_weight, {is_shared ? 1 : num_dst});
  const NDArray biases = checked("bias", bias, ToShape(RowShape(x)));
  NDArray out = features.Empty(WithRows(num_dst, RowShape(x)));
  if (out.size() == 0) return out;
  const LayerTerms terms{.dtype = x.dtype(),
                         .width = RowWidth(x),
                         .relu = activation.has_value(),
                         .out = Data<void>(out),
                         .x = Data<void>(in.first),
                         .x_stride = in.first.strides()[0],
                         .scale = Data<void>(scales),
                         .bias = Data<void>(biases),
                         .self_weight = Data<void>(self_weights),
                         .self_stride = is_shared ? 0 : 1};
  const NDArray no_arg;
  const Csr& csr = edges.GroupedBy(Target::kDst);
  const kernel::Spmm sum{csr, in.first, in.second, in.op, Reducer::kSum, in.broadcast, out, no_arg};
  if (edges.device().is_host()) {
    cpu::Run(kernel::Propagate{sum, terms});
    return out;
  }
  LaunchOnDevice(edges.device(), sum);
  FloatTypes::Dispatch(x.dtype(), [&]<class T>(Tag<T>) {
    using Item = kernel::AddLayerTerms<T>;
    LaunchOnDevice(edges.device(), kernel::Each<Item>{edges.device(), out.size(), {terms}});
  });
  return out;
}

}  // namespace

GRT_REGISTER("graph.propagate(g, x, w, scale, self_weight, bias, activation)", Propagate);

}  // namespace graphrt
