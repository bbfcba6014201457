#include <graphrt/array/ids.h>
#include <graphrt/graph/structure.h>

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
  const auto check_column = [&](std::string_view option, const Column& column) {
    const auto* position = std::get_if<int64_t>(&column);
    if (position && *position < 0)
      kCheck.Fail(ErrorKind::kValue, option, " must not be negative, got ", *position);
    if (!position && options.header == false) {
      kCheck.Fail(ErrorKind::kValue, option,
                  " has a name, which needs a header, but header is False");
    }
  };
  for (const Column& column : options.columns) check_column("columns", column);
  if (options.edge_type) check_column("edge_type", *options.edge_type);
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

// Whether the first edge would count the rest, as "n m", "m n" and "n n m" do. Among enough rows
// for it to be no accident, m may count pairs, and n nodes without edges.
bool StartsWithCounts(const EdgeBuilder& edges, const Table& table) {
  const int64_t rest = edges.size() - 1;
  if (rest < 2 || table.ids == IdKind::kNames) return false;
  const auto counts = [&](double m) {
    return m == static_cast<double>(rest) || (rest > 2 && 2 * m == static_cast<double>(rest));
  };
  const auto [first, second] = edges.Ends(0);
  int64_t nodes = -1;
  if (counts(static_cast<double>(first))) nodes = second;
  if (counts(static_cast<double>(second))) nodes = std::max(nodes, first);
  if (table.columns.weight && counts(edges.Weight(0))) nodes = std::max({nodes, first, second});
  int64_t greatest = 0;
  for (int64_t i = 1; i <= rest && greatest <= nodes; ++i)
    greatest = std::max({greatest, edges.Ends(i).first, edges.Ends(i).second});
  return nodes >= greatest && (rest > 2 || nodes - 1 <= greatest);
}

std::string DoubtOf(const EdgeBuilder& edges, const Table& table, const TextOptions& options) {
  if (table.may_be_triples) {
    return "the second column was read as the target and the third as a weight, but the rows may "
           "be triples: pass columns=(0, 2) if they are, or columns=(0, 1, 2)";
  }
  if (table.may_be_two_sets && !options.bipartite && !table.bipartite) {
    return Cat("the columns ", Shown(table.header[0]), " and ", Shown(table.header[1]),
               " were read as one set of nodes, so an id that is in both is one node: pass "
               "bipartite=True for two sets, or bipartite=False");
  }
  if (options.header || options.edge_type || !table.header[0].empty() || table.declared.is_konect ||
      !StartsWithCounts(edges, table))
    return {};
  return "the first row was read as an edge, but it also counts the nodes and the edges: pass "
         "header=True to skip it, or header=False";
}

TextGraph Read(const TextSource& source, const TextOptions& options, decltype(SniffTable) sniff) {
  CheckOptions(options);
  // Integers have lost their spelling by the time that a name turns up, so reading starts again.
  for (bool as_names = false;; as_names = true) {
    TextWindow window(source);
    const Table table = sniff(window, options, as_names);
    const int64_t first_line = window.line();
    if (table.bipartite && options.undirected)
      window.Fail(first_line, "undirected=True needs one set of nodes, and the graph is bipartite");
    EdgeBuilder edges(table);
    if (edges.Read(window)) {
      if (const auto& counts = table.declared.counts; counts && (*counts)[0] != edges.size()) {
        window.Fail(first_line + 1, "the comment promises ", (*counts)[0],
                    " edges, but the file holds ", edges.size(),
                    ": if it was cut on purpose, delete that line");
      }
      std::string doubt = table.lists_neighbors ? "" : DoubtOf(edges, table, options);
      if (options.undirected || (table.declared.symmetric && !table.bipartite)) edges.Mirror(1);
      TextGraph result = std::move(edges).Finish();
      result.doubt = std::move(doubt);
      return result;
    }
    if (table.guessed_header && !options.header) {
      window.Fail(*table.guessed_header,
                  "this may be a header or an edge, since later ids are names too: pass header");
    }
  }
}

}  // namespace

TextGraph ReadEdgeList(const TextSource& source, const TextOptions& options) {
  return Read(source, options, SniffTable);
}

TextGraph ReadAdjacencyList(const TextSource& source, const TextOptions& options) {
  if (!options.columns.empty() || options.decimal || options.bipartite == true || options.edge_type)
    kCheck.Fail(ErrorKind::kValue,
                "edge_type, columns, decimal and bipartite do not apply to an adjacency list");
  TextGraph result = Read(source, options, SniffLists);
  result.graph = EdgeSubgraph(result.graph, Nonzero(std::exchange(result.weights, {}))).graph;
  return result;
}

}  // namespace graphrt::io
