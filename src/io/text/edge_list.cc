#include <algorithm>

#include "array/core/checks.h"
#include "io/text/edge_builder.h"

namespace graphrt::io {
namespace {

constexpr Checker kCheck("read_graph");

bool IsPunctuation(char c) {
  return std::string_view("!#$%&'*,/:;<=>?@\\^_`|~").find(c) != std::string_view::npos;
}

void CheckOptions(const TextOptions& options) {
  const size_t count = options.columns.size();
  if (count == 1 || count > 3) {
    kCheck.Fail(ErrorKind::kValue,
                "columns must be (source, target) or (source, target, weight), got ", count,
                " items");
  }
  for (const Column& column : options.columns) {
    const auto* position = std::get_if<int64_t>(&column);
    if (position && *position < 0)
      kCheck.Fail(ErrorKind::kValue, "columns must not be negative, got ", *position);
    if (!position && options.header == false) {
      kCheck.Fail(ErrorKind::kValue,
                  "columns has a name, which needs a header, but header is False");
    }
  }
  if (const char c = options.delimiter.value_or(' '); c != ' ' && c != '\t' && !IsPunctuation(c)) {
    kCheck.Fail(ErrorKind::kValue,
                "delimiter must be a space, a tab or punctuation that numbers lack, got ",
                Shown({&c, 1}));
  }
  if (const char c = options.decimal.value_or('.'); c != '.' && c != ',') {
    kCheck.Fail(ErrorKind::kValue, "decimal must be '.' or ',', got ", Shown({&c, 1}));
  }
  if (const std::string marks = options.comments.value_or("");
      !std::all_of(marks.begin(), marks.end(), IsPunctuation)) {
    kCheck.Fail(ErrorKind::kValue, "comments must be punctuation that numbers lack, got ",
                Shown(marks));
  }
}

}  // namespace

TextGraph ReadEdgeList(const TextSource& source, const TextOptions& options) {
  CheckOptions(options);
  // Integers have lost their spelling by the time that a name turns up, so reading starts again.
  for (bool as_names = false;; as_names = true) {
    TextWindow window(source);
    const Table table = SniffTable(window, options, as_names);
    EdgeBuilder edges(table);
    if (edges.Read(window)) {
      if (options.undirected) edges.Mirror(1);
      return std::move(edges).Finish();
    }
    if (table.guessed_header && !options.header) {
      window.Fail(*table.guessed_header,
                  "this may be a header or an edge, since later ids are names too: pass header");
    }
  }
}

}  // namespace graphrt::io
