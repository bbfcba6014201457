// Where a kernel's rows go, and how they are finished.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CPU_RESULTS_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CPU_RESULTS_H_

#include <cstdint>

#include "array/message/cpu/steps.h"

namespace graphrt::cpu {

// The rows of a result. A hub's chunks go aside, and are combined in order at the end.
class RowResults {
 public:
  // `arg` may be null.
  RowResults(const Csr& csr, const NDArray& out, Reducer reduce = Reducer::kSum, NDArray arg = {});

  // For a kernel that finishes its rows in registers.
  Sink For(const Span& span) const;

  // For a row of `count` edges, from the position among them of each column's winner.
  void WriteArgs(const Span& span, int64_t row, const int64_t* edges, int64_t count,
                 const int32_t* positions) const;

  // For a caller that rescales chunks before Finish.
  char* Chunk(int64_t chunk) const { return chunks_.data() + chunk * wide_bytes_; }

  void Finish() const;

 private:
  friend class RowWriter;

  int64_t NodeOf(int64_t row) const { return nodes_ ? nodes_[row] : row; }

  const Csr& csr_;
  const int64_t* nodes_;
  NDArray out_;
  Reducer reduce_;
  NDArray arg_;
  int64_t width_;
  int64_t wide_bytes_;
  Buffer<char> chunks_;
  Buffer<int64_t> chunk_args_;
};

// Finishes rows whose totals lie in memory, and rounds them into the result. Totals have the type
// of accumulation, are overwritten, and may be the result's own rows.
class RowWriter {
 public:
  // For `width` columns at a time, which is not 0.
  RowWriter(const RowResults& results, int64_t width);
  explicit RowWriter(const RowResults& results) : RowWriter(results, results.width_) {}

  // Some consecutive rows of the Csr, from a column.
  void WriteRows(int64_t first_row, int64_t rows, void* totals, int64_t column = 0) const;

  // The same for rows counted within a span. A chunk is set aside, unfinished.
  void WriteSpan(const Span& span, int64_t row, int64_t rows, void* totals,
                 int64_t column = 0) const;

 private:
  template <class A>
  void FinishInPlace(int64_t first_row, int64_t rows, A* totals) const;

  const RowResults& results_;
  int64_t width_;
  RowStore store_;
};

}  // namespace graphrt::cpu

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CPU_RESULTS_H_
