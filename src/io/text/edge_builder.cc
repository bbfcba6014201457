#include "io/text/edge_builder.h"

#include <graphrt/array/dense.h>
#include <graphrt/array/ids.h>
#include <graphrt/runtime/parallel.h>

#include <algorithm>
#include <vector>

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

void EdgeBuilder::Append(std::span<Piece> pieces) {
  std::vector<int64_t> starts = {size()};
  for (Piece& piece : pieces) {
    names_.Number(piece.names, piece.ids);
    starts.push_back(starts.back() + std::ssize(piece.ids) / 2);
  }
  const int64_t more = starts.back() - size();
  src_.Grow(more);
  dst_.Grow(more);
  if (table_.columns.weight) weights_.Grow(more);

  std::vector<int64_t> greatest(pieces.size());
  WithIdType(src_.dtype(), [&]<class Id>(Id) {
    ParallelFor(std::ssize(pieces), WorkersFor(2 * more), [&](int64_t i, int) {
      const int64_t* ids = pieces[i].ids.data();
      Id* const src = src_.data<Id>() + starts[i];
      Id* const dst = dst_.data<Id>() + starts[i];
      Id most = -1;
      for (int64_t row = 0, rows = starts[i + 1] - starts[i]; row < rows; ++row) {
        src[row] = static_cast<Id>(ids[2 * row]);
        dst[row] = static_cast<Id>(ids[2 * row + 1]);
        most = std::max(most, std::max(src[row], dst[row]));
      }
      greatest[i] = most;
      const std::vector<double>& weights = pieces[i].weights;
      if (!weights.empty())
        std::copy(weights.begin(), weights.end(), weights_.data<double>() + starts[i]);
    });
  });
  greatest_ = std::max(greatest_, *std::max_element(greatest.begin(), greatest.end()));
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
    src_.Grow(more);
    dst_.Grow(more);
    if (table_.columns.weight) weights_.Grow(more);
    Id* const src = src_.data<Id>();
    Id* const dst = dst_.data<Id>();
    auto* const weights = weights_.data<double>();
    for (int64_t i = 0, next = rows; i < rows; ++i) {
      if (src[i] == dst[i]) continue;
      src[next] = dst[i];
      dst[next] = src[i];
      if (weights) weights[next] = sign * weights[i];
      ++next;
    }
  });
}

TextGraph EdgeBuilder::Finish() && {
  const int64_t rows = size();
  const NDArray weights = table_.columns.weight ? std::move(weights_).Finish() : NDArray();
  Coo coo{std::move(src_).Finish(), std::move(dst_).Finish()};
  if (table_.ids == IdKind::kIntegers) {
    const NDArray both = Concat({std::exchange(coo.src, {}), std::exchange(coo.dst, {})});
    const auto [ids, inverse] = UniqueWithInverse(both);
    return {Graph(Narrow(inverse, 0, 0, rows), Narrow(inverse, 0, rows, rows), ids.size()), weights,
            ids};
  }
  const auto [num_src, num_dst] = table_.matrix.value_or(std::array{greatest_ + 1, greatest_ + 1});
  TextGraph result{GraphObject::Make({std::move(coo), num_src, num_dst}), weights};
  if (table_.ids == IdKind::kNames) result.node_names = std::move(names_).Names();
  return result;
}

}  // namespace graphrt::io
