// Structure, sampling and algorithms through the C++ API. The Python tests hold the references;
// these reach the threaded paths under the sanitizers, and check that results agree with each
// other.
#include <graphrt/array/ids.h>
#include <graphrt/graph/algorithms.h>
#include <graphrt/graph/typed_sampling.h>

#include <cmath>
#include <numeric>
#include <random>

#include "support.h"

namespace graphrt {
namespace {

using Longs = std::vector<int64_t>;

Graph RandomGraph(int64_t nodes, int64_t edges) {
  std::mt19937 random(0);
  Longs src(edges);
  Longs dst(edges);
  for (int64_t e = 0; e < edges; ++e) {
    src[e] = random() % nodes;
    dst[e] = e % 9 == 0 ? 5 : random() % nodes;
  }
  return {ArrayOf(src), ArrayOf(dst), nodes};
}

void ExpectMapsTo(const Graph& old, const Graph& made, const NDArray& ids, const NDArray& src_nodes,
                  const NDArray& dst_nodes) {
  const auto [src, dst] = FindEdges(old, ids);
  EXPECT_EQ(ValuesOf(Gather(src_nodes, made.Edges().first)), ValuesOf(src));
  EXPECT_EQ(ValuesOf(Gather(dst_nodes, made.Edges().second)), ValuesOf(dst));
}

TEST(Structure, CarriesEdgeIds) {
  const Graph graph = RandomGraph(5000, 90000);
  const NDArray all = Arange(0, 5000);
  for (const Derived& made : {SortEdges(graph, Target::kSrc), Coalesce(graph),
                              RemoveSelfLoops(graph), RemoveEdges(graph, all)})
    ExpectMapsTo(graph, made.graph, made.edge_ids, all, all);
  const auto [near, nodes] = KHopSubgraph(graph, ArrayOf(Longs{5, 2}), 1, Direction::kBoth);
  ExpectMapsTo(graph, near.graph, near.edge_ids, nodes, nodes);
  const NDArray order = LocalityOrder(graph);
  ExpectMapsTo(graph, Permute(graph, order), Arange(0, 90000), order, order);
  ExpectMapsTo(graph, Unbatch(Batch({near.graph, ToShared(graph)}))[1], Arange(0, 90000), all, all);
  EXPECT_FAILS(kValue, "nodes must be distinct", Subgraph(graph, ArrayOf(Longs{1, 1})));
}

TEST(Structure, SumsAndProductsCountEdgesAndPaths) {
  const Graph graph = RandomGraph(5000, 30000);
  const Longs in = ValuesOf(graph.InDegrees());
  const Longs paths = ValuesOf(SparseProduct(graph, graph).weights);
  EXPECT_EQ(
      std::reduce(paths.begin(), paths.end()),
      std::inner_product(in.begin(), in.end(), ValuesOf(graph.OutDegrees()).begin(), int64_t{0}));
  const NDArray ones = Full({30000}, 1.0, kFloat32);
  const Longs counts = ValuesOf(SparseSum({graph, graph.Reverse()}, {ones, ones}).weights);
  EXPECT_EQ(std::reduce(counts.begin(), counts.end()), 60000);
  EXPECT_EQ(std::ssize(counts), ToUndirected(graph).graph.num_edges());
}

TEST(Sampling, BlocksMapToTheGraph) {
  const Graph graph = RandomGraph(5000, 90000);
  const NDArray prob = Binary(BinaryOp::kMod, Arange(0, 90000), Scalar(int64_t{3}));
  for (const NeighborOptions& options :
       {NeighborOptions{}, {.prob = prob}, {.replace = true, .exclude = Arange(0, 90000, 2)}}) {
    for (const Block& block : SampleBlocks(graph, Arange(0, 40), {3, 70, -1}, 1, options))
      ExpectMapsTo(graph, block.graph, block.edge_ids, block.src_nodes, block.dst_nodes);
  }
}

TEST(Sampling, WalksTakeEdgesAndNegativesDoNot) {
  const Graph graph = AddSelfLoops(RandomGraph(500, 3000)).graph;
  const NDArray walks =
      RandomWalk(graph, Arange(0, 500), 9, 1, {.q = 0.01, .prob = Full({3500}, 2.0, kFloat32)});
  EXPECT_GE(std::ranges::min(ValuesOf(EdgeIdsOf(graph, Select(walks, 1, 8), Select(walks, 1, 9)))),
            0);
  const auto [src, dst] = NegativeSample(graph, 9000, 1);
  EXPECT_EQ(ValuesOf(EdgeIdsOf(graph, src, dst)), Longs(9000, -1));
}

TEST(Algorithms, AgreeWithEachOther) {
  const Graph graph = RandomGraph(30000, 100000);
  const Graph both = ToUndirected(RemoveSelfLoops(graph).graph).graph;
  NDArray parents;
  const Longs hops = ValuesOf(Bfs(both, 0, &parents));
  const auto distances = ValuesOf<double>(Sssp(both, 0, Full({both.num_edges()}, 0.5, kFloat32)));
  const auto shares = ValuesOf<double>(Clustering(both));
  const auto between = ValuesOf<double>(Betweenness(both, ArrayOf(Longs{0, 0})));
  const Longs degrees = ValuesOf(both.InDegrees());
  double corners = 0;
  double inner_nodes = 0;
  for (size_t v = 0; v < hops.size(); ++v) {
    ASSERT_EQ(distances[v], hops[v] < 0 ? INFINITY : 0.5 * hops[v]);
    corners += shares[v] * degrees[v] * (degrees[v] - 1) / 2;
    inner_nodes += std::max<int64_t>(hops[v] - 1, 0);
  }
  EXPECT_EQ(std::llround(corners), 3 * TriangleCount(graph));
  EXPECT_NEAR(std::reduce(between.begin(), between.end()), 2 * inner_nodes, 1e-6);
  EXPECT_EQ(ValuesOf(WeakComponents(graph)), ValuesOf(StrongComponents(both)));
  EXPECT_EQ(ValuesOf(CoreNumber(graph)), ValuesOf(CoreNumber(both)));
  EXPECT_EQ(ValuesOf(LabelPropagation(graph, 2)), ValuesOf(LabelPropagation(graph.Reverse(), 2)));
  const auto scores = ValuesOf<double>(PageRank(graph, {.iterations = 3}));
  EXPECT_NEAR(std::reduce(scores.begin(), scores.end()), 1, 1e-12);
  EXPECT_FAILS(kValue, "the graph has a cycle", TopologicalSort(graph));
}

TEST(TypedSampling, EachTreeSeesOnlyItsPast) {
  constexpr int64_t kNodes = 3000;
  constexpr int64_t kEdges = 60000;
  const Graph rates = RandomGraph(kNodes, kEdges).AsBipartite();
  const HeteroGraph graph{{{"user", kNodes}, {"film", kNodes}},
                          {{0, "rates", 1, rates}, {1, "rev_rates", 0, rates.Reverse()}}};
  const RelationOptions each{.fanouts = {5, 5}, .edge_time = Arange(0, kEdges)};
  const NDArray ids = Arange(0, 1000);
  const NDArray when = Arange(0, 1000 * 50, 50);
  const std::vector<Seeds> seeds = {{0, ids, when}, {1, ids, when}};
  std::vector<TypedSample> samples = SampleTypedBlocks(graph, seeds, 0, {{each, each}});
  samples.push_back(SampleSubgraph(graph, seeds, 0, {.relations = {each, each}, .latest = true}));
  for (const TypedSample& sample : samples) {
    const Longs times = ValuesOf(sample.edge_ids[0]);
    const Longs trees = ValuesOf(Gather(sample.seeds[1], sample.graphs[0].Edges().second));
    EXPECT_GT(times.size(), 1000);
    for (size_t i = 0; i < times.size(); ++i) ASSERT_LE(times[i], trees[i] % 1000 * 50);
  }
  EXPECT_FAILS(kValue, "seed_time['user']", SampleSubgraph(graph, {{0, ids}}, 0, {{each, each}}));
  EXPECT_FAILS(kValue, "one entry for each", SampleSubgraph(graph, seeds, 0, {{each}}));
  const auto [src, dst] = NegativeSample(rates, ids, 60, 0);
  EXPECT_EQ(ValuesOf(EdgeIdsOf(rates, src, dst)), Longs(60000, -1));
}

TEST(Algorithms, CommunitiesRaiseTheModularity) {
  const Graph graph = RandomGraph(6000, 40000);
  const NDArray weights = Cast(Arange(1, graph.num_edges() + 1), kFloat32);
  const double alone = Modularity(graph, Arange(0, 6000), weights);
  for (const auto find : {Leiden, Louvain}) {
    const NDArray labels = find(graph, {.weights = weights});
    EXPECT_GT(Modularity(graph, labels, weights), alone + 0.15);
    EXPECT_EQ(ValuesOf(labels), ValuesOf(find(graph, {.weights = weights})));
  }
}

TEST(Algorithms, UnitWeightsGiveWhatHopsGive) {
  const Graph graph = ToUndirected(RandomGraph(300, 500)).graph;
  const NDArray ones = Full({graph.num_edges()}, 1.0, kFloat64);
  EXPECT_EQ(ValuesOf<double>(Closeness(graph, ones)), ValuesOf<double>(Closeness(graph)));
  const auto weighted = ValuesOf<double>(WeightedBetweenness(graph, ones));
  const auto by_hops = ValuesOf<double>(Betweenness(graph));
  for (size_t i = 0; i < weighted.size(); ++i) EXPECT_NEAR(weighted[i], by_hops[i], 1e-6);
  EXPECT_EQ(MinimumSpanningForest(graph, ones).size(), 300 - Unique(WeakComponents(graph)).size());

  const Graph large = RandomGraph(9000, 200000);
  const NDArray sources = ArrayOf(Longs{7, 11});
  const NDArray hops = MultiSourceBfs(large, sources);
  const NDArray distances =
      MultiSourceSssp(large, sources, Full({large.num_edges()}, 1.0, kFloat64));
  EXPECT_EQ(ValuesOf<double>(distances), ValuesOf<double>(Cast(hops, kFloat64)));
}

}  // namespace
}  // namespace graphrt
