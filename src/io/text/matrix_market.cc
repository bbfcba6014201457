// The coordinate format of https://math.nist.gov/MatrixMarket/formats.html.
#include <algorithm>

#include "io/text/edge_builder.h"
#include "io/text/numbers.h"

namespace graphrt::io {
namespace {

struct Preamble {
  Table table;
  int64_t entries = 0;
  int64_t size_line = 0;
  double mirror = 0;  // What the other triangle's values are multiplied by; 0 if it is listed too.
};

// Hands out the lines at the top, however many windows they fill.
class Lines {
 public:
  explicit Lines(TextWindow& window) : window_(window) {}

  // The next line that is not blank. Its views die with the next call.
  const Record& Next(const Dialect& dialect, std::string_view expected) {
    do {
      if (used_ == window_.text().size()) Drop();
      if (window_.text().empty()) window_.Fail(window_.line(), "the file ends before ", expected);
      Split(window_.text().substr(used_), dialect, record_);
      used_ += record_.raw.size();
      lines_ += record_.lines;
    } while (record_.fields.empty() && record_.flaw == Record::kNone);
    return record_;
  }

  int64_t line() const { return window_.line() + lines_ - 1; }
  void Drop() { window_.Advance(std::exchange(used_, 0), std::exchange(lines_, 0)); }

 private:
  TextWindow& window_;
  Record record_;
  size_t used_ = 0;
  int64_t lines_ = 0;
};

void ReadBanner(const TextWindow& window, Lines& lines, Preamble& preamble) {
  const Record& banner = lines.Next({.comments = ""}, "the %%MatrixMarket line");
  const auto word = [&](size_t i, std::string_view what,
                        std::initializer_list<std::string_view> known) {
    const std::string found = Lowered(banner[i]);
    if (std::find(known.begin(), known.end(), found) != known.end()) return found;
    window.Fail(lines.line(), "expected ", what, ", found ", Shown(banner[i]));
  };
  word(0, "%%MatrixMarket", {"%%matrixmarket", "%matrixmarket"});
  word(1, "a matrix", {"matrix"});
  word(2, "the coordinate format", {"coordinate"});
  const std::string field =
      word(3, "pattern, integer or real values", {"pattern", "integer", "real", "double"});
  const std::string symmetry =
      word(4, "general, symmetric or skew-symmetric", {"general", "symmetric", "skew-symmetric"});

  if (field != "pattern") preamble.table.columns.weight = 2;
  preamble.table.fewest_fields = preamble.table.most_fields = field == "pattern" ? 2 : 3;
  preamble.table.whole_weights = field == "integer";
  preamble.mirror = symmetry == "general" ? 0 : symmetry == "symmetric" ? 1 : -1;
  if (field == "pattern" && preamble.mirror < 0)
    window.Fail(lines.line(), "a pattern cannot be skew-symmetric");
}

Preamble ReadPreamble(TextWindow& window, const TextOptions& options) {
  Preamble preamble;
  Lines lines(window);
  ReadBanner(window, lines, preamble);

  const Record& sizes = lines.Next(preamble.table.dialect, "the line of sizes");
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
  if (rows != columns && (preamble.mirror != 0 || options.undirected || options.relabel == true)) {
    window.Fail(lines.line(),
                "symmetry, undirected=True and relabel=True need a square matrix, not ", rows,
                " by ", columns);
  }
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
