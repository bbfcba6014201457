// What an edge list says about itself. That is believed, and nothing in here is a guess.
#ifndef GRAPHRT_SRC_IO_TEXT_DECLARATIONS_H_
#define GRAPHRT_SRC_IO_TEXT_DECLARATIONS_H_

#include <array>
#include <cstdint>
#include <optional>

#include "io/text/records.h"
#include "io/text/text_window.h"

namespace graphrt::io {

struct Declared {
  std::optional<char> delimiter;
  bool bipartite = false;
  bool symmetric = false;  // Each pair is listed once.

  // KONECT's files have no header. Their columns are the ends, the weight and the time.
  bool is_konect = false;
  std::optional<std::array<int64_t, 3>> counts;  // Of the rows, and the greatest ids of each end.

  bool any_integers = false;   // Ids are integers that must be numbered afresh.
  bool exact_names = false;    // Ids are names, and what is quoted counts to the last space.
  bool escaped_names = false;  // A name's first ' is no part of it.
};

// From a spreadsheet's "sep=;" line, which it skips, and from KONECT's two lines of comment.
Declared ReadDeclarations(TextWindow& window, const TextOptions& options);

// From the words after the name of the sources' column, as in "source:string:bipartite".
void ReadAnnotations(std::string_view column, Declared& declared);
bool DeclaresNames(std::string_view column);

}  // namespace graphrt::io

#endif  // GRAPHRT_SRC_IO_TEXT_DECLARATIONS_H_
