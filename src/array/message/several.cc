// One message under several reducers, whose results lie side by side on a new second axis.
#include <graphrt/array/dense.h>

#include <algorithm>
#include <string_view>

#include "array/core/packed_types.h"
#include "array/message/spmm.h"

namespace graphrt {
namespace {

constexpr Checker kCheck("spmm");

bool Picks(Reducer reduce) { return reduce > Reducer::kMean; }

// The names arrive as one string, which every framework can pass as an option.
std::vector<Reducer> Parse(std::string_view names) {
  constexpr size_t kMost = 16;  // Each takes a frame of the stack.
  std::vector<Reducer> reducers;
  // Clang 14, which builds the fuzzers, cannot compile libstdc++'s std::views::split.
  for (size_t begin = 0, end = 0; end < names.size(); begin = end + 1) {
    end = std::min(names.find(',', begin), names.size());
    try {
      reducers.push_back(Value::String(names.substr(begin, end - begin)).As<Reducer>());
    } catch (const Error& error) {
      kCheck.Fail(error.kind(), "each of reduce ", error.what());
    }
  }
  if (reducers.empty() || reducers.size() > kMost)
    kCheck.Fail(ErrorKind::kValue, "reduce must name 1 to ", kMost, " reducers, got ",
                reducers.size());
  return reducers;
}

Shape WithReducers(const Adjacency& edges, int64_t count, const Broadcast& broadcast) {
  return WithRows(edges.count(Target::kDst), WithRows(count, broadcast.shape));
}

// The arg has one entry on its first axis for each of max and min.
Reduced SpmmSeveral(const GraphRef& g, const MaybeArray& x, const MaybeArray& w, MessageOp op,
                    std::string_view reduce, bool return_arg) {
  const Adjacency& edges = g->edges;
  const std::vector<Reducer> reducers = Parse(reduce);
  Features features(kCheck, "the graph", edges.device());
  const CheckedPair in = array::CheckSpmm(kCheck, features, edges, {x, w, op});
  const Shape each = WithRows(edges.count(Target::kDst), in.broadcast.shape);
  const Reduced all{features.Empty(WithReducers(edges, std::ssize(reducers), in.broadcast)),
                    features.EmptyArg(WithRows(std::ranges::count_if(reducers, Picks), each),
                                      Reducer::kMax, return_arg)};
  if (all.values.size() == 0) return all;
  std::vector<Reduced> parts;
  for (int64_t k = 0, picked = 0; k < std::ssize(reducers); ++k) {
    parts.push_back({Select(all.values, 1, k),
                     return_arg && Picks(reducers[k]) ? Select(all.arg, 0, picked++) : NDArray()});
  }
  std::vector<kernel::Spmm> calls;
  calls.reserve(parts.size());
  for (size_t k = 0; k < parts.size(); ++k) {
    calls.push_back({edges.GroupedBy(Target::kDst), in.first, in.second, in.op, reducers[k],
                     in.broadcast, parts[k].values, parts[k].arg});
  }
  if (edges.device().is_host()) {
    cpu::Run(kernel::SpmmTogether{calls});
  } else {
    for (const kernel::Spmm& call : calls) LaunchOnDevice(edges.device(), call);
  }
  return all;
}

std::pair<NDArray, NDArray> Backward(const GraphRef& g, const NDArray& grad, const MaybeArray& x,
                                     const MaybeArray& w, MessageOp op, std::string_view reduce,
                                     const MaybeArray& arg, bool want_x, bool want_w) {
  const std::vector<Reducer> reducers = Parse(reduce);
  Features features(kCheck, "the graph", g->edges.device());
  const CheckedPair in = array::CheckSpmm(kCheck, features, g->edges, {x, w, op});
  features.CheckShape("grad", grad, WithReducers(g->edges, std::ssize(reducers), in.broadcast));
  if (arg) kCheck.HasRows("arg", arg);
  std::pair<NDArray, NDArray> total;
  const auto add = [](NDArray& sum, const NDArray& term) {
    sum = sum ? Binary(BinaryOp::kAdd, sum, term) : term;
  };
  for (int64_t k = 0, picked = 0; k < std::ssize(reducers); ++k) {
    const NDArray own = arg && Picks(reducers[k]) ? Select(arg, 0, picked++) : NDArray();
    const auto [of_x, of_w] = array::SpmmBackward(g->edges, {x, w, op, reducers[k]},
                                                  Select(grad, 1, k), own, {want_x, want_w});
    add(total.first, of_x);
    add(total.second, of_w);
  }
  return total;
}

}  // namespace

GRT_REGISTER("graph.spmm_several(g, x, w, op, reduce, return_arg)", SpmmSeveral);
GRT_REGISTER("graph.spmm_several_backward(g, grad, x, w, op, reduce, arg, want_x, want_w)",
             Backward);

}  // namespace graphrt
