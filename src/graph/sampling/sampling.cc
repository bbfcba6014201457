#include "array/sampling/sampling.h"

#include <graphrt/graph/sampling.h>

#include <algorithm>
#include <cmath>

#include "array/sampling/borrowed.h"
#include "array/sparse/edge_values.h"
#include "graph/derived.h"

namespace graphrt {

template <>
struct ValueTraits<Block> {
  static Value Pack(const Block& block) {
    return Value::List({block.graph, block.src_nodes, block.dst_nodes, block.edge_ids});
  }
};

namespace {

array::NeighborSampler SamplerFor(const Checker& check, const Graph& graph,
                                  const NeighborOptions& options) {
  return {check, EdgesOf(graph), EdgeValues::Check(check, "prob", options.prob, EdgesOf(graph)),
          options.replace,
          options.exclude ? EdgeIds(check, "exclude", options.exclude, graph) : NDArray()};
}

void CheckBias(const Checker& check, std::string_view name, double value) {
  if (value > 0 && std::isfinite(value)) return;
  check.Fail(ErrorKind::kValue, name, " must be finite and positive, got ", value);
}

void CheckWalk(const Checker& check, int64_t length, const WalkOptions& options) {
  NotNegative(check, "length", length);
  if (length == INT64_MAX) check.Fail(ErrorKind::kMemory, "a length of ", length, " is too long");
  CheckBias(check, "p", options.p);
  CheckBias(check, "q", options.q);
  if (!(options.restart >= 0 && options.restart <= 1))
    check.Fail(ErrorKind::kValue, "restart must be between 0 and 1, got ", options.restart);
}

// The entries' rows index `nodes`, which is left holding the block's sources.
Block MakeBlock(const Checker& check, std::string_view name, const array::Entries& entries,
                NDArray& nodes, int64_t num_nodes) {
  const array::Renumbered sources =
      array::Renumber(check, name, nodes, entries.cols, num_nodes, true);
  const NDArray destinations = std::exchange(nodes, sources.nodes);
  return {GraphObject::Make({{sources.local, entries.rows}, nodes.size(), destinations.size()}),
          Cast(nodes, kInt64), Cast(destinations, kInt64), entries.edge_ids};
}

}  // namespace

void CheckFanout(const Checker& check, int64_t fanout) {
  if (fanout < -1) check.Fail(ErrorKind::kValue, "a fanout must be -1 or more, got ", fanout);
}

std::vector<Block> SampleBlocks(const Graph& graph, const NDArray& seeds,
                                const std::vector<int64_t>& fanouts, uint64_t seed,
                                const NeighborOptions& options) {
  const Checker check("sample_blocks");
  const int64_t num_nodes = SquareSize(check, graph);
  for (const int64_t fanout : fanouts) CheckFanout(check, fanout);
  NDArray nodes = CheckIds(check, "seeds", seeds);
  check.OnDevice("seeds", nodes, "the graph", graph.device());
  const auto in_one_step = [&](int64_t fanout) {
    return array::NeighborSampler::CanDrawLayer(EdgesOf(graph), nodes.size(), fanout);
  };
  const auto checked_seeds = [&] { return NodeIds(check, "seeds", seeds, graph, Target::kDst); };
  if (fanouts.empty() || !in_one_step(fanouts.back())) nodes = checked_seeds();
  if (fanouts.empty()) array::CheckDistinct(check, "seeds", nodes, num_nodes);
  const array::NeighborSampler sampler = SamplerFor(check, graph, options);
  std::vector<Block> blocks;
  for (size_t hop = 0; hop < fanouts.size(); ++hop) {
    const int64_t fanout = fanouts[fanouts.size() - 1 - hop];
    const Random random = Random(seed).For(hop);
    if (!in_one_step(fanout)) {
      if (nodes.dtype() != kInt32) nodes = Cast(nodes, kInt32);
      blocks.push_back(
          MakeBlock(check, "seeds", sampler.Draw(nodes, fanout, random), nodes, num_nodes));
    } else if (const std::optional<array::Layer> layer = sampler.DrawLayer(nodes, fanout, random)) {
      nodes = layer->src_nodes;
      blocks.push_back({GraphObject::Make({layer->edges, nodes.size(), layer->dst_nodes.size()}),
                        nodes, layer->dst_nodes, layer->edge_ids});
    } else {
      array::CheckDistinct(check, "seeds", checked_seeds(), num_nodes);
      check.Fail(ErrorKind::kValue, "seeds changed while it was being read");
    }
  }
  std::ranges::reverse(blocks);
  return blocks;
}

Derived SampleNeighbors(const Graph& graph, const NDArray& nodes, int64_t fanout, uint64_t seed,
                        const NeighborOptions& options, int64_t hop) {
  const Checker check("sample_neighbors");
  CheckFanout(check, fanout);
  NotNegative(check, "hop", hop);
  const NDArray own = NodeIds(check, "nodes", nodes, graph, Target::kDst);
  array::CheckDistinct(check, "nodes", own, graph.num_dst());
  array::Entries drawn = SamplerFor(check, graph, options).Draw(own, fanout, Random(seed).For(hop));
  drawn.rows = array::Take(own, drawn.rows);
  return Derive(drawn, graph);
}

Block ToBlock(const Graph& graph, const NDArray& dst_nodes) {
  const Checker check("to_block");
  const int64_t num_nodes = SquareSize(check, graph);
  const Coo& coo = EdgesOf(graph).coo();
  NDArray nodes = NodeIds(check, "dst_nodes", dst_nodes, graph, Target::kDst);
  const NDArray rows = array::Renumber(check, "dst_nodes", nodes, coo.dst, num_nodes, false).local;
  const NDArray kept = array::WhereFound(rows);
  return MakeBlock(check, "dst_nodes", {array::Take(rows, kept), array::Take(coo.src, kept), kept},
                   nodes, num_nodes);
}

NDArray RandomWalk(const Graph& graph, const NDArray& starts, int64_t length, uint64_t seed,
                   const WalkOptions& options) {
  const Checker check("random_walk");
  SquareSize(check, graph);
  CheckWalk(check, length, options);
  const NDArray own = NodeIds(check, "starts", starts, graph, Target::kSrc);
  const NDArray prob = EdgeValues::Check(check, "prob", options.prob, EdgesOf(graph));
  return array::Walk(check, EdgesOf(graph).GroupedBy(Target::kSrc), own, length,
                     {options.p, options.q, options.restart, prob}, Random(seed));
}

NDArray RandomWalk(const CsrArrays& outgoing, const NDArray& starts, int64_t length, uint64_t seed,
                   const WalkOptions& options) {
  const Checker check("random_walk");
  CheckWalk(check, length, options);
  if (options.prob || options.restart != 0)
    check.Fail(ErrorKind::kValue, "prob and restart need a Graph, and not a view");
  check.HasRows("indptr", outgoing.indptr);
  const array::BorrowedCsr csr(check, outgoing.indptr, outgoing.indices,
                               outgoing.indptr.size() - 1);
  const NDArray given = CheckIds(check, "starts", starts);
  check.OnDevice("starts", given, "the graph", csr.indices.device());
  const NDArray own = CopyIds(check, "starts", given,
                              NodeCount(check, "the number of rows", csr.num_cols), "the nodes");
  return array::WalkBorrowed(check, csr, own, length, options.p, options.q, Random(seed));
}

std::pair<NDArray, NDArray> NegativeSample(const Graph& graph, int64_t count, uint64_t seed) {
  const Checker check("negative_sample");
  NotNegative(check, "count", count);
  const array::Entries pairs =
      array::DrawNonEdges(check, EdgesOf(graph), graph.bipartite(), count, Random(seed));
  return {pairs.cols, pairs.rows};
}

std::pair<NDArray, NDArray> NegativeSample(const Graph& graph, const NDArray& src, int64_t count,
                                           uint64_t seed) {
  const Checker check("negative_sample");
  NotNegative(check, "count", count);
  const NDArray own = NodeIds(check, "src", src, graph, Target::kSrc);
  NDArray dst =
      array::DrawNonNeighbors(check, EdgesOf(graph), graph.bipartite(), own, count, Random(seed));
  return {Repeat(Cast(own, kInt64), count), std::move(dst)};
}

// A seed's 64 bits arrive as an int64.
GRT_REGISTER("graph.sample_blocks(g, seeds, fanouts, seed, prob, replace, exclude)",
             [](const Graph& g, const NDArray& seeds, const Shape& fanouts, int64_t seed,
                const MaybeArray& prob, bool replace, const MaybeArray& exclude) {
               return SampleBlocks(g, seeds, fanouts, seed, {prob, replace, exclude});
             });
GRT_REGISTER("graph.sample_neighbors(g, nodes, fanout, seed, prob, replace, exclude, hop)",
             [](const Graph& g, const NDArray& nodes, int64_t fanout, int64_t seed,
                const MaybeArray& prob, bool replace, const MaybeArray& exclude, int64_t hop) {
               return SampleNeighbors(g, nodes, fanout, seed, {prob, replace, exclude}, hop);
             });
GRT_REGISTER("graph.to_block(g, dst_nodes)", ToBlock);
GRT_REGISTER("graph.random_walk(g, starts, length, seed, p, q, prob, restart)",
             [](const Graph& g, const NDArray& starts, int64_t length, int64_t seed, double p,
                double q, const MaybeArray& prob, double restart) {
               return RandomWalk(g, starts, length, seed, {p, q, prob, restart});
             });
GRT_REGISTER("graph.walk_view(starts, indptr, indices, length, seed, p, q, prob, restart)",
             [](const NDArray& starts, const NDArray& indptr, const NDArray& indices,
                int64_t length, int64_t seed, double p, double q, const MaybeArray& prob,
                double restart) {
               return RandomWalk(CsrArrays{indptr, indices}, starts, length, seed,
                                 {p, q, prob, restart});
             });
GRT_REGISTER("graph.negative_sample(g, count, seed, src)",
             [](const Graph& g, int64_t count, int64_t seed, const MaybeArray& src) {
               return src ? NegativeSample(g, src, count, seed) : NegativeSample(g, count, seed);
             },
             {Value()});

}  // namespace graphrt
