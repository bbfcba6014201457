// The text readers, and the formatting of rows, as packed functions.
#include <graphrt/io/text.h>
#include <graphrt/runtime/registry.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "array/core/checks.h"

namespace graphrt::io {
namespace {

std::optional<char> OneCharacter(std::string_view name, const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  if (text->size() == 1) return text->front();
  Fail(ErrorKind::kValue, "read_graph: ", name, " must be one ASCII character, got '", *text, "'");
}

Column ColumnOf(const Value& column) {
  return column.tag() == kGRTInt ? Column(column.As<int64_t>()) : column.As<std::string>();
}

// Gives the graph, its weights and ids; and with a `format`, the rest of a TextGraph too.
Value ReadText(const std::string& name, const PackedFunc& read, bool is_matrix,
               std::optional<bool> relabel, bool undirected, std::optional<bool> header,
               const std::vector<Value>& columns, const std::optional<std::string>& delimiter,
               const std::optional<std::string>& decimal,
               const std::optional<std::string>& comments, std::optional<bool> bipartite,
               const std::optional<std::string>& format, const Value& edge_type, bool keep_zeros) {
  TextOptions options{relabel,
                      undirected,
                      header,
                      {},
                      OneCharacter("delimiter", delimiter),
                      OneCharacter("decimal", decimal),
                      comments,
                      bipartite};
  for (const Value& column : columns) options.columns.push_back(ColumnOf(column));
  if (!edge_type.is_none()) options.edge_type = ColumnOf(edge_type);
  options.keep_zeros = keep_zeros;
  const TextSource source{name, [&](int64_t offset, const NDArray& buffer) {
                            return read(offset, buffer).As<int64_t>();
                          }};
  const auto reader =
      is_matrix ? ReadMatrixMarket : (format == "adjlist" ? ReadAdjacencyList : ReadEdgeList);
  const TextGraph found = format == "metis" ? ReadMetis(source) : reader(source, options);
  const Value ids = found.node_names ? Value(*found.node_names) : found.node_ids;
  if (!format) return Value::List({found.graph, found.weights, ids});
  return Value::List({found.graph, found.weights, ids,
                      found.dst_names ? Value(*found.dst_names) : found.dst_ids, found.times,
                      found.node_weights, found.node_sizes, found.doubt, found.relations,
                      found.edge_types, found.end_names[0], found.end_names[1]});
}

// A line per row, of int64 and float64 columns. A real has the shortest digits that read back.
Bytes FormatRows(std::vector<NDArray> columns, const std::string& delimiter) {
  constexpr Checker kCheck("io.format_rows");
  for (NDArray& column : columns) {
    kCheck.HasRows("a column", column);
    if (column.ndim() != 1 || column.size() != columns[0].size() || !column.device().is_host() ||
        (column.dtype() != kInt64 && column.dtype() != kFloat64)) {
      kCheck.Fail(ErrorKind::kValue,
                  "columns must be int64 or float64 vectors of one length, on the CPU");
    }
    column = Contiguous(column);
  }
  Bytes text;
  std::array<char, 32> digits{};
  char* const first = digits.data();
  char* const last = first + digits.size();
  for (int64_t row = 0; !columns.empty() && row < columns[0].size(); ++row) {
    for (const NDArray& column : columns) {
      if (&column != columns.data()) text.data += delimiter;
      text.data.append(first, column.dtype() == kInt64
                                  ? std::to_chars(first, last, Data<int64_t>(column)[row]).ptr
                                  : std::to_chars(first, last, Data<double>(column)[row]).ptr);
    }
    text.data += '\n';
  }
  return text;
}

}  // namespace

GRT_REGISTER(
    "io.read_graph(name, read, is_matrix, relabel, undirected, header, columns, delimiter, "
    "decimal, comments, bipartite, format, edge_type, keep_zeros)",
    ReadText, {Value(), Value(), Value(), false});
GRT_REGISTER("io.format_rows(columns, delimiter)", FormatRows);

}  // namespace graphrt::io
