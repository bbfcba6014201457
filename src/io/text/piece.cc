// A quick loop takes the rows that are plain digits. It leaves every other line, and so every
// error, to the general code.
#include "io/text/piece.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "io/text/numbers.h"

namespace graphrt::io {
namespace {

constexpr std::array<std::string_view, 3> kRoles = {"source", "target", "relation"};
constexpr size_t kRelation = 2;

// These would pass for comments.
constexpr std::array<std::string_view, 7> kSpreadsheetErrors = {
    "#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"};

// Beyond it, float64 skips integers.
constexpr int64_t kMostExact = int64_t{1} << 53;

// Reads 1 to 18 digits, which cannot overflow. Eight bytes must be readable, and a line break
// ahead.
[[gnu::always_inline]] inline bool TakeId(const char*& at, int64_t& id) {
  static_assert(std::endian::native == std::endian::little);
  constexpr uint64_t kEach = 0x0101010101010101;
  uint64_t word = 0;
  std::memcpy(&word, at, sizeof word);
  word ^= '0' * kEach;
  // A byte above 9 gets its top bit set. Carries spoil only the bytes after the first such.
  const int digits = std::countr_zero(((word + 0x76 * kEach) | word) & 0x80 * kEach) / 8;
  if (digits == 0) return false;
  word <<= 64 - 8 * digits;
  word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
  word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
  id = static_cast<int64_t>((word * 10000 + (word >> 32)) & 0xFFFFFFFF);
  at += digits;
  if (digits < 8) return true;
  for (int more = 0; IsDigit(*at); ++more) {
    if (more == 10) return false;
    id = id * 10 + (*at++ - '0');
  }
  return true;
}

class Parser {
 public:
  Parser(const Table& table, Piece& piece) : table_(table), piece_(piece) {
    if (table.matrix) {
      least_ = 1;
      most_ = *table.matrix;
    } else if (table.ids == IdKind::kIntegers) {
      least_ = INT64_MIN;
      most_ = {INT64_MAX, INT64_MAX};
    }
  }

  void Run() {
    const Columns& columns = table_.columns;
    const bool plain = table_.ids != IdKind::kNames && !table_.lists_neighbors && !columns.time &&
                       !columns.relation && columns.ends == Columns().ends &&
                       table_.fewest_fields == (columns.weight ? 3 : 2) &&
                       (!columns.weight || (columns.weight == 2 && table_.dialect.decimal == '.'));
    for (std::string_view rest = piece_.text; !rest.empty();) {
      if (plain) rest = columns.weight ? TakePlainRows<true>(rest) : TakePlainRows<false>(rest);
      if (rest.empty()) break;
      Split(rest, table_.dialect, record_, table_.lists_neighbors);
      if (!TakeRecord()) break;
      piece_.lines += record_.lines;
      rest.remove_prefix(record_.raw.size());
    }
  }

 private:
  template <bool kWeighted>
  std::string_view TakePlainRows(std::string_view text) {
    constexpr int64_t kReach = 32;  // Past all that the loads of a row's two ids can touch.
    const char delimiter = table_.dialect.delimiter;
    const char other = delimiter == ' ' ? '\t' : delimiter;
    const auto take_delimiter = [&](const char*& at) {
      return *at == delimiter || *at == other ? ++at : nullptr;
    };
    const int64_t least = least_;
    const int64_t shift = table_.matrix ? 1 : 0;
    const std::array<int64_t, 2> most = most_;
    const char* row = text.data();
    const char* const end = row + text.size();
    int64_t rows = 0;
    for (; end - row > kReach; ++rows) {
      const char* at = row;
      int64_t src = 0;
      int64_t dst = 0;
      double weight = 0;
      if (!TakeId(at, src) || !take_delimiter(at) || !TakeId(at, dst)) break;
      if (src < least || dst < least || src > most[0] || dst > most[1]) break;
      if (kWeighted && (!take_delimiter(at) || !TakeWeight(at, end, weight))) break;
      if (*at == '\r') ++at;
      if (*at != '\n') break;
      piece_.ids.push_back(src - shift);
      piece_.ids.push_back(dst - shift);
      if (kWeighted) piece_.weights.push_back(weight);
      row = at + 1;
    }
    piece_.lines += rows;
    return text.substr(row - text.data());
  }

  bool TakeWeight(const char*& at, const char* end, double& weight) const {
    int32_t whole = 0;
    const std::from_chars_result result =
        table_.whole_weights ? std::from_chars(at, end, whole) : std::from_chars(at, end, weight);
    if (table_.whole_weights) weight = whole;
    at = result.ptr;
    return result.ec == std::errc();
  }

  template <class... Parts>
  bool Refuse(const Parts&... parts) {
    piece_.problem = Cat(parts...);
    return false;
  }

  bool TakeRecord() {
    if (record_.flaw == Record::kOpenQuote)
      return Refuse("a quote is never closed: ", Shown(record_.raw));
    if (record_.flaw == Record::kTextAfterQuote) {
      return Refuse("text follows a closing quote, or a quote is not closed: ", Shown(record_.raw));
    }
    if (!record_.comment.empty()) return TakeComment();
    const size_t count = record_.fields.size();
    if (count == 0) return true;
    if (table_.lists_neighbors) return TakeNeighbors();
    if (record_.lost_tabs && table_.ids == IdKind::kNames)
      return Refuse("the line has no tab: ", Shown(record_.raw));
    if (count == table_.columns.weight && count + 1 == table_.fewest_fields)
      return Refuse("the weight is missing: ", Shown(record_.raw), OtherFormats());
    if (count < table_.fewest_fields || count > table_.most_fields) {
      return Refuse("expected ",
                    count < table_.fewest_fields ? table_.fewest_fields : table_.most_fields,
                    " fields, found ", count, ": ", Shown(record_.raw), OtherFormats());
    }
    const Columns& columns = table_.columns;
    if (record_[columns.ends[0]] == table_.header[0] &&
        record_[columns.ends[1]] == table_.header[1] && !table_.header[0].empty()) {
      return Refuse("the header comes again: ", Shown(record_.raw));
    }
    for (size_t end = 0; end < 2; ++end) {
      if (!TakeNode(record_.fields[columns.ends[end]], end)) return false;
    }
    if (columns.relation && !TakeNode(record_.fields[*columns.relation], kRelation)) return false;
    return (!columns.weight || TakeWeight(record_[*columns.weight])) &&
           (!columns.time || TakeTime(record_[*columns.time]));
  }

  // For a row of the wrong length.
  std::string_view OtherFormats() const {
    if (table_.matrix || !table_.header[0].empty() || table_.declared.is_konect) return "";
    return ". If the first line counts the nodes or edges, pass header=True; if each line lists a "
           "node and its neighbours, format='adjlist'; or for METIS, format='metis'";
  }

  bool TakeNode(const Field& given, size_t end) {
    Field field = table_.declared.exact_names ? given.Exact() : given;
    if (table_.declared.escaped_names && field.text.starts_with('\'')) field.text.remove_prefix(1);
    if (field.text.empty()) return Refuse("the ", kRoles[end], " is empty: ", Shown(record_.raw));
    return table_.ids == IdKind::kNames || end == kRelation ? TakeName(field, end)
                                                            : TakeInteger(field.text, end);
  }

  // "0: 1 2" is "0 1 2". A later field that starts a comment ends the line.
  bool TakeNeighbors() {
    Field node = record_.fields[0];
    if (!node.quoted && node.text.ends_with(':')) node.text.remove_suffix(1);
    for (size_t i = 0; i < record_.size(); ++i) {
      const Field& other = i == 0 ? node : record_.fields[i];
      if (!other.quoted && (other.text.empty() || (i == 1 && other.text == ":")) && i > 0) continue;
      if (i > 0 && !other.quoted && table_.dialect.StartsComment(other.text[0]))
        return !table_.doubts_comments || other.text.size() == 1 || RefuseMark(other.text);
      if (!other.quoted && (other.text.find_first_of(",\t") != std::string_view::npos ||
                            other.text.find(": ") != std::string_view::npos))
        return Refuse(
            Shown(other.text),
            " may be several nodes: put one kind of separator between all, or quote the name");
      if (!TakeNode(node, 0) || !TakeNode(other, 1)) return false;
      piece_.weights.push_back(i == 0 ? 0 : 1);
    }
    return true;
  }

  bool TakeTime(std::string_view text) {
    const std::optional<double> time = ParseReal(text, table_.dialect.decimal);
    if (time) piece_.times.push_back(*time);
    return time || Refuse("the time ", Shown(text),
                          " is not a number: mend the row, or pass columns=(0, 1, 2)");
  }

  bool TakeComment() {
    const std::string_view comment = record_.comment;
    for (const std::string_view error : kSpreadsheetErrors) {
      if (comment.starts_with(error))
        return Refuse("the first cell is a spreadsheet's error: ", Shown(comment));
    }
    if (!table_.doubts_comments) return true;
    Record as_edge;
    Split(record_.raw, {.delimiter = table_.dialect.delimiter, .comments = ""}, as_edge);
    const size_t count = as_edge.lost_tabs ? 1 : as_edge.fields.size();
    const char next = comment[comment.find_first_not_of(table_.dialect.comments)];
    const bool is_prose = next == ' ' || (next == '\t' && table_.dialect.delimiter != '\t');
    if (is_prose || count < table_.fewest_fields || count > table_.most_fields) return true;
    return RefuseMark(comment);
  }

  bool RefuseMark(std::string_view text) {
    return Refuse(Shown(text), " may be a comment, or an edge of a name that starts with ",
                  text.substr(0, 1), ": pass comments='", text.substr(0, 1), "' or comments=''");
  }

  bool TakeName(const Field& field, size_t end) {
    std::string_view name = field.text;
    if (!IsUtf8(name)) {
      return Refuse("the ", kRoles[end], " ", Shown(name),
                    " is not UTF-8: pass the file's encoding, such as 'cp1252'");
    }
    if (field.quoted && name.find('\n') != std::string_view::npos) {
      return Refuse("the ", kRoles[end], " ", Shown(name),
                    " has a line break: is a quote not closed?");
    }
    if (field.quoted && name.find('"') != std::string_view::npos) {
      name = piece_.unescaped.emplace_front(field.Unescaped());
    }
    (end == kRelation ? piece_.relations : piece_.names).emplace_back(name);
    return true;
  }

  bool TakeInteger(std::string_view text, size_t end) {
    const Whole id = ParseWhole(text, table_.dialect.decimal);
    if (id.kind == Whole::kExact && id.value >= least_ && id.value <= most_[end]) {
      piece_.ids.push_back(id.value - (table_.matrix ? 1 : 0));
      return true;
    }
    if (table_.matrix) {
      return Refuse("the ", end == 0 ? "row " : "column ", Shown(text),
                    " is not an integer from 1 to ", most_[end]);
    }
    const std::string what = Cat("the ", kRoles[end], " ", Shown(text));
    if (id.kind == Whole::kRounded) {
      return Refuse(what, " looks rounded, as a spreadsheet rounds long ids: export them as text");
    }
    piece_.met_name = id.kind != Whole::kExact;
    if (id.kind == Whole::kExact || id.kind == Whole::kHuge) {
      return Refuse(what, " is outside the node ids, 0 to ", kMaxNodes - 1,
                    ": pass relabel=True to number the nodes afresh");
    }
    return Refuse(what,
                  " is not an integer: mend the row, or pass relabel=True to take ids as names");
  }

  bool TakeWeight(std::string_view text) {
    const char decimal = table_.dialect.decimal;
    if (table_.whole_weights) {
      const Whole whole = ParseWhole(text, decimal);
      if (whole.kind != Whole::kExact || whole.value < -kMostExact || whole.value > kMostExact) {
        return Refuse("the value ", Shown(text), " is not an integer within 2**53");
      }
      piece_.weights.push_back(static_cast<double>(whole.value));
      return true;
    }
    if (const std::optional<double> weight = ParseReal(text, decimal)) {
      piece_.weights.push_back(*weight);
      return true;
    }
    if (table_.matrix)
      return Refuse("the value ", Shown(text), " is not a number that float64 holds");
    if (ParseReal(text, decimal == '.' ? ',' : '.')) {
      return Refuse("the weight ", Shown(text), " does not have the decimal mark '",
                    std::string(1, decimal), "': mend the row, or pass decimal");
    }
    const auto [source, target] = table_.columns.ends;
    const bool may_be_triple = table_.columns.weight == target + 1 && target == source + 1;
    return Refuse(
        "the weight ", Shown(text),
        " is not a number that float64 holds: mend the row, or pass columns=(", source, ", ",
        target, ") to read no weights",
        may_be_triple
            ? Cat(", or columns=(", source, ", ", target + 1,
                  ") if the middle field is a relation, which edge_type=", target, " would keep")
            : "");
  }

  const Table& table_;
  Piece& piece_;
  Record record_;
  int64_t least_ = 0;
  std::array<int64_t, 2> most_ = {kMaxNodes - 1, kMaxNodes - 1};
};

}  // namespace

void Piece::Parse(const Table& table) {
  ids.clear();
  names.clear();
  unescaped.clear();
  weights.clear();
  times.clear();
  relations.clear();
  lines = 0;
  Parser(table, *this).Run();
}

}  // namespace graphrt::io
