#include "io/text/records.h"

#include <algorithm>
#include <array>

namespace graphrt::io {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// The no-break space, the zero-width space, the ideographic space, and a joined file's BOM.
constexpr std::array<std::string_view, 4> kWideSpaces = {"\xC2\xA0", "\xE2\x80\x8B", "\xE3\x80\x80",
                                                         "\xEF\xBB\xBF"};

// \x1A is how DOS ends a file.
bool IsBlank(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\f' || c == '\x1A'; }

size_t SpaceAtFront(std::string_view text) {
  if (text.empty() || static_cast<uint8_t>(text.front()) < 0x80)
    return !text.empty() && IsBlank(text.front()) ? 1 : 0;
  for (const std::string_view space : kWideSpaces) {
    if (text.starts_with(space)) return space.size();
  }
  return 0;
}

size_t SpaceAtBack(std::string_view text) {
  if (text.empty() || static_cast<uint8_t>(text.back()) < 0x80)
    return !text.empty() && IsBlank(text.back()) ? 1 : 0;
  for (const std::string_view space : kWideSpaces) {
    if (text.ends_with(space)) return space.size();
  }
  return 0;
}

std::string_view Trimmed(std::string_view text) {
  while (const size_t size = SpaceAtFront(text)) text.remove_prefix(size);
  while (const size_t size = SpaceAtBack(text)) text.remove_suffix(size);
  return text;
}

// `text` starts with the opening quote.
size_t ClosingQuote(std::string_view text) {
  size_t at = text.find('"', 1);
  while (at != kNowhere && text[at + 1] == '"') at = text.find('"', at + 2);
  return at;
}

// The weight in NetworkX's {'weight': 4}, if it has one.
Field WeightIn(std::string_view attributes) {
  constexpr std::string_view kKey = "'weight':";
  const size_t key = attributes.find(kKey);
  if (key == kNowhere) return {};
  std::string_view value = attributes.substr(key + kKey.size());
  value = value.substr(0, value.find_first_of(",)}"));
  return {Trimmed(value.substr(value.find('(') + 1))};  // As in np.float64(4.0).
}

// Leaves `rest` at the record's line break, unless there is a flaw.
Record::Flaw SplitFields(std::string_view& rest, char delimiter, const Dialect& dialect,
                         bool every_field, Record& record) {
  const bool by_blanks = delimiter == ' ';
  const auto skip_spaces = [&] {
    while (by_blanks || rest.front() != delimiter) {
      const size_t size = SpaceAtFront(rest);
      if (size == 0) break;
      rest.remove_prefix(size);
    }
  };
  const auto ends_field = [&](char c) {
    return c == '\n' || (by_blanks ? IsBlank(c) : c == delimiter);
  };
  for (skip_spaces(); rest.front() != '\n'; skip_spaces()) {
    if (by_blanks && !every_field && record.fields.size() >= 2 &&
        dialect.StartsComment(rest.front())) {
      rest.remove_prefix(rest.find('\n'));
      break;
    }
    if (by_blanks && !every_field && record.fields.size() == 2 && rest.front() == '{' &&
        EndsInAttributes(record.raw)) {
      record.fields.push_back(WeightIn(rest.substr(0, rest.find('\n'))));
      rest.remove_prefix(rest.find('\n'));
      break;
    }
    if (rest.front() == '"') {
      const size_t close = ClosingQuote(rest);
      if (close == kNowhere) return Record::kOpenQuote;
      const std::string_view inside = rest.substr(1, close - 1);
      rest.remove_prefix(close + 1);
      if (!by_blanks) skip_spaces();
      if (!ends_field(rest.front())) return Record::kTextAfterQuote;
      record.lines += std::count(inside.begin(), inside.end(), '\n');
      record.fields.push_back({Trimmed(inside), true, inside});
    } else {
      const size_t size = std::find_if(rest.begin(), rest.end(), ends_field) - rest.begin();
      record.fields.push_back({Trimmed(rest.substr(0, size))});
      rest.remove_prefix(size);
    }
    if (rest.front() != '\n') rest.remove_prefix(1);
  }
  return Record::kNone;
}

}  // namespace

std::string Field::Unescaped() const {
  std::string plain;
  for (size_t i = 0; i < text.size(); i += quoted && text[i] == '"' ? 2 : 1) plain += text[i];
  return plain;
}

void Split(std::string_view text, const Dialect& dialect, Record& record, bool every_field) {
  record.raw = text.substr(0, text.find('\n') + 1);
  record.comment = {};
  record.fields.clear();
  record.lines = 1;
  record.flaw = Record::kNone;
  const std::string_view line = Trimmed(record.raw.substr(0, record.raw.size() - 1));
  if (line.empty()) return;
  if (dialect.StartsComment(line.front())) {
    record.comment = record.raw.substr(line.data() - text.data());
    return;
  }
  record.lost_tabs = dialect.delimiter == '\t' && record.raw.find_first_of("\t\"") == kNowhere;
  std::string_view rest = text;
  record.flaw =
      SplitFields(rest, record.lost_tabs ? ' ' : dialect.delimiter, dialect, every_field, record);
  if (record.flaw == Record::kNone) {
    record.raw = text.substr(0, text.size() - rest.size() + 1);
  } else {
    record.lines = 1;
  }
  while (!record.fields.empty() && record.fields.back().Exact().text.empty())
    record.fields.pop_back();
}

Record Uncommented(std::string_view comment, Dialect dialect) {
  comment.remove_prefix(std::min(comment.find_first_not_of(dialect.comments), comment.size() - 1));
  dialect.comments.clear();
  Record record;
  Split(comment, dialect, record);
  return record;
}

bool EndsInAttributes(std::string_view line) {
  line = Trimmed(line.substr(0, line.size() - 1));
  return line.ends_with(" {}") || (line.ends_with('}') && line.find(" {'") != kNowhere);
}

bool IsUtf8(std::string_view text) {
  constexpr std::array<uint32_t, 4> kLeast = {0, 0x80, 0x800, 0x10000};
  for (size_t i = 0; i < text.size();) {
    const auto lead = static_cast<uint8_t>(text[i++]);
    if (lead < 0x80) continue;
    if (lead < 0xC0 || lead >= 0xF8) return false;
    const size_t more = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
    if (more > text.size() - i) return false;
    uint32_t code = lead & (0x3FU >> more);
    for (const char c : text.substr(i, more)) {
      if ((c & 0xC0) != 0x80) return false;
      code = code << 6 | (c & 0x3F);
    }
    if (code < kLeast[more] || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) return false;
    i += more;
  }
  return true;
}

std::string Shown(std::string_view text) {
  constexpr size_t kLongest = 60;
  text = Trimmed(text.substr(0, text.find_last_not_of('\n') + 1));
  size_t size = std::min(text.size(), kLongest);
  while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) --size;
  std::string shown(text.substr(0, size));
  std::replace_if(shown.begin(), shown.end(), [](uint8_t c) { return c < ' ' || c == 0x7f; }, ' ');
  return "'" + shown + (size < text.size() ? "...'" : "'");
}

std::string Lowered(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lowered;
}

}  // namespace graphrt::io
