#include "io/text/declarations.h"

#include <algorithm>

#include "io/text/numbers.h"

namespace graphrt::io {
namespace {

// The words of the first line, if it is a comment of KONECT's kind. It is dropped from `text`.
Record TakeComment(std::string_view& text) {
  Record line;
  while (!text.empty() && line.comment.empty() && line.fields.empty()) {
    Split(text, {.comments = "%"}, line);
    text.remove_prefix(line.raw.size());
  }
  if (line.comment.empty()) return {};
  const size_t separator = line.comment.find_first_of(",;|");
  Record words = Uncommented(line.comment, {});
  const bool by_blanks = separator == std::string_view::npos || words.fields.size() > 2;
  return by_blanks ? words : Uncommented(line.comment, {.delimiter = line.comment[separator]});
}

// http://konect.cc, "Handbook of Network Analysis", on the files' format.
void ReadKonect(const TextWindow& window, const TextOptions& options, Declared& declared) {
  std::string_view text = window.text();
  const Record first = TakeComment(text);
  const std::string kind = Lowered(first[0]);
  const std::string weights = Lowered(first[1]);
  const bool is_known = weights.ends_with("weighted") || weights.ends_with("signed") ||
                        weights == "positive" || weights == "dynamic";
  if (!is_known || (kind != "sym" && kind != "asym" && kind != "bip")) return;
  if (weights == "dynamic" && options.columns.empty()) {
    window.Fail(window.line(),
                "the rows add and remove edges, and so are no graph: to take each as an "
                "edge of weight 1 or -1, pass columns=(0, 1, 2)");
  }
  declared.is_konect = true;
  declared.bipartite = kind == "bip";
  declared.symmetric = kind == "sym";
  const Record second = TakeComment(text);
  std::array<int64_t, 3> counts{};
  for (size_t i = 0; i < counts.size(); ++i) {
    const Whole number = ParseWhole(second[i], '.');
    if (second.fields.size() != counts.size() || number.kind != Whole::kExact || number.value < 0)
      return;
    counts[i] = number.value;
  }
  declared.counts = counts;
}

}  // namespace

Declared ReadDeclarations(TextWindow& window, const TextOptions& options) {
  Declared declared;
  Record first;
  if (!window.text().empty()) Split(window.text(), {.delimiter = '\r'}, first);
  if (first.fields.size() == 1 && first[0].size() == 5 && first[0].starts_with("sep=") &&
      kDelimiters.find(first[0].back()) != std::string_view::npos) {
    declared.delimiter = first[0].back();
    window.Advance(first.raw.size(), first.lines);
  }
  ReadKonect(window, options, declared);
  return declared;
}

void ReadAnnotations(std::string_view column, Declared& declared) {
  const std::string words = Lowered(column) + ":";
  const auto has = [&](std::string_view word) { return words.find(word) != std::string::npos; };
  declared.any_integers = has(":int64:");
  declared.escaped_names = has(":escaped:");
  declared.exact_names = has(":string:") || declared.escaped_names;
  declared.bipartite = declared.bipartite || has(":bipartite:");
}

bool DeclaresNames(std::string_view column) {
  Declared declared;
  ReadAnnotations(column, declared);
  return declared.exact_names;
}

}  // namespace graphrt::io
