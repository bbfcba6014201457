// What the first rows of a text show, where neither an option nor a declaration says.
#ifndef GRAPHRT_SRC_IO_TEXT_SNIFF_SNIFF_H_
#define GRAPHRT_SRC_IO_TEXT_SNIFF_SNIFF_H_

#include <span>

#include "io/text/table.h"

namespace graphrt::io {

// How far down a header may be.
inline constexpr size_t kMostTitles = 30;

struct SampledRow : Record {
  int64_t line = 0;
  bool follows_gap = false;        // A blank line lies between it and the row before.
  std::string_view comment_above;  // The last one since the row before.
};
using Rows = std::span<const SampledRow>;

// sample.cc. The rows have no comments or blank lines, and die when the window advances.
std::vector<SampledRow> TakeSample(TextWindow& window, const TextOptions& options, Table& table);
char DecimalMark(const TextWindow& window, Rows rows, const Table& table);

// header.cc. The fields with a name: exactly if any has it, or else in any case.
std::vector<size_t> FieldsNamed(const Record& header, std::string_view name);
bool NamesBothEnds(const Record& row);
bool IsPlainHeader(const Record& row);      // No node is likely to have its names.
bool HeadsNames(Rows rows);                 // The first of some rows of names differs in kind.
std::vector<size_t> UsedFields(Rows rows);  // Those of the first row that are not empty in all.

// Sets the table's columns. `top` is the header, or without one the first edge.
void ChooseColumns(const TextWindow& window, const TextOptions& options, const SampledRow& top,
                   bool is_header, Rows data, Table& table);
void NoteEnds(const Record& header, std::array<size_t, 2> ends, Table& table);

}  // namespace graphrt::io

#endif  // GRAPHRT_SRC_IO_TEXT_SNIFF_SNIFF_H_
