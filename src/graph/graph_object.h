// What a Graph refers to.
#ifndef GRAPHRT_SRC_GRAPH_GRAPH_OBJECT_H_
#define GRAPHRT_SRC_GRAPH_GRAPH_OBJECT_H_

#include <graphrt/graph/graph.h>

#include <utility>

#include "array/adjacency.h"

namespace graphrt {

class GraphObject final : public Object {
 public:
  static constexpr const char* kTypeName = "graphrt.Graph";

  explicit GraphObject(Adjacency adjacency) : edges(std::move(adjacency)) {}
  const char* type_name() const override { return kTypeName; }

  const Adjacency edges;
};

}  // namespace graphrt

#endif  // GRAPHRT_SRC_GRAPH_GRAPH_OBJECT_H_
