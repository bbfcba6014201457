#include "array/message/cpu/order/passes.h"

#include <algorithm>
#include <cstring>

#include "array/core/prefetch.h"

namespace graphrt::cpu {
namespace {

// A task is this many rows, or the rows of this many spans.
constexpr int64_t kGroupRows = 4096;
constexpr int64_t kGroupSpans = 256;

// How many of the first `left` of kStep columns are below `end`.
int32_t CountBelow(const int32_t* columns, int32_t left, int32_t end) {
  using Four [[gnu::vector_size(16)]] = int32_t;
  Four low;
  Four high;
  std::memcpy(&low, columns, sizeof low);
  std::memcpy(&high, columns + 4, sizeof high);
  const Four below =
      ((low < end) & (Four{0, 1, 2, 3} < left)) + ((high < end) & (Four{4, 5, 6, 7} < left));
  return -(below[0] + below[1] + below[2] + below[3]);
}

// Fills each visit's entries with its value, plus `slope` for each one after the first.
template <class ValueOf>
const int64_t* Expand(const Visits& visits, int64_t* to, int64_t slope, const ValueOf& value_of) {
  for (int64_t i = 0; i < visits.count; ++i) {
    int64_t value = value_of(visits.rows[i]);
    for (int64_t at = visits.offsets[i], end = visits.offsets[i + 1]; at < end;
         at += Visits::kStep) {
      for (int64_t k = 0; k < Visits::kStep; ++k) to[at + k] = value + slope * k;
      value += slope * Visits::kStep;
    }
  }
  return to;
}

}  // namespace

const int64_t* Visits::RowOfEach(int64_t* to) const {
  return Expand(*this, to, 0, [](const Visit& visit) { return visit.row; });
}

const int64_t* Visits::Positions(int64_t* to) const {
  return Expand(*this, to, 1, [](const Visit& visit) { return visit.first; });
}

const int64_t* Visits::EdgeIds(const Csr& csr, int64_t* to) const {
  Positions(to);
  if (!csr.edge_ids) return to;
  const auto look_up = [&](const auto* ids) {
    std::transform(to, to + edges(), to, [=](int64_t at) { return ids[at]; });
  };
  csr.edge_ids.dtype() == kInt32 ? look_up(Data<int32_t>(csr.edge_ids))
                                 : look_up(Data<int64_t>(csr.edge_ids));
  return to;
}

Passes::Cursors::Cursors(const Csr& csr) : all(csr.num_rows() + PlanOf(csr).chunks) {
  const std::vector<Span>& spans = PlanOf(csr).spans;
  int64_t number = 0;
  for (const Span& span : spans) {
    if (starts.empty() || number - starts.back().second >= kGroupRows ||
        &span - starts.back().first >= kGroupSpans) {
      starts.emplace_back(&span, number);
    }
    number += span.rows;
  }
  starts.emplace_back(spans.data() + spans.size(), number);
}

Passes::Walk::Walk(const Csr& csr, const Cursors& cursors, const float* weights)
    : csr_(csr), cursors_(cursors), weights_(weights), pending_(kGroupRows + kMaxSpan + 1) {}

void Passes::Walk::Start(int64_t group, int64_t first_column, int64_t end_column) {
  const auto end = static_cast<int32_t>(std::min(end_column, csr_.num_cols));
  Cursor* cursor = &cursors_.all[cursors_.starts[group].second];
  PendingRow* pending = pending_.data();
  for (const Span* span = cursors_.starts[group].first; span < cursors_.starts[group + 1].first;
       ++span) {
    const int64_t* offsets = span->Offsets(csr_);
    for (int64_t i = 0, rows = span->rows, row = span->first_row; i < rows; ++i, ++cursor) {
      if (first_column == 0)
        *cursor = {offsets[i], 0, 0, static_cast<uint16_t>(offsets[i + 1] - offsets[i])};
      *pending = {span, row + i, cursor};
      pending += cursor->next_column < end ? 1 : 0;
    }
  }
  next_ = 0;
  count_ = pending - pending_.data();
  end_column_ = end;
}

template <bool kWeighted>
void Passes::Walk::Fill() {
  constexpr int64_t kStep = Visits::kStep;
  constexpr int64_t kAhead = 16;
  const int32_t* const indices = Data<int32_t>(csr_.indices);
  const float* const weights = weights_;
  const int32_t end_column = end_column_;
  const int64_t total = csr_.num_edges;
  int32_t* const columns = visits_.columns.data();
  float* const taken = visits_.weights.data();
  const PendingRow* pending = pending_.data() + next_;
  const PendingRow* const end = pending_.data() + count_;
  int64_t count = 0;
  int64_t edges = 0;
  visits_.offsets[0] = 0;
  for (; pending < end && count < Visits::kMostRows && edges < kChunkEdges; ++pending) {
    const int64_t soon = pending[std::min(kAhead, end - pending - 1)].cursor->first;
    for (const int64_t at : {soon, std::min(soon + kStep - 1, total)}) {
      FetchEarly(indices + at);
      if (kWeighted) FetchEarly(weights + at);
    }
    const Cursor cursor = *pending->cursor;
    int32_t size = 0;
    // Copying a fixed number, and counting afterwards, spares a branch that cannot be predicted.
    for (int32_t found = kStep; found == kStep; size += found, edges += found) {
      const int64_t at = cursor.first + size;
      const auto copy = [&](int64_t some) {
        std::memcpy(columns + edges, indices + at, some * sizeof(int32_t));
        if (kWeighted) std::memcpy(taken + edges, weights + at, some * sizeof(float));
      };
      at + kStep <= total ? copy(kStep) : copy(total - at);
      found = CountBelow(columns + edges, cursor.left - size, end_column);
    }
    const int32_t left = cursor.left - size;
    *pending->cursor = {cursor.first + size, left > 0 ? columns[edges] : INT32_MAX,
                        static_cast<uint16_t>(cursor.before + size), static_cast<uint16_t>(left)};
    // Only the first pass finds rows with nothing in it, and of those the empty ones stay.
    visits_.rows[count] = {pending->span, pending->row, cursor.first, cursor.before, left};
    visits_.offsets[count + 1] = edges;
    count += size > 0 || left == 0 ? 1 : 0;
  }
  next_ = pending - pending_.data();
  visits_.count = count;
}

bool Passes::Walk::Next() {
  weights_ ? Fill<true>() : Fill<false>();
  return visits_.count > 0;
}

}  // namespace graphrt::cpu
