// Cutting text into records and fields.
#ifndef GRAPHRT_SRC_IO_TEXT_RECORDS_H_
#define GRAPHRT_SRC_IO_TEXT_RECORDS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace graphrt::io {

// The rarer a character is inside a field, the earlier it comes.
inline constexpr std::string_view kDelimiters = "\t;,| ";

struct Dialect {
  bool StartsComment(char c) const { return comments.find(c) != std::string::npos; }

  char delimiter = ' ';  // ' ' stands for any run of blanks.
  char decimal = '.';
  std::string comments = "#%";
};

struct Field {
  // With each doubled quote made single.
  std::string Unescaped() const;

  // With the spaces that it has inside its quotes.
  Field Exact() const { return quoted ? Field{inside, true} : *this; }

  std::string_view text;  // Without the quotes and the spaces around it.
  bool quoted = false;
  std::string_view inside = {};
};

// A line, or several if a quoted field has line breaks.
struct Record {
  enum Flaw : uint8_t { kNone, kOpenQuote, kTextAfterQuote };

  // Empty past the last.
  std::string_view operator[](size_t i) const { return i < fields.size() ? fields[i].text : ""; }

  size_t size() const { return fields.size(); }

  std::string_view raw;       // With its line break.
  std::string_view comment;   // From the mark to the end, if the line is a comment.
  std::vector<Field> fields;  // Up to the last that is not empty.
  int64_t lines = 1;
  bool lost_tabs = false;  // It has none, so it was split at spaces, which editors make of them.
  Flaw flaw = kNone;       // A flawed record is one line, and has the fields before the flaw.
};

// The first record of `text`, which ends in a line break. Between blanks, a comment or a dict after
// two fields ends it, unless `every_field`.
void Split(std::string_view text, const Dialect& dialect, Record& record, bool every_field = false);

// The fields that a comment would have without its marks.
Record Uncommented(std::string_view comment, Dialect dialect);

// Whether a line ends in a dict, as NetworkX writes. Split keeps only the weight of that.
bool EndsInAttributes(std::string_view line);

bool IsUtf8(std::string_view text);

// Quoted for a message: on one line, and not too long.
std::string Shown(std::string_view text);

std::string Lowered(std::string_view text);

}  // namespace graphrt::io

#endif  // GRAPHRT_SRC_IO_TEXT_RECORDS_H_
