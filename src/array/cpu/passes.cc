#include "array/cpu/passes.h"

#include <graphrt/runtime/registry.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>

#include "array/prefetch.h"
#include "runtime/machine.h"

namespace graphrt::cpu {
namespace {

// Columns for each pass, or 0 for none; negative leaves it to the rule.
std::atomic<int64_t> forced_columns{-1};

// A task is this many rows, or the rows of this many spans.
constexpr int64_t kGroupRows = 4096;
constexpr int64_t kGroupSpans = 256;

// Whether the middle half of most rows spans many columns. If not, the order of the ids keeps the
// gathers in cache already.
bool IsScattered(const Csr& csr, int64_t far) {
  constexpr int64_t kSamples = 64;
  const std::vector<Span>& spans = PlanOf(csr).spans;
  const int32_t* indices = Data<int32_t>(csr.indices);
  int64_t scattered = 0;
  for (int64_t i = 0; i < kSamples; ++i) {
    const Span& span = spans[i * std::ssize(spans) / kSamples];
    const int64_t* row = span.Offsets(csr);
    const int64_t quarter = (row[1] - row[0]) / 4;
    const bool is_far = quarter == 0 || span.is_chunk() ||
                        indices[row[1] - 1 - quarter] - indices[row[0] + quarter] > far;
    scattered += is_far ? 1 : 0;
  }
  return 2 * scattered > kSamples;
}

int64_t ColumnsPerPass(const Csr& csr, int64_t row_bytes, int64_t visit_bytes) {
  static const auto kCacheBytes = static_cast<int64_t>(LastCacheBytes());
  // With less in a row or in a visit, finding the visit costs more than it saves.
  constexpr int64_t kLeastRowBytes = 192;
  constexpr double kLeastEdges = 3.5;
  if (row_bytes < kLeastRowBytes || row_bytes > kCacheBytes / 1024) return 0;
  const double caches =
      static_cast<double>(csr.num_cols * row_bytes) / static_cast<double>(kCacheBytes);
  const double degree = static_cast<double>(csr.num_edges) / static_cast<double>(csr.num_rows());
  // A range is best at half the cache, which the streams share, and no use beyond all of it.
  const double passes = std::min(std::ceil(2 * caches), std::floor(degree / kLeastEdges));
  const bool repaid =
      passes * static_cast<double>(visit_bytes) <= 0.75 * degree * static_cast<double>(row_bytes);
  const bool reused = csr.num_edges >= 8 * csr.num_cols;
  if (caches < 2 || passes < caches || !repaid || !reused) return 0;
  if (!IsScattered(csr, kCacheBytes / 8 / row_bytes)) return 0;
  return static_cast<int64_t>(std::ceil(static_cast<double>(csr.num_cols) / passes));
}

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

Passes::Passes(const Csr& csr, int64_t row_bytes, int64_t visit_bytes) : csr_(csr) {
  if (csr.num_edges == 0 || row_bytes == 0) return;
  const int64_t forced = forced_columns.load(std::memory_order_relaxed);
  columns_ = forced >= 0 ? forced : ColumnsPerPass(csr, row_bytes, visit_bytes);
}

Passes::Places::Places(const Csr& csr) : all(csr.num_rows() + PlanOf(csr).chunks) {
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

Passes::Walk::Walk(const Csr& csr, const Places& places, const float* weights)
    : csr_(csr), places_(places), weights_(weights), due_(kGroupRows + kMaxSpan + 1) {}

void Passes::Walk::Start(int64_t group, int64_t first_column, int64_t end_column) {
  const auto end = static_cast<int32_t>(std::min(end_column, csr_.num_cols));
  Place* place = &places_.all[places_.starts[group].second];
  Due* due = due_.data();
  for (const Span* span = places_.starts[group].first; span < places_.starts[group + 1].first;
       ++span) {
    const int64_t* offsets = span->Offsets(csr_);
    for (int64_t i = 0, rows = span->rows, row = span->first_row; i < rows; ++i, ++place) {
      if (first_column == 0)
        *place = {offsets[i], 0, 0, static_cast<uint16_t>(offsets[i + 1] - offsets[i])};
      *due = {span, row + i, place};
      due += place->next_column < end ? 1 : 0;
    }
  }
  next_ = 0;
  count_ = due - due_.data();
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
  const Due* due = due_.data() + next_;
  const Due* const end = due_.data() + count_;
  int64_t count = 0;
  int64_t edges = 0;
  visits_.offsets[0] = 0;
  for (; due < end && count < Visits::kMostRows && edges < kChunkEdges; ++due) {
    const int64_t soon = due[std::min(kAhead, end - due - 1)].place->first;
    for (const int64_t at : {soon, std::min(soon + kStep - 1, total)}) {
      FetchEarly(indices + at);
      if (kWeighted) FetchEarly(weights + at);
    }
    const Place place = *due->place;
    int32_t size = 0;
    // Copying a fixed number, and counting afterwards, spares a branch that cannot be predicted.
    for (int32_t found = kStep; found == kStep; size += found, edges += found) {
      const int64_t at = place.first + size;
      const auto copy = [&](int64_t some) {
        std::memcpy(columns + edges, indices + at, some * sizeof(int32_t));
        if (kWeighted) std::memcpy(taken + edges, weights + at, some * sizeof(float));
      };
      at + kStep <= total ? copy(kStep) : copy(total - at);
      found = CountBelow(columns + edges, place.left - size, end_column);
    }
    const int32_t left = place.left - size;
    *due->place = {place.first + size, left > 0 ? columns[edges] : INT32_MAX,
                   static_cast<uint16_t>(place.before + size), static_cast<uint16_t>(left)};
    // Only the first pass finds rows with nothing in it, and of those the empty ones stay.
    visits_.rows[count] = {due->span, due->row, place.first, place.before, left};
    visits_.offsets[count + 1] = edges;
    count += size > 0 || left == 0 ? 1 : 0;
  }
  next_ = due - due_.data();
  visits_.count = count;
}

bool Passes::Walk::Next() {
  weights_ ? Fill<true>() : Fill<false>();
  return visits_.count > 0;
}

GRT_REGISTER("testing.force_passes(columns)", [](int32_t columns) { forced_columns = columns; });

}  // namespace graphrt::cpu
