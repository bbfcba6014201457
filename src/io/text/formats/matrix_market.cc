// The coordinate format of https://math.nist.gov/MatrixMarket/formats.html.
#include <algorithm>

#include "io/text/edge_builder.h"
#include "io/text/lines.h"
#include "io/text/numbers.h"

namespace graphrt::io {
namespace {

struct Preamble {
  Table table;
  int64_t entries = 0;
  int64_t size_line = 0;
  double mirror = 0;  // What the other triangle's values are multiplied by; 0 if it is listed too.
};

void ReadBanner(const TextWindow& window, Lines& lines, Preamble& preamble) {
  const Record& banner = lines.NextFilled({.comments = ""}, "the %%MatrixMarket line");
  const auto word = [&](size_t i, std::string_view what,
                        std::initializer_list<std::string_view> known) {
    const std::string found = Lowered(banner[i]);
    if (std::find(known.begin(), known.end(), found) != known.end()) return found;
    window.Fail(lines.line(), "expected ", what, ", found ", Shown(banner[i]));
  };
  word(0, "%%MatrixMarket", {"%%matrixmarket", "%matrixmarket"});
  word(1, "a matrix", {"matrix"});
  word(2, "the coordinate format", {"coordinate"});
  const std::string field = word(3, "pattern, integer or real values",
                                 {"pattern", "integer", "unsigned-integer", "real", "double"});
  const std::string symmetry =
      word(4, "general, symmetric or skew-symmetric", {"general", "symmetric", "skew-symmetric"});

  if (field != "pattern") preamble.table.columns.weight = 2;
  preamble.table.fewest_fields = preamble.table.most_fields = field == "pattern" ? 2 : 3;
  preamble.table.whole_weights = field.ends_with("integer");
  preamble.mirror = symmetry == "general" ? 0 : symmetry == "symmetric" ? 1 : -1;
  if (field == "pattern" && preamble.mirror < 0)
    window.Fail(lines.line(), "a pattern cannot be skew-symmetric");
}

Preamble ReadPreamble(TextWindow& window, const TextOptions& options) {
  Preamble preamble;
  Lines lines(window);
  ReadBanner(window, lines, preamble);

  // The format has no word for a square matrix between two sets, so graphrt writes a comment.
  const std::string_view rest = window.text().substr(window.text().find('\n') + 1);
  preamble.table.bipartite = options.bipartite.value_or(rest.starts_with("% bipartite\n") ||
                                                        rest.starts_with("% bipartite\r\n"));

  const Record& sizes = lines.NextFilled(preamble.table.dialect, "the line of sizes");
  preamble.size_line = lines.line();
  const auto size = [&](size_t i) {
    const Whole number = ParseWhole(sizes[i], '.');
    if (sizes.fields.size() == 3 && number.kind == Whole::kExact && number.value >= 0)
      return number.value;
    window.Fail(lines.line(), "expected the numbers of rows, columns and entries, found ",
                Shown(sizes.raw));
  };
  const int64_t rows = size(0);
  const int64_t columns = size(1);
  preamble.entries = size(2);
  preamble.table.matrix = {rows, columns};
  const bool needs_one_set = options.undirected || options.bipartite == false ||
                             (options.relabel == true && !preamble.table.bipartite);
  if (rows != columns && (preamble.mirror != 0 || needs_one_set)) {
    window.Fail(lines.line(),
                "symmetry, undirected=True, bipartite=False, and relabel=True without "
                "bipartite=True need a square matrix, not ",
                rows, " by ", columns);
  }
  if (preamble.table.bipartite && options.undirected)
    window.Fail(lines.line(), "undirected=True needs one set of nodes, and the graph is bipartite");
  if (options.relabel == true) {
    preamble.table.ids = IdKind::kIntegers;
  } else if (std::max(rows, columns) > kMaxNodes) {
    window.Fail(lines.line(), "a graph has at most ", kMaxNodes, " nodes, not ",
                std::max(rows, columns), ": pass relabel=True to keep those with edges");
  }
  lines.Drop();
  return preamble;
}

// Either triangle will do, and so will a mixture, as long as no pair is in both.
void CheckOneTriangle(const TextWindow& window, const EdgeBuilder& edges, bool skew) {
  std::array<bool, 2> seen = {};
  for (int64_t i = 0; i < edges.size(); ++i) {
    const auto [row, column] = edges.Ends(i);
    if (row != column) seen[row < column ? 1 : 0] = true;
    if (row == column && skew && edges.Weight(i) != 0) {
      window.Fail(1, "the matrix is skew-symmetric, but entry ", i + 1,
                  " is on the diagonal, in row ", row + 1);
    }
  }
  if (!seen[0] || !seen[1]) return;
  std::vector<std::pair<int64_t, int64_t>> upper;
  for (int64_t i = 0; i < edges.size(); ++i) {
    if (const auto ends = edges.Ends(i); ends.first < ends.second) upper.push_back(ends);
  }
  std::sort(upper.begin(), upper.end());
  for (int64_t i = 0; i < edges.size(); ++i) {
    const auto [row, column] = edges.Ends(i);
    if (!std::binary_search(upper.begin(), upper.end(), std::pair(column, row))) continue;
    window.Fail(1, "a matrix with symmetry lists each pair once, but this has both (", row + 1,
                ", ", column + 1, ") and (", column + 1, ", ", row + 1, "): it may be general");
  }
}

}  // namespace

TextGraph ReadMatrixMarket(const TextSource& source, const TextOptions& options) {
  if (options.header || !options.columns.empty() || options.delimiter || options.decimal ||
      options.comments) {
    Fail(ErrorKind::kValue,
         "read_graph: header, columns, delimiter, decimal and comments are for edge lists, and ",
         source.name, " is a Matrix Market file");
  }
  TextWindow window(source);
  const Preamble preamble = ReadPreamble(window, options);
  EdgeBuilder edges(preamble.table);
  edges.Read(window);
  if (edges.size() != preamble.entries) {
    window.Fail(preamble.size_line, "the header promises ", preamble.entries,
                " entries, but the file holds ", edges.size());
  }
  if (preamble.mirror != 0) CheckOneTriangle(window, edges, preamble.mirror < 0);
  if (preamble.mirror != 0 || options.undirected) edges.Mirror(preamble.mirror < 0 ? -1 : 1);
  return std::move(edges).Finish();
}

}  // namespace graphrt::io
