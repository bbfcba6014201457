// From the rows of a text to a graph.
#ifndef GRAPHRT_SRC_IO_TEXT_EDGE_BUILDER_H_
#define GRAPHRT_SRC_IO_TEXT_EDGE_BUILDER_H_

#include <cstdint>
#include <optional>

#include "array/sparse/csr.h"
#include "io/text/growing_array.h"
#include "io/text/name_table.h"
#include "io/text/piece.h"
#include "io/text/table.h"

namespace graphrt::io {

class EdgeBuilder {
 public:
  explicit EdgeBuilder(const Table& table);

  // Takes the rest of the text. Returns false if IdKind::kIntegers met a name.
  bool Read(TextWindow& window);

  int64_t size() const { return src_.size(); }

  // The ends of the edge in row i.
  std::pair<int64_t, int64_t> Ends(int64_t i) const;
  double Weight(int64_t i) const { return weights_.data<double>()[i]; }

  // Appends the reverse of each edge but the loops, with its weight times `sign`.
  void Mirror(double sign);

  TextGraph Finish() &&;

 private:
  void Append(std::span<Piece> pieces);
  void Grow(int64_t more);
  TextGraph OneSet(Coo coo);
  TextGraph TwoSets(Coo coo);

  const Table& table_;
  GrowingArray src_;  // int64 for IdKind::kIntegers, and otherwise int32.
  GrowingArray dst_;
  GrowingArray weights_{kFloat64};
  GrowingArray times_{kFloat64};
  GrowingArray edge_types_{kInt32};
  NameTable names_;
  NameTable relations_;
  std::array<int64_t, 2> greatest_ = {-1, -1};  // Of each end.
};

}  // namespace graphrt::io

#endif  // GRAPHRT_SRC_IO_TEXT_EDGE_BUILDER_H_
