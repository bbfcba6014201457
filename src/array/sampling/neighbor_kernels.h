// Drawing a node's edges. The same code runs on every device, so all give the same sample.
//
// Each node gets some slots of the result, and a draw writes positions in the Csr to them.
#ifndef GRAPHRT_SRC_ARRAY_SAMPLING_NEIGHBOR_KERNELS_H_
#define GRAPHRT_SRC_ARRAY_SAMPLING_NEIGHBOR_KERNELS_H_

#include <cfloat>
#include <cstdint>
#include <functional>

#include "array/core/random.h"
#include "array/sampling/sampling.h"
#include "array/sparse/edge_values.h"
#include "array/sparse/kernels.h"

namespace graphrt {

// The edges of one row that are not excluded.
struct Candidates {
  // The position of the one with this rank.
  GRT_INLINE int64_t operator[](int64_t rank) const {
    const int64_t at = first + rank;
    if (num_skipped == 0) return at;
    return at + FirstThat(0, num_skipped, [&](int64_t i) { return skipped[i] - i > at; });
  }

  int64_t first;
  int64_t count;
  const int64_t* skipped;
  int64_t num_skipped;
};

struct Hop {
  GRT_INLINE Candidates Of(int64_t i) const {
    const int64_t begin = begins ? begins[i] : csr.offsets[nodes[i]];
    const int64_t end = ends ? ends[i] : csr.offsets[nodes[i] + 1];
    int64_t low = 0;
    int64_t high = 0;
    if (num_excluded > 0) {
      low = FirstThat(0, num_excluded, [&](int64_t k) { return excluded[k] >= begin; });
      const int64_t most = low + end - begin < num_excluded ? low + end - begin : num_excluded;
      high = FirstThat(low, most, [&](int64_t k) { return excluded[k] >= end; });
    }
    const int64_t count = end - begin - (high - low);
    const int64_t too_old = takes_last && count > fanout ? count - fanout : 0;
    return {begin + too_old, count - too_old, excluded + low, high - low};
  }

  // How many edges node i draws, at most.
  GRT_INLINE int64_t Slots(int64_t i) const {
    const int64_t count = Of(i).count;
    return count > fanout || (replace && count > 0) ? fanout : count;
  }

  void Prefetch(int64_t i) const {
    if (!begins) FetchEarly(csr.offsets + nodes[i]);
  }

  // Each tree draws for itself.
  GRT_INLINE Random RandomOf(int64_t i) const {
    return random.For(nodes[i] | (trees ? int64_t{trees[i]} << 32 : 0));
  }

  CsrView csr;
  const int32_t* nodes;
  const int64_t* excluded;
  int64_t num_excluded;
  int64_t fanout;  // INT64_MAX takes every edge, and then `replace` is false.
  bool replace;
  Random random;
  const int32_t* trees = nullptr;
  const int64_t* ends = nullptr;  // Of each node's candidates, in place of its row's.
  bool takes_last = false;
  const int64_t* begins = nullptr;  // Likewise. With both, `csr` may be empty.
};

namespace array {

// Entries with no `cols`, and with positions for `edge_ids`. `prob` may be null.
Entries DrawPositions(const Checker& check, const Hop& hop, const NDArray& nodes,
                      const NDArray& prob);

}  // namespace array

// How many of a team's threads voted yes: in all, and with a lower rank than the caller's.
struct Votes {
  int all;
  int before;
};

// A team shares the work on one node. On a GPU it is a warp, and on the CPU this.
struct OneThread {
  static constexpr int kSize = 1;
  static int rank() { return 0; }
  static void Sync() {}
  static Votes Vote(bool yes) { return {yes ? 1 : 0, 0}; }
};

namespace kernel {

// Replaces each edge id by its position.
struct LocateEdges {
  static constexpr const char* kName = "sample";
  GRT_INLINE void operator()(int64_t i) const {
    const int64_t edge = edges[i];
    const int32_t col = cols[edge];
    edges[i] = FirstThat(csr.offsets[rows[edge]], csr.offsets[rows[edge] + 1], [&](int64_t at) {
      return csr.cols[at] > col || (csr.cols[at] == col && csr.ids[at] >= edge);
    });
  }

  int64_t* edges;
  CsrView csr;
  const int32_t* rows;
  const int32_t* cols;
};

struct CountSlots {
  static constexpr const char* kName = "sample";
  GRT_INLINE void operator()(int64_t i) const { slots[i] = hop.Slots(i); }
  void Prefetch(int64_t i) const { hop.Prefetch(i); }

  int64_t* slots;
  Hop hop;
};

// Without replacement, by Floyd's method (Bentley and Floyd, 1987).
struct DrawUniform {
  static constexpr const char* kName = "sample";

  // Up to this many draws, comparing each with all before it is quicker than a hash table.
  static constexpr int64_t kMostCompared = 48;

  GRT_INLINE void operator()(int64_t i) const {
    const int64_t count = offsets[i + 1] - offsets[i];
    int32_t* own = rows + offsets[i];
    const Candidates from = hop.Of(i);
    if (count == from.count && from.num_skipped == 0 && !hop.replace) {
      // Most rows are short, and the end of each loop over one is a mispredicted branch.
      int64_t* out = positions + offsets[i];
      for (int64_t k = 0; k < count; ++k) {
        out[k] = from.first + k;
        own[k] = static_cast<int32_t>(i);
      }
      return;
    }
    Draw(i, offsets[i], count);
    for (int64_t k = 0; k < count; ++k) own[k] = static_cast<int32_t>(i);
  }

  // Fills `count` slots, from `first` on.
  GRT_INLINE void Draw(int64_t i, int64_t first, int64_t count) const {
    const Candidates from = hop.Of(i);
    int64_t* out = positions + first;
    const Random random = hop.RandomOf(i);
    if (hop.replace) {
      for (int64_t k = 0; k < count; ++k) out[k] = from[random.Below(k, from.count)];
    } else if (count == from.count) {
      for (int64_t k = 0; k < count; ++k) out[k] = from[k];
    } else if (count <= kMostCompared) {
      // A bit for the low six of each result's. In a short row they tell all positions apart.
      uint64_t seen = 0;
      const bool is_exact = from.count + from.num_skipped <= 64;
      Floyd(from, count, random, out, [&](int64_t k, int64_t drawn) {
        if (k > 0) seen |= uint64_t{1} << (out[k - 1] & 63);
        const bool may_be = (seen >> (drawn & 63) & 1) != 0;
        if (is_exact || !may_be) return may_be;
        bool taken = false;
        for (int64_t j = 0; j < k; ++j) taken |= out[j] == drawn;
        return taken;
      });
    } else {
      int64_t* table = tables + 2 * first;
      for (int64_t k = 0; k < 2 * count; ++k) table[k] = -1;
      Floyd(from, count, random, out, [=](int64_t k, int64_t drawn) {
        if (k > 0) Insert(table, 2 * count, out[k - 1]);
        return !Insert(table, 2 * count, drawn);
      });
    }
  }
  void Prefetch(int64_t i) const { hop.Prefetch(i); }

  // is_taken(k, position) tells whether one of the first k results is that.
  template <class IsTaken>
  GRT_INLINE static void Floyd(const Candidates& from, int64_t count, Random random, int64_t* out,
                               const IsTaken& is_taken) {
    for (int64_t k = 0, last = from.count - count; k < count; ++k, ++last) {
      const int64_t drawn = from[random.Below(k, last + 1)];
      const int64_t spare = from[last];
      out[k] = drawn + ((spare - drawn) & -int64_t{is_taken(k, drawn)});
    }
  }

  // False if it was there already.
  GRT_INLINE static bool Insert(int64_t* table, int64_t size, int64_t value) {
    int64_t at = Random(0).Below(value, size);
    while (table[at] >= 0 && table[at] != value) at = at + 1 < size ? at + 1 : 0;
    const bool is_new = table[at] < 0;
    table[at] = value;
    return is_new;
  }

  int64_t* positions;
  int32_t* rows;
  int64_t* tables;  // Two for each slot, if the fanout is more than kMostCompared.
  Hop hop;
  const int64_t* offsets;
};

// Each draw descends a tree of sums, and without replacement zeroes the leaf that it reaches. Sums
// are recomputed and never subtracted from, so a tiny weight beside a huge one keeps its chance.
// A slot that stays empty gets -1, and a bad weight is reported as -2 less its edge id.
struct DrawWeighted {
  static constexpr const char* kName = "sample";

  static constexpr double kLeastTotal = 0x1p-900;

  // A team's threads all call it. `tree` has room for twice the node's candidates. With no
  // `offsets`, each node has `fanout` slots, and there are no `rows`.
  template <class Team>
  GRT_INLINE void operator()(const Team& team, int64_t i, double* tree) const {
    const Candidates from = hop.Of(i);
    const int64_t first = offsets ? offsets[i] : i * hop.fanout;
    const int64_t slots = offsets ? offsets[i + 1] - first : hop.fanout;
    int64_t* out = positions + first;
    for (int64_t k = team.rank(); k < slots; k += Team::kSize) {
      out[k] = -1;
      if (offsets) rows[first + k] = static_cast<int32_t>(i);
    }
    if (slots == 0) return;
    team.Sync();
    double* leaves = tree + from.count;
    int64_t eligible = 0;
    bool is_read = false;
    if constexpr (Team::kSize == 1) {
      is_read =
          from.num_skipped == 0 && in_order && prob.CopyIfPositive(from.first, from.count, leaves);
      if (is_read) eligible = from.count;
    }
    for (int64_t rank = team.rank(); !is_read && rank - team.rank() < from.count;
         rank += Team::kSize) {
      const int64_t edge = rank < from.count ? hop.csr.ids[from[rank]] : -1;
      const double weight = rank < from.count ? leaves[rank] = prob[edge] : 0;
      eligible += team.Vote(weight > 0).all;
      const Votes bad = team.Vote(!EdgeValues::IsWeight(weight));
      if (bad.all == 0) continue;
      if (bad.before == 0 && !EdgeValues::IsWeight(weight)) out[0] = -2 - edge;
      return;
    }
    if (eligible == 0 || (!hop.replace && eligible <= slots)) {
      for (int64_t rank = team.rank(); rank - team.rank() < from.count; rank += Team::kSize) {
        const bool taken = rank < from.count && leaves[rank] > 0;
        const Votes votes = team.Vote(taken);
        if (taken) out[votes.before] = from[rank];
        out += votes.all;
      }
      return;
    }
    Sum(team, tree, from.count);
    const Random random = hop.RandomOf(i);
    for (int64_t k = 0; k < slots; ++k) {
      if (team.Vote(team.rank() == 0 && tree[1] < kLeastTotal).all > 0) Sum(team, tree, from.count);
      if (team.rank() != 0) continue;
      int64_t at = Descend(tree, from.count, random.Fraction(k) * tree[1]);
      out[k] = from[at - from.count];
      if (hop.replace) continue;
      tree[at] = 0;
      for (at /= 2; at > 0; at /= 2) tree[at] = tree[2 * at] + tree[2 * at + 1];
    }
  }

  template <class Team>
  GRT_INLINE static void AddPairs(const Team& team, double* __restrict sums,
                                  const double* __restrict pairs, int64_t count) {
    for (int64_t i = team.rank(); i < count; i += Team::kSize)
      sums[i] = pairs[2 * i] + pairs[2 * i + 1];
  }

  // Scales the leaves, none of them to zero, until the total is finite and has all its precision.
  // It sums a level at a time, which gives the same bits with a team of any size.
  template <class Team>
  GRT_INLINE static void Sum(const Team& team, double* tree, int64_t leaves) {
    while (true) {
      team.Sync();
      for (int64_t end = leaves; end > 1; end = (end + 1) / 2) {
        AddPairs(team, tree + (end + 1) / 2, tree + (end + 1) / 2 * 2, end / 2);
        team.Sync();
      }
      const double total = tree[1];
      team.Sync();
      if (total >= kLeastTotal && total <= DBL_MAX) return;
      const double scale = total < kLeastTotal ? 0x1p512 : 0x1p-64;
      for (int64_t at = leaves + team.rank(); at < 2 * leaves; at += Team::kSize)
        tree[at] = tree[at] > 0 ? tree[at] * scale + DBL_MIN : 0;
    }
  }

  // Whatever the rounding, it never enters a subtree whose sum is zero.
  GRT_INLINE static int64_t Descend(const double* tree, int64_t leaves, double target) {
    int64_t at = 1;
    while (at < leaves) {
      const double left = tree[2 * at];
      const bool right = target >= left && tree[2 * at + 1] > 0;
      target -= right ? left : 0;
      at = 2 * at + (right ? 1 : 0);
    }
    return at;
  }

  int64_t* positions;
  int32_t* rows;
  Hop hop;
  const int64_t* offsets;
  EdgeValues prob;
  const NDArray* nodes;   // For the host.
  bool in_order = false;  // Whether an edge's id is known to be its position.
};

// For a GPU: NeighborSampler::DrawLayer. `hop` lacks its nodes. `new_ids(count)` makes a result.
struct DrawLayer {
  static constexpr const char* kName = "sample";
  array::Layer& out;
  const NDArray& nodes;
  int64_t num_nodes;
  const Hop& hop;
  const NDArray& prob;
  std::function<NDArray(int64_t)> new_ids;
  int64_t& report;  // As in a slot of DrawWeighted: the least, or -1.
};

}  // namespace kernel
}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_SAMPLING_NEIGHBOR_KERNELS_H_
