// The first rows of an edge list, and the delimiter and decimal mark that they show.
#ifndef GRAPHRT_SRC_IO_TEXT_SNIFF_SAMPLE_H_
#define GRAPHRT_SRC_IO_TEXT_SNIFF_SAMPLE_H_

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "io/text/table.h"

namespace graphrt::io {

struct SampledRow : Record {
  int64_t line = 0;
  bool follows_gap = false;        // A blank line lies between it and the row before.
  std::string_view comment_above;  // The last one since the row before.
};

// Its views die when the window advances.
struct Sample {
  Dialect dialect;
  std::vector<SampledRow> rows;  // No comments or blank lines.
};

// Skips a spreadsheet's "sep=;" line.
Sample TakeSample(TextWindow& window, const TextOptions& options);

// The decimal mark of the numbers in some fields of each row.
char DecimalMark(const TextWindow& window, std::span<const SampledRow> rows,
                 std::span<const size_t> fields, char delimiter);

}  // namespace graphrt::io

#endif  // GRAPHRT_SRC_IO_TEXT_SNIFF_SAMPLE_H_
