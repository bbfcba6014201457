// Modularity (Newman and Girvan, 2004), with a resolution (Reichardt and Bornholdt, 2006): the
// share of the weight that lies within communities, less the share that chance would put there.
#include <vector>

#include "array/dense/id_checks.h"
#include "graph/algorithms/communities/weights.h"

namespace graphrt {

double Modularity(const Graph& graph, const NDArray& labels, const NDArray& weights,
                  double resolution) {
  const Checker check("modularity");
  const int64_t nodes = algorithms::CheckGraph(check, graph);
  algorithms::CheckResolution(check, resolution);
  check.HasElements("labels", labels);
  check.OnDevice("labels", labels, "the graph", kCpu);
  const NDArray given = CheckIds64(check, "labels", labels);
  if (given.size() != nodes) {
    check.Fail(ErrorKind::kValue, "labels must have one number for each of ", nodes, " nodes, got ",
               given.size());
  }
  const algorithms::ScaledWeights scaled(check, graph, weights);
  const auto [distinct, inverse] = UniqueWithInverse(given);
  const int64_t* community = Data<int64_t>(inverse);
  const Coo& coo = EdgesOf(graph).coo();
  const int32_t* src = Data<int32_t>(coo.src);
  const int32_t* dst = Data<int32_t>(coo.dst);
  std::vector<double> volumes(distinct.size());
  double total = 0;
  double inside = 0;
  algorithms::InterruptPoller interrupts;
  for (int64_t edge = 0, edges = graph.num_edges(); edge < edges; ++edge) {
    const double weight = scaled[edge];
    const int64_t a = community[src[edge]];
    const int64_t b = community[dst[edge]];
    volumes[a] += weight;
    volumes[b] += weight;
    total += weight;
    inside += a == b ? weight : 0;
    interrupts.Add(0);
  }
  if (total == 0) return 0;
  double chance = 0;
  for (const double volume : volumes) chance += std::pow(volume / (2 * total), 2);
  return inside / total - resolution * chance;
}

GRT_REGISTER("graph.modularity(g, labels, weights, resolution)",
             [](const Graph& g, const NDArray& labels, const MaybeArray& weights,
                double resolution) { return Modularity(g, labels, weights, resolution); });

}  // namespace graphrt
