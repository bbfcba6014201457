// A third order in which to visit a Csr's edges, for features that dwarf the last cache on a graph
// too sparse for tiles.
//
// Columns are cut into ranges whose features fit that cache, and each range takes one pass over all
// the rows. A row's sum waits in the result between passes, so random reads of memory become reads
// of cache and streams. Nothing is built beforehand: rows are sorted, so each only keeps its place.
// As with tiles, a hub's chunk counts as a row, and the bits are those of the plain order.
#ifndef GRAPHRT_SRC_ARRAY_CPU_PASSES_H_
#define GRAPHRT_SRC_ARRAY_CPU_PASSES_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "array/cpu/spans.h"

namespace graphrt::cpu {

// The edges that some rows have in one pass. An empty row comes once, in the first.
struct Visits {
  struct Visit {
    const Span* span;
    int64_t row;     // In the Csr.
    int64_t first;   // These edges' place in the canonical order.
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
  // For gathering rows of `row_bytes`, where each visit also streams `visit_bytes`.
  Passes(const Csr& csr, int64_t row_bytes, int64_t visit_bytes);

  // False if they would not pay.
  explicit operator bool() const { return columns_ > 0; }

  // Calls body(scratch, visits) until every edge has come, in parallel within a pass. Each worker
  // makes its own scratch. `weights`, one per edge in the canonical order, are copied along.
  template <class Make, class Body>
  void ForEach(const Make& make, const Body& body, const float* weights = nullptr) const {
    struct Worker {
      decltype(make()) scratch;
      Walk walk;
    };
    const Places places(csr_);
    const int workers = WorkersFor(csr_.num_edges);
    std::vector<std::optional<Worker>> all(workers);
    for (int64_t first = 0; first < csr_.num_cols; first += columns_) {
      ParallelFor(places.groups(), workers, [&](int64_t group, int worker) {
        auto& own = all[worker];
        if (!own) own.emplace(Worker{make(), Walk(csr_, places, weights)});
        own->walk.Start(group, first, first + columns_);
        while (own->walk.Next()) body(own->scratch, own->walk.visits());
      });
    }
  }

 private:
  // How far a row or a chunk has come.
  struct Place {
    int64_t first;
    int32_t next_column;  // INT32_MAX once it is done.
    uint16_t before;
    uint16_t left;
  };

  // They are numbered in the order of the spans.
  struct Places {
    explicit Places(const Csr& csr);
    int64_t groups() const { return std::ssize(starts) - 1; }

    std::vector<std::pair<const Span*, int64_t>>
        starts;  // Each group's span and number; and the end.
    Buffer<Place> all;
  };

  // One group of spans in one pass. Workers write theirs all the time, so each has its own lines.
  class alignas(128) Walk {
   public:
    Walk(const Csr& csr, const Places& places, const float* weights);
    void Start(int64_t group, int64_t first_column, int64_t end_column);
    bool Next();
    const Visits& visits() const { return visits_; }

   private:
    template <bool kWeighted>
    void Fill();

    struct Due {
      const Span* span;
      int64_t row;
      Place* place;
    };

    const Csr& csr_;
    const Places& places_;
    const float* weights_;
    Buffer<Due> due_;
    int64_t next_ = 0;
    int64_t count_ = 0;
    int32_t end_column_ = 0;
    Visits visits_;
  };

  const Csr& csr_;
  int64_t columns_ = 0;  // In each pass.
};

}  // namespace graphrt::cpu

#endif  // GRAPHRT_SRC_ARRAY_CPU_PASSES_H_
