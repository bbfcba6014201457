// Which way the CPU carries out a gathering kernel. Every such choice is made by ChooseStrategy,
// from sizes alone, and the kernels only do as it says.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CPU_ORDER_STRATEGY_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CPU_ORDER_STRATEGY_H_

#include <cstdint>
#include <optional>

namespace graphrt::cpu {

// In order of preference. The first three change the order of the rows' visits, and not the bits.
enum class Strategy : uint8_t {
  kSlicedTiles,  // Tile by tile, for a packed slice of the features at a time. See tiles.h.
  kRowTiles,     // Tile by tile, with whole rows.
  kPasses,       // A pass over the rows for each range of columns. See passes.h.
  kCopy,         // Row by row, reducing what is gathered in registers.
  kWeighted,     // The same, with a weight for each edge or head.
  kExtremes,     // The same under max or min, with a weight for each edge or with the arg.
  kGeneral,      // Row by row, through a buffer of messages.
};

// What is computed for each edge.
enum class MessageKind : uint8_t {
  kSource,     // The source's row, with no arg.
  kEdge,       // The edge's own row, with no arg, at a position that fits 32 bits.
  kScaled,     // The source's row times one weight, under sum or mean.
  kPerHead,    // The same with a weight for each of several heads, under sum.
  kExtreme,    // The source's row under max or min, times one weight or with the arg.
  kAttention,  // The same with weights that are made on the way.
  kDot,        // A dot product of the two ends' rows, which is stored.
  kOther,
};

struct GraphShape {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t edges = 0;
  int64_t spread = 0;      // How many columns the middle half of a typical row spans.
  bool reused = false;     // Whether an earlier call could have used tiles, or reuse was announced.
  bool clustered = false;  // Whether its rows have been put in clusters. See clusters.h.
};

struct Problem {
  MessageKind message = MessageKind::kOther;
  GraphShape graph = {};
  int64_t gathered_bytes = 0;     // Of a row that an edge gathers.
  int64_t streamed_bytes = 0;     // What each visit to a destination reads and writes.
  bool has_heads_kernel = false;  // Whether kRowTiles can sum heads of this shape.
  double gathered_lines = 0;      // How many cache lines such a row touches, as it lies.
  bool may_copy = true;           // Whether there is room for a copy of all such rows.
};

// What tests insist on. A strategy that cannot carry out the problem is never chosen.
struct Overrides {
  std::optional<Strategy> strategy = {};
  std::optional<bool> tiles = {};            // Whether tiles pay.
  std::optional<int64_t> pass_columns = {};  // 0 for no passes.
  std::optional<bool> clusters = {};         // Whether clusters pay.
  std::optional<bool> packing = {};          // Whether a copy of the gathered rows pays.
};

struct Choice {
  Strategy strategy = Strategy::kGeneral;
  int64_t pass_columns = 0;      // Under kPasses.
  bool tiles_if_reused = false;  // Building tiles costs about one call, so a first call does not.

  // These three are for the strategies that go row by row.
  bool wants_clusters = false;  // Whether they would pay, if the graph has any.
  bool clustered = false;       // Whether to visit the rows cluster by cluster.
  bool aligns = false;          // Whether to gather from a copy whose rows start at cache lines.
};

// A pure function. `cache_bytes` is the size of the last cache.
Choice ChooseStrategy(const Problem& problem, int64_t cache_bytes, const Overrides& overrides = {});

// The best of those that go span by span.
Strategy RowByRow(const Problem& problem);

}  // namespace graphrt::cpu

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CPU_ORDER_STRATEGY_H_
