#include "io/text/edge_builder.h"

#include <graphrt/array/dense.h>
#include <graphrt/array/ids.h>
#include <graphrt/runtime/parallel.h>

#include <algorithm>
#include <vector>

#include "array/sparse/sparse.h"
#include "graph/graph_object.h"

namespace graphrt::io {
namespace {

// With its results, a piece fits in L2.
constexpr size_t kPieceBytes = kWindowBytes / 64;

// The length of the first piece of `text`. It is 0 if the first record goes on past the text.
size_t PieceSize(std::string_view text, const Dialect& dialect, bool is_last) {
  const size_t size = text.find('\n', std::min(kPieceBytes, text.size() - 1)) + 1;
  size_t at = 0;
  Record record;
  // Only after a quote can a line break lie inside a record.
  while (at < size) {
    const size_t quote = text.substr(0, size).find('"', at);
    if (quote == std::string_view::npos) return size;
    at = text.rfind('\n', quote) + 1;
    Split(text.substr(at), dialect, record);
    if (record.flaw == Record::kOpenQuote && !is_last) return at;
    at += record.raw.size();
  }
  return at;
}

template <class Body>
void WithIdType(DType dtype, const Body& body) {
  dtype == kInt32 ? body(int32_t{}) : body(int64_t{});
}

}  // namespace

EdgeBuilder::EdgeBuilder(const Table& table)
    : table_(table), src_(table.ids == IdKind::kIntegers ? kInt64 : kInt32), dst_(src_.dtype()) {}

bool EdgeBuilder::Read(TextWindow& window) {
  std::vector<Piece> pieces;
  while (!window.text().empty()) {
    size_t count = 0;
    std::string_view rest = window.text();
    while (!rest.empty()) {
      const size_t size = PieceSize(rest, table_.dialect, window.is_last());
      if (size == 0) break;
      if (count == pieces.size()) pieces.emplace_back();
      pieces[count++].text = rest.substr(0, size);
      rest.remove_prefix(size);
    }
    if (count == 0)
      window.Fail(window.line(), "a quote is not closed within ", kWindowBytes, " bytes");

    ParallelFor(static_cast<int64_t>(count), WorkersFor(std::ssize(window.text())),
                [&](int64_t i, int) { pieces[i].Parse(table_); });
    int64_t lines = 0;
    for (const Piece& piece : std::span(pieces).first(count)) {
      lines += piece.lines;
      if (piece.met_name && table_.ids == IdKind::kIntegers) return false;
      if (!piece.problem.empty()) window.Fail(window.line() + lines, piece.problem);
    }
    Append(std::span(pieces).first(count));
    window.Advance(window.text().size() - rest.size(), lines);
  }
  return true;
}

void EdgeBuilder::Grow(int64_t more) {
  src_.Grow(more);
  dst_.Grow(more);
  if (table_.columns.weight) weights_.Grow(more);
  if (table_.columns.time) times_.Grow(more);
  if (table_.columns.relation) edge_types_.Grow(more);
}

void EdgeBuilder::Append(std::span<Piece> pieces) {
  std::vector<int64_t> starts = {size()};
  for (Piece& piece : pieces) {
    names_.Number(piece.names, piece.ids);
    starts.push_back(starts.back() + std::ssize(piece.ids) / 2);
  }
  const int64_t more = starts.back() - size();
  Grow(more);
  for (size_t i = 0; table_.columns.relation && i < pieces.size(); ++i) {
    std::vector<int64_t> types;
    relations_.Number(pieces[i].relations, types);
    std::ranges::transform(types, edge_types_.data<int32_t>() + starts[i],
                           [](int64_t type) { return static_cast<int32_t>(type); });
  }

  std::vector<std::array<int64_t, 2>> greatest(pieces.size());
  WithIdType(src_.dtype(), [&]<class Id>(Id) {
    ParallelFor(std::ssize(pieces), WorkersFor(2 * more), [&](int64_t i, int) {
      const int64_t* ids = pieces[i].ids.data();
      Id* const src = src_.data<Id>() + starts[i];
      Id* const dst = dst_.data<Id>() + starts[i];
      Id most_src = -1;
      Id most_dst = -1;
      for (int64_t row = 0, rows = starts[i + 1] - starts[i]; row < rows; ++row) {
        src[row] = static_cast<Id>(ids[2 * row]);
        dst[row] = static_cast<Id>(ids[2 * row + 1]);
        most_src = std::max(most_src, src[row]);
        most_dst = std::max(most_dst, dst[row]);
      }
      greatest[i] = {most_src, most_dst};
      const std::vector<double>& weights = pieces[i].weights;
      if (!weights.empty())
        std::copy(weights.begin(), weights.end(), weights_.data<double>() + starts[i]);
      if (table_.columns.time)
        std::ranges::copy(pieces[i].times, times_.data<double>() + starts[i]);
    });
  });
  for (const auto [src, dst] : greatest)
    greatest_ = {std::max(greatest_[0], src), std::max(greatest_[1], dst)};
}

std::pair<int64_t, int64_t> EdgeBuilder::Ends(int64_t i) const {
  if (src_.dtype() == kInt32) return {src_.data<int32_t>()[i], dst_.data<int32_t>()[i]};
  return {src_.data<int64_t>()[i], dst_.data<int64_t>()[i]};
}

void EdgeBuilder::Mirror(double sign) {
  WithIdType(src_.dtype(), [&]<class Id>(Id) {
    const int64_t rows = size();
    int64_t more = 0;
    for (int64_t i = 0; i < rows; ++i) more += src_.data<Id>()[i] != dst_.data<Id>()[i] ? 1 : 0;
    Grow(more);
    Id* const src = src_.data<Id>();
    Id* const dst = dst_.data<Id>();
    auto* const weights = weights_.data<double>();
    for (int64_t i = 0, next = rows; i < rows; ++i) {
      if (src[i] == dst[i]) continue;
      src[next] = dst[i];
      dst[next] = src[i];
      if (weights) weights[next] = sign * weights[i];
      if (table_.columns.time) times_.data<double>()[next] = times_.data<double>()[i];
      if (table_.columns.relation)
        edge_types_.data<int32_t>()[next] = edge_types_.data<int32_t>()[i];
      ++next;
    }
  });
}

TextGraph EdgeBuilder::OneSet(Coo coo) {
  if (const int64_t rows = coo.src.size(); table_.ids == IdKind::kIntegers) {
    const NDArray both = Concat({std::exchange(coo.src, {}), std::exchange(coo.dst, {})});
    const auto [ids, inverse] = UniqueWithInverse(both);
    return {
        Graph(Narrow(inverse, 0, 0, rows), Narrow(inverse, 0, rows, rows), ids.size()), {}, ids};
  }
  const int64_t nodes = std::max(greatest_[0], greatest_[1]) + 1;
  const auto [num_src, num_dst] = table_.matrix.value_or(std::array{nodes, nodes});
  TextGraph result{GraphObject::Make({std::move(coo), num_src, num_dst})};
  if (table_.ids == IdKind::kNames) result.node_names = std::move(names_).Names();
  return result;
}

TextGraph EdgeBuilder::TwoSets(Coo coo) {
  if (table_.ids == IdKind::kIntegers) {
    const auto [src_ids, src] = UniqueWithInverse(std::exchange(coo.src, {}));
    const auto [dst_ids, dst] = UniqueWithInverse(std::exchange(coo.dst, {}));
    return {.graph = Graph(src, dst, src_ids.size(), dst_ids.size()).AsBipartite(),
            .node_ids = src_ids,
            .dst_ids = dst_ids};
  }
  if (table_.ids == IdKind::kNodes) {
    const auto [num_src, num_dst] =
        table_.matrix.value_or(std::array{greatest_[0] + 1, greatest_[1] + 1});
    return {GraphObject::Make({std::move(coo), num_src, num_dst}, true)};
  }
  const std::vector<std::string> all = std::move(names_).Names();
  const auto renumber = [&](NDArray& ids) {
    const array::Renumbered own = array::Renumber(Checker("read_graph"), "", Narrow(ids, 0, 0, 0),
                                                  ids, std::ssize(all), true);
    ids = own.local;
    std::vector<std::string> names;
    for (const int32_t node : std::span(Data<int32_t>(own.nodes), own.nodes.size()))
      names.push_back(all[node]);
    return names;
  };
  std::vector<std::string> sources = renumber(coo.src);
  std::vector<std::string> targets = renumber(coo.dst);
  return {.graph = GraphObject::Make({coo, std::ssize(sources), std::ssize(targets)}, true),
          .node_names = std::move(sources),
          .dst_names = std::move(targets)};
}

TextGraph EdgeBuilder::Finish() && {
  // Nodes that a file counts exist even without edges.
  for (size_t end = 0; end < 2 && table_.declared.counts && table_.ids == IdKind::kNodes; ++end) {
    if (const int64_t last = (*table_.declared.counts)[end + 1]; last < kMaxNodes)
      greatest_[end] = std::max(greatest_[end], last);
  }
  Coo coo{std::move(src_).Finish(), std::move(dst_).Finish()};
  TextGraph result = table_.bipartite ? TwoSets(std::move(coo)) : OneSet(std::move(coo));
  if (table_.columns.weight) result.weights = std::move(weights_).Finish();
  if (table_.columns.time) result.times = std::move(times_).Finish();
  if (table_.columns.relation) result.edge_types = std::move(edge_types_).Finish();
  result.relations = std::move(relations_).Names();
  result.end_names = table_.header;
  return result;
}

}  // namespace graphrt::io
