// Reading graphs from text: edge lists, adjacency lists, and Matrix Market and METIS files.
// docs/files.md has the rules.
#ifndef GRAPHRT_IO_TEXT_H_
#define GRAPHRT_IO_TEXT_H_

#include <graphrt/graph/graph.h>

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace graphrt::io {

// UTF-8 text. `read` puts the bytes from `offset` on at the start of a uint8 array, and returns how
// many, which is 0 only at the end. Each offset is where the last call stopped, or else 0.
struct TextSource {
  std::string name;  // For messages.
  std::function<int64_t(int64_t offset, const NDArray& buffer)> read;
};

// Throws an OS error.
GRT_API TextSource OpenText(const std::string& path);

// A position from 0, or a name in the header.
using Column = std::variant<int64_t, std::string>;

// What is not set is worked out from the text.
struct TextOptions {
  // True numbers the nodes afresh, and false refuses names.
  std::optional<bool> relabel;

  // Appends the reverse of every edge that is not a loop.
  bool undirected = false;

  // The next five are for edge lists, and all but two of them for adjacency lists.
  std::optional<bool> header;
  std::vector<Column> columns;    // The source, the target, and perhaps the weight.
  std::optional<char> delimiter;  // ' ' stands for any run of blanks.
  std::optional<char> decimal;
  std::optional<std::string> comments;  // Each of these characters starts a comment.

  // Whether sources and targets are two sets of nodes. By default, as the file declares.
  std::optional<bool> bipartite;

  // In an edge list, the column that names each edge's relation.
  std::optional<Column> edge_type;
  // In an edge list, an id with a leading zero among the first rows makes all the ids names.
  bool keep_zeros = false;
};

struct TextGraph {
  Graph graph;
  NDArray weights;  // float64, or null.

  // If the nodes were numbered afresh, one of these has what the file calls each.
  NDArray node_ids;                                    // int64 and rising, or null.
  std::optional<std::vector<std::string>> node_names;  // In order of first appearance.

  // In a bipartite graph, those are the sources', and these the destinations'.
  NDArray dst_ids;
  std::optional<std::vector<std::string>> dst_names;

  NDArray times;         // KONECT's, as float64; or null.
  NDArray node_weights;  // METIS's, as int64, with a row for each node; or null.
  NDArray node_sizes;    // Likewise, with one number for each.

  // If not empty, a warning: the file may mean another graph than the one that was read.
  std::string doubt;

  // With `edge_type`: the relations as they first appear, and each edge's among those, as int32.
  std::vector<std::string> relations;
  NDArray edge_types;

  // The header's names for the source and the target. Empty if there is no header.
  std::array<std::string, 2> end_names;
};

// All throw a value error, which names the line, for text that is broken or ambiguous. Edge i is
// the i-th row.
GRT_API TextGraph ReadEdgeList(const TextSource& source, const TextOptions& options = {});
GRT_API TextGraph ReadMatrixMarket(const TextSource& source, const TextOptions& options = {});

// In these, a line lists the nodes that one node has edges to, and edges are in the order listed.
GRT_API TextGraph ReadAdjacencyList(const TextSource& source, const TextOptions& options = {});
GRT_API TextGraph ReadMetis(const TextSource& source);

}  // namespace graphrt::io

#endif  // GRAPHRT_IO_TEXT_H_
