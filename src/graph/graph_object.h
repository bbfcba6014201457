// What a Graph refers to, and the checks of arguments against one.
#ifndef GRAPHRT_SRC_GRAPH_GRAPH_OBJECT_H_
#define GRAPHRT_SRC_GRAPH_GRAPH_OBJECT_H_

#include <graphrt/graph/graph.h>

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "array/sparse/adjacency.h"

namespace graphrt {
namespace array {
struct TimeIndex;
}  // namespace array

class GraphObject final : public AdjacencyObject {
 public:
  explicit GraphObject(Adjacency adjacency, bool stated = false,
                       std::optional<std::string> name = std::nullopt)
      : AdjacencyObject(std::move(adjacency)),
        stated_bipartite(stated),
        shared_name(std::move(name)) {}

  static Graph Make(Adjacency adjacency, bool stated_bipartite = false,
                    std::optional<std::string> name = std::nullopt) {
    return Graph(MakeRef<GraphObject>(std::move(adjacency), stated_bipartite, std::move(name)));
  }

  // Derived graphs inherit it. Without it, each goes by its own counts.
  const bool stated_bipartite;

  // The segment that holds this very graph. Its reverse lies there too, but has no name.
  const std::optional<std::string> shared_name;

  Lazy<bool> is_simple_and_symmetric;

  // For the two arrays of times that were last used, the latest first. See sampling/typed.cc.
  mutable std::array<std::shared_ptr<const array::TimeIndex>, 2> time_indexes;
};

inline const Adjacency& EdgesOf(const Graph& graph) { return graph.object().edges; }

inline bool IsStatedBipartite(const Graph& graph) { return graph.object().stated_bipartite; }

// Throws a value error.
void NotNegative(const Checker& check, std::string_view name, int64_t value);

// Throws a value error below -1.
void CheckFanout(const Checker& check, int64_t fanout);

// Throws a value error for a count outside [0, kMaxNodes].
int64_t NodeCount(const Checker& check, std::string_view name, int64_t count);

// The number of nodes. Throws a value error for a bipartite graph.
int64_t SquareSize(const Checker& check, const Graph& graph);

// Throws a runtime error for a graph on any other device.
void NeedsCpu(const Checker& check, const Graph& graph);

// An int32 copy of some ids, which must be on the graph's device and name nodes on that end.
NDArray NodeIds(const Checker& check, std::string_view name, const NDArray& ids, const Graph& graph,
                Target end);

// The same for edges, as int64.
NDArray EdgeIds(const Checker& check, std::string_view name, const NDArray& ids,
                const Graph& graph);

// Throws a value error for Target::kEdge.
Target NodeEnd(const Checker& check, std::string_view name, Target end);

}  // namespace graphrt

#endif  // GRAPHRT_SRC_GRAPH_GRAPH_OBJECT_H_
