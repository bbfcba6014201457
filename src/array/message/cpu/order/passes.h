// A third order in which to visit a Csr's edges, for features that dwarf the last cache on a graph
// too sparse for tiles.
//
// Columns are cut into ranges whose features fit that cache, and each range takes one pass over all
// the rows. A row's sum waits in the result between passes, so random reads of memory become reads
// of cache and streams. Nothing is built beforehand: rows are sorted, so each only keeps its place.
// As with tiles, a hub's chunk counts as a row, and the bits are those of the plain order.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CPU_ORDER_PASSES_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CPU_ORDER_PASSES_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "array/message/cpu/order/spans.h"

namespace graphrt::cpu {

// The edges that some rows have in one pass. An empty row comes once, in the first.
struct Visits {
  struct Visit {
    const Span* span;
    int64_t row;     // In the Csr.
    int64_t first;   // These edges' cursor in the canonical order.
    int32_t before;  // How many of the row's edges, or the chunk's, came in earlier passes.
    int32_t after;   // And how many are still to come.
  };

  // A visit copies this many edges at a time, however few are its own.
  static constexpr int64_t kStep = 8;
  static constexpr int64_t kMostRows = kChunkEdges / 2;

  int64_t edges() const { return offsets[count]; }

  // Fill in an array with an entry for each edge, and kStep to spare.
  const int64_t* RowOfEach(int64_t* to) const;
  const int64_t* Positions(int64_t* to) const;
  const int64_t* EdgeIds(const Csr& csr, int64_t* to) const;

  int64_t count = 0;
  Buffer<Visit> rows{kMostRows};
  Buffer<int64_t> offsets{kMostRows + 1};
  Buffer<int32_t> columns{kMaxSpan + kStep};  // No more than kMaxSpan are used.
  Buffer<float> weights{kMaxSpan + kStep};
};

class Passes {
 public:
  // `columns` for each pass. The Csr has edges.
  Passes(const Csr& csr, int64_t columns) : csr_(csr), columns_(columns) {}

  // Calls body(scratch, visits) until every edge has come, in parallel within a pass. Each worker
  // makes its own scratch. `weights`, one per edge in the canonical order, are copied with the
  // columns.
  template <class Make, class Body>
  void ForEach(const Make& make, const Body& body, const float* weights = nullptr) const {
    struct Worker {
      decltype(make()) scratch;
      Walk walk;
    };
    const Cursors cursors(csr_);
    const int workers = WorkersFor(csr_.num_edges);
    std::vector<std::optional<Worker>> all(workers);
    for (int64_t first = 0; first < csr_.num_cols; first += columns_) {
      ParallelFor(cursors.groups(), workers, [&](int64_t group, int worker) {
        auto& own = all[worker];
        if (!own) own.emplace(Worker{make(), Walk(csr_, cursors, weights)});
        own->walk.Start(group, first, first + columns_);
        while (own->walk.Next()) body(own->scratch, own->walk.visits());
      });
    }
  }

 private:
  // How far a row or a chunk has come.
  struct Cursor {
    int64_t first;
    int32_t next_column;  // INT32_MAX once it is done.
    uint16_t before;
    uint16_t left;
  };

  // They are numbered in the order of the spans.
  struct Cursors {
    explicit Cursors(const Csr& csr);
    int64_t groups() const { return std::ssize(starts) - 1; }

    std::vector<std::pair<const Span*, int64_t>>
        starts;  // Each group's span and number; and the end.
    Buffer<Cursor> all;
  };

  // One group of spans in one pass. Workers write theirs all the time, so each has its own lines.
  class alignas(128) Walk {
   public:
    Walk(const Csr& csr, const Cursors& cursors, const float* weights);
    void Start(int64_t group, int64_t first_column, int64_t end_column);
    bool Next();
    const Visits& visits() const { return visits_; }

   private:
    template <bool kWeighted>
    void Fill();

    struct PendingRow {
      const Span* span;
      int64_t row;
      Cursor* cursor;
    };

    const Csr& csr_;
    const Cursors& cursors_;
    const float* weights_;
    Buffer<PendingRow> pending_;
    int64_t next_ = 0;
    int64_t count_ = 0;
    int32_t end_column_ = 0;
    Visits visits_;
  };

  const Csr& csr_;
  int64_t columns_;
};

}  // namespace graphrt::cpu

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CPU_ORDER_PASSES_H_
