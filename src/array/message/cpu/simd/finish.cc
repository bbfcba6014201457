#include "array/message/cpu/simd/finish.h"

#include "array/core/cpu/simd/vec.h"

namespace graphrt::cpu::simd {
namespace {

// The rows change in place, so a last vector cannot overlap the one before.
template <class T>
void FinishRows(const LayerTerms& terms, const int64_t* nodes, int64_t begin, int64_t end) {
  constexpr int kL = kLanes<Acc<T>>;
  const int64_t width = terms.width;
  for (int64_t i = begin; i < end; ++i) {
    const LayerRow<T> row(terms, nodes ? nodes[i] : i);
    int64_t j = 0;
    for (; j + kL <= width; j += kL)
      Store(row.out + j, row.At(j, [](const T* at) { return Load<kL>(at); }));
    for (; j < width; ++j) Store(row.out + j, row.At(j, [](const T* at) { return Load<1>(at); }));
  }
}

}  // namespace

template <>
void FinishLayer<kIsa>(const LayerTerms& terms, const int64_t* nodes, int64_t begin, int64_t end) {
  FloatTypes::ForMatch(terms.dtype,
                       [&]<class T>(Tag<T>) { FinishRows<T>(terms, nodes, begin, end); });
}

}  // namespace graphrt::cpu::simd
