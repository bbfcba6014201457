// An algorithm's checked weights, read where they lie.
#ifndef GRAPHRT_SRC_GRAPH_ALGORITHMS_EDGE_WEIGHTS_H_
#define GRAPHRT_SRC_GRAPH_ALGORITHMS_EDGE_WEIGHTS_H_

#include "array/sparse/edge_values.h"
#include "graph/algorithms/support.h"

namespace graphrt::algorithms {

class EdgeWeights {
 public:
  struct Range {
    double least;
    double greatest;
    std::string_view words;
  };
  static constexpr Range kFinite = {0, DBL_MAX, "finite and not negative"};
  static constexpr Range kNotNegative = {0, kInfinity, "neither negative nor NaN"};
  static constexpr Range kPositive = {DBL_TRUE_MIN, kInfinity, "positive"};

  // Throws a value error that names the first weight out of range. With null, every edge weighs 1.
  EdgeWeights(const Checker& check, const Graph& graph, const NDArray& weights, const Range& range);

  bool given() const { return static_cast<bool>(array_); }
  double least() const { return least_; }
  double greatest() const { return greatest_; }
  double operator[](int64_t edge) const { return given() ? values_[edge] : 1; }

  // Calls use(reader) with what reads given weights fastest: a pointer, if there can be one.
  template <class Use>
  void WithReader(const Use& use) const {
    const auto use_as = [&]<class T>(Tag<T>) { use(Data<const T>(array_)); };
    if (!array_.is_contiguous() || !TypeSet<float, double>::ForMatch(array_.dtype(), use_as))
      use(values_);
  }

 private:
  NDArray array_;
  EdgeValues values_;
  double least_ = 1;
  double greatest_ = 1;
};

}  // namespace graphrt::algorithms

#endif  // GRAPHRT_SRC_GRAPH_ALGORITHMS_EDGE_WEIGHTS_H_
