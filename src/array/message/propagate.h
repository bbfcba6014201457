// A weighted sum, and what a layer does to each of its rows afterwards.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_PROPAGATE_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_PROPAGATE_H_

#include "array/message/layer_terms.h"
#include "array/message/spmm.h"

namespace graphrt::kernel {

// For the CPU, which finishes each row while it is in cache.
struct Propagate {
  static constexpr const char* kName = "propagate";
  const Spmm& sum;
  const LayerTerms& terms;
};

// For a GPU: an item for each element of the result.
template <class T>
struct AddLayerTerms {
  static constexpr const char* kName = "propagate";
  GRT_INLINE void operator()(int64_t i) const {
    const LayerRow<T> row(terms, i / terms.width);
    const int64_t column = i % terms.width;
    row.out[column] = Round<T>(row.At(column, [](const T* at) { return Widen(*at); }));
  }
  LayerTerms terms;
};

}  // namespace graphrt::kernel

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_PROPAGATE_H_
