// The files of DGL's save_tensors and save_graphs.
//
// A file that is cut short or contradicts itself is a value error, and a failed system call an OS
// error. Saving is atomic. In a build without dmlc-core, each function throws a runtime error.
#ifndef GRAPHRT_IO_DGL_H_
#define GRAPHRT_IO_DGL_H_

#include <graphrt/graph/graph.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace graphrt::io {

// The names are distinct.
using NamedArrays = std::vector<std::pair<std::string, NDArray>>;

struct NodeType {
  std::string name;
  int64_t count;
  NamedArrays data;  // Each has a row per node.
};

struct Relation {
  std::string name;
  int64_t src_type;  // Positions in DglGraph::node_types.
  int64_t dst_type;
  Graph graph;
  NamedArrays data;  // Each has a row per edge.
};

// DGL calls the only node type of a plain graph "_N", and its only relation "_E".
struct DglGraph {
  std::vector<NodeType> node_types;
  std::vector<Relation> relations;
};

struct DglGraphs {
  std::vector<DglGraph> graphs;
  NamedArrays labels;
};

GRT_API NamedArrays LoadDglTensors(const std::string& path);
GRT_API DglGraphs LoadDglGraphs(const std::string& path);

// Arrays and graphs may be on any device.
GRT_API void SaveDglTensors(const std::string& path, const NamedArrays& tensors);
GRT_API void SaveDglGraphs(const std::string& path, const DglGraphs& content);

}  // namespace graphrt::io

#endif  // GRAPHRT_IO_DGL_H_
