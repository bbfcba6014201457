// The graph files of METIS's manual: a line of counts, and then a line for each node, which lists
// its neighbours from 1. A blank line is a node with no edges.
#include <graphrt/array/dense.h>

#include "array/core/random.h"
#include "graph/graph_object.h"
#include "io/text/growing_array.h"
#include "io/text/lines.h"
#include "io/text/numbers.h"

namespace graphrt::io {
namespace {

template <class T>
void Push(GrowingArray& array, T value) {
  array.Grow(1);
  array.data<T>()[array.size() - 1] = value;
}

class MetisReader {
 public:
  explicit MetisReader(const TextSource& source) : window_(source), lines_(window_) {}

  TextGraph Run() && {
    ReadCounts();
    int64_t node = 0;
    while (const Record* line = lines_.Next(dialect_)) {
      if (line->flaw != Record::kNone) Fail("a quote has no place here: ", Shown(line->raw));
      if (!line->comment.empty() || (node == nodes_ && line->fields.empty())) continue;
      if (node == nodes_)
        Fail("METIS's first line promises ", nodes_,
             " nodes, but here is another; a blank line is a node too");
      ReadNode(static_cast<int32_t>(node++), *line);
    }
    // Editors drop blank lines at the end, but a node with weights has none.
    if (node < nodes_ && (has_sizes_ || num_weights_ > 0))
      window_.Fail(first_line_, "METIS's first line promises ", nodes_, " nodes, but there are ",
                   node);
    if (src_.size() != 2 * edges_) {
      window_.Fail(first_line_, "METIS's first line promises ", edges_,
                   " edges, each listed at both ends, but there are ", src_.size(), " ends");
    }
    if (asymmetry_ != 0)
      window_.Fail(first_line_,
                   "METIS lists each edge at both ends, with one weight, and this file does not");
    TextGraph result{
        GraphObject::Make({{std::move(src_).Finish(), std::move(dst_).Finish()}, nodes_, nodes_})};
    if (has_edge_weights_) result.weights = std::move(weights_).Finish();
    if (num_weights_ > 0)
      result.node_weights = Reshape(std::move(node_weights_).Finish(), {nodes_, num_weights_});
    if (has_sizes_) result.node_sizes = std::move(sizes_).Finish();
    return result;
  }

 private:
  template <class... Parts>
  [[noreturn]] void Fail(const Parts&... parts) const {
    window_.Fail(lines_.line(), parts...);
  }

  int64_t Number(std::string_view text, std::string_view what, int64_t least, int64_t most) const {
    const Whole number = ParseWhole(text, '.');
    if (number.kind == Whole::kExact && number.value >= least && number.value <= most)
      return number.value;
    Fail("in a METIS file, ", what, " must be an integer from ", least, " to ", most, ", got ",
         Shown(text));
  }

  void ReadCounts() {
    const Record& counts = lines_.NextFilled(dialect_, "METIS's line of counts");
    first_line_ = lines_.line();
    if (counts.size() > 4) Fail("METIS's first line has at most 4 numbers: ", Shown(counts.raw));
    nodes_ = Number(counts[0], "the number of nodes", 0, kMaxNodes);
    edges_ = Number(counts[1], "the number of edges", 0, INT64_MAX / 2);
    const int64_t format = counts.size() > 2 ? Number(counts[2], "the format", 0, 111) : 0;
    if (format % 10 > 1 || format / 10 % 10 > 1)
      Fail("METIS's format has only the digits 0 and 1, got ", format);
    has_edge_weights_ = format % 10 == 1;
    has_sizes_ = format / 100 == 1;
    if (format / 10 % 10 == 1)
      num_weights_ = counts.size() > 3
                         ? Number(counts[3], "the number of a node's weights", 1, kWindowBytes)
                         : 1;
  }

  void ReadNode(int32_t node, const Record& line) {
    size_t at = 0;
    if (has_sizes_) Push(sizes_, Number(line[at++], "a node's size", 0, INT64_MAX));
    for (int64_t i = 0; i < num_weights_; ++i)
      Push(node_weights_, Number(line[at++], "a node's weight", 0, INT64_MAX));
    while (at < line.size()) {
      const auto other = static_cast<int32_t>(Number(line[at++], "a neighbour", 1, nodes_) - 1);
      const std::optional<double> weight = has_edge_weights_ ? ParseReal(line[at++], '.') : 0;
      if (!weight) Fail("the weight ", Shown(line[at - 1]), " is not a number that float64 holds");
      Push(src_, node);
      Push(dst_, other);
      if (has_edge_weights_) Push(weights_, *weight);
      const Random hash(BitCast<uint64_t>(*weight));
      asymmetry_ += hash.For(node).Bits(other) - hash.For(other).Bits(node);
    }
  }

  TextWindow window_;
  Lines lines_;
  const Dialect dialect_{.comments = "%"};
  int64_t first_line_ = 0;
  int64_t nodes_ = 0;
  int64_t edges_ = 0;
  int64_t num_weights_ = 0;
  bool has_sizes_ = false;
  bool has_edge_weights_ = false;
  uint64_t asymmetry_ = 0;  // The hashes of the edges, less those of their reverses.
  GrowingArray src_{kInt32};
  GrowingArray dst_{kInt32};
  GrowingArray weights_{kFloat64};
  GrowingArray node_weights_{kInt64};
  GrowingArray sizes_{kInt64};
};

}  // namespace

TextGraph ReadMetis(const TextSource& source) { return MetisReader(source).Run(); }

}  // namespace graphrt::io
