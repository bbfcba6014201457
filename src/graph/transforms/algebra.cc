// Weighted graphs as sparse matrices.
#include <algorithm>

#include "array/core/dispatch.h"
#include "array/message/spmm.h"
#include "array/sparse/kernels.h"
#include "graph/derived.h"

namespace graphrt {

template <>
struct ValueTraits<Weighted> {
  static Value Pack(const Weighted& matrix) { return Value::List({matrix.graph, matrix.weights}); }
};

namespace {

NDArray ReduceRuns(const Features& features, const Csr& runs, const NDArray& weights,
                   Reducer reduce) {
  NDArray sums;
  const auto add = [&]<class T>(Tag<T>) {
    sums = features.Empty({runs.num_rows()});
    ForEach(sums.device(), sums.size(),
            kernel::SumRuns<T>{Data<T>(sums), Data<T>(weights), Ids(runs.edge_ids),
                               Data<int64_t>(runs.offsets)},
            4);
  };
  if (reduce == Reducer::kSum && weights.ndim() == 1 && weights.is_contiguous())
    TypeSet<float, double>::ForMatch(weights.dtype(), add);
  return sums ? sums : array::ReduceGroups(features, runs, weights, reduce, false).values;
}

NDArray ByPosition(const Csr& csr, const NDArray& weights) {
  if (!weights) return weights;
  const NDArray wide = AsDType(weights, AccumulatorOf(weights.dtype()));
  return csr.edge_ids ? array::Take(wide, csr.edge_ids) : Contiguous(wide);
}

// One factor of a product. Parallel edges are merged first, or their counts would multiply.
struct Factor {
  Factor(const Graph& graph, const NDArray& given, DType dtype)
      : csr(EdgesOf(graph).GroupedBy(Target::kDst)), weights(ByPosition(csr, given)) {
    if (!HasParallelEdges()) return;
    const array::Merged merged = array::Merge(csr, false);
    Features features(Checker("sparse_product"), "the graphs", kCpu);
    const Csr runs{.num_edges = csr.num_edges, .offsets = merged.offsets};
    weights = weights ? ReduceRuns(features, runs,
                                   features.CheckShape("weights", weights, {csr.num_edges}),
                                   Reducer::kSum)
                      : Cast(RowLengths(merged.offsets), dtype);
    csr = BuildCsr(merged.first.rows, merged.first.cols, csr.num_rows(), csr.num_cols);
  }

  bool HasParallelEdges() const {
    const CsrView view(csr);
    for (int64_t row = 0; row < csr.num_rows(); ++row) {
      const int32_t* end = view.cols + view.offsets[row + 1];
      if (std::adjacent_find(view.cols + view.offsets[row], end) != end) return true;
    }
    return false;
  }

  Csr csr;
  NDArray weights;  // By position, or null for ones.
};

}  // namespace

Weighted SparseSum(const std::vector<Graph>& graphs, const std::vector<NDArray>& weights,
                   Reducer reduce) {
  const Checker check("sparse_sum");
  if (graphs.empty() || graphs.size() != weights.size()) {
    check.Fail(ErrorKind::kValue, "graphs and weights must have one length, of at least 1, got ",
               graphs.size(), " and ", weights.size());
  }
  const Graph& first = graphs.front();
  check.HasRows("weights[0]", weights.front());
  Features features(check, "graphs[0]", first.device());
  std::vector<std::string> names(graphs.size());  // `features` refers to them.
  std::vector<NDArray> src;
  std::vector<NDArray> dst;
  std::vector<NDArray> rows;
  for (size_t i = 0; i < graphs.size(); ++i) {
    const Graph& graph = graphs[i];
    const Coo& coo = EdgesOf(graph).coo();
    check.OnDevice(Cat("graphs[", i, "]"), coo.src, "graphs[0]", first.device());
    if (graph.num_src() != first.num_src() || graph.num_dst() != first.num_dst()) {
      check.Fail(ErrorKind::kValue, "graphs[", i, "] must have the nodes of graphs[0], ",
                 Shape{first.num_src(), first.num_dst()}, ", got ",
                 Shape{graph.num_src(), graph.num_dst()});
    }
    names[i] = Cat("weights[", i, "]");
    rows.push_back(features.CheckShape(names[i], weights[i],
                                       WithRows(graph.num_edges(), RowShape(weights.front()))));
    src.push_back(coo.src);
    dst.push_back(coo.dst);
  }
  const Csr csr = graphs.size() == 1
                      ? EdgesOf(first).GroupedBy(Target::kDst)
                      : BuildCsr(Concat(dst), Concat(src), first.num_dst(), first.num_src());
  const array::Merged merged = array::Merge(csr, false);
  const Csr runs{.num_edges = csr.num_edges, .offsets = merged.offsets, .edge_ids = csr.edge_ids};
  return {Derive(merged.first, first.num_src(), first.num_dst(),
                 std::ranges::any_of(graphs, IsStatedBipartite))
              .graph,
          ReduceRuns(features, runs, rows.size() == 1 ? rows.front() : Concat(rows), reduce)};
}

Weighted SparseProduct(const Graph& a, const Graph& b, const NDArray& a_weights,
                       const NDArray& b_weights) {
  const Checker check("sparse_product");
  NeedsCpu(check, a);
  NeedsCpu(check, b);
  if (a.num_dst() != b.num_src()) {
    check.Fail(ErrorKind::kValue, "b must have a source for each of the ", a.num_dst(),
               " destinations of a, got ", b.num_src());
  }
  Features features(check, "the graphs", kCpu);
  const NDArray first =
      a_weights ? features.CheckShape("a_weights", a_weights, {a.num_edges()}) : a_weights;
  const NDArray second =
      b_weights ? features.CheckShape("b_weights", b_weights, {b.num_edges()}) : b_weights;
  // Rows are destinations, so the later step is the left factor.
  const DType dtype = AccumulatorOf(features.dtype());
  const Factor left(b, second, dtype);
  const Factor right(a, first, dtype);
  array::Entries entries;
  NDArray values;
  cpu::Run(
      kernel::Product{entries, values, left.csr, left.weights, right.csr, right.weights, dtype});
  // Two bipartite steps may lead back to the first set, so then the counts decide.
  const bool stated =
      (IsStatedBipartite(a) || IsStatedBipartite(b)) && a.bipartite() != b.bipartite();
  return {Derive(entries, a.num_src(), b.num_dst(), stated).graph,
          AsDType(values, features.dtype())};
}

GRT_REGISTER("graph.sparse_sum(graphs, weights, reduce)", SparseSum);
GRT_REGISTER("graph.sparse_product(a, b, a_weights, b_weights)",
             [](const Graph& a, const Graph& b, const MaybeArray& a_weights,
                const MaybeArray& b_weights) { return SparseProduct(a, b, a_weights, b_weights); });

}  // namespace graphrt
