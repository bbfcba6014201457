// Parsing some whole records, which is one thread's task.
#ifndef GRAPHRT_SRC_IO_TEXT_PIECE_H_
#define GRAPHRT_SRC_IO_TEXT_PIECE_H_

#include <cstdint>
#include <forward_list>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/name_table.h"
#include "io/text/table.h"

namespace graphrt::io {

// Threads write to neighbouring pieces, so each has cache lines of its own.
struct alignas(128) Piece {
  // Keeps the capacity of the last text's results.
  void Parse(const Table& table);

  std::string_view text;

  // Source and target by turns. With IdKind::kNames, only `names` is filled.
  std::vector<int64_t> ids;
  std::vector<HashedName> names;
  std::forward_list<std::string> unescaped;  // The names that the text does not hold as they are.
  std::vector<double> weights;
  std::vector<double> times;
  std::vector<HashedName> relations;

  // Parsing stops at a problem, so `lines` leads to it.
  int64_t lines = 0;
  std::string problem;
  bool met_name = false;  // The problem is an id that is no int64.
};

}  // namespace graphrt::io

#endif  // GRAPHRT_SRC_IO_TEXT_PIECE_H_
