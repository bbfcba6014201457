// What the rows of a text look like.
#ifndef GRAPHRT_SRC_IO_TEXT_TABLE_H_
#define GRAPHRT_SRC_IO_TEXT_TABLE_H_

#include <graphrt/io/text.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/text/declarations.h"
#include "io/text/records.h"
#include "io/text/text_window.h"

namespace graphrt::io {

enum class IdKind : uint8_t {
  kNodes,     // They are the graph's own.
  kIntegers,  // Any int64, to be numbered afresh.
  kNames,
};

struct Columns {
  std::array<size_t, 2> ends = {0, 1};
  std::optional<size_t> weight;
  std::optional<size_t> time;
  std::optional<size_t> relation;
};

struct Table {
  Dialect dialect;
  Columns columns;
  IdKind ids = IdKind::kNodes;

  // How many fields a row may have.
  size_t fewest_fields = 2;
  size_t most_fields = 2;

  // The header's names for the two ends, and its line if only the numbers below showed it to be
  // one.
  std::array<std::string, 2> header;
  std::optional<int64_t> guessed_header;

  // Whether a comment that could be a row is an error.
  bool doubts_comments = false;

  // A matrix's rows and columns. Its ids start at 1.
  std::optional<std::array<int64_t, 2>> matrix;
  bool whole_weights = false;

  // Each row is a node and its neighbours. It gives a loop of weight 0, which stands for the node,
  // and then an edge of weight 1 to each neighbour.
  bool lists_neighbors = false;

  Declared declared;
  bool bipartite = false;
  bool may_be_two_sets = false;  // The header's names for the ends differ, and mean nothing known.
  bool may_be_triples = false;   // With no header, each row is a word between two integers.
};

// Works out an edge list's table from its first rows, and advances the window to them.
Table SniffTable(TextWindow& window, const TextOptions& options, bool as_names);

// The same for an adjacency list.
Table SniffLists(TextWindow& window, const TextOptions& options, bool as_names);

}  // namespace graphrt::io

#endif  // GRAPHRT_SRC_IO_TEXT_TABLE_H_
