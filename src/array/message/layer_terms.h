// What a layer does to a row of sums, for any device and any number of lanes.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_LAYER_TERMS_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_LAYER_TERMS_H_

#include "array/core/half.h"

namespace graphrt {

// Row v of `out` becomes scale[v] * out[v] + self_weight[v] * x[v] + bias, and with `relu` no less
// than 0. The arrays have one dtype, and the last three may be null. Strides are in elements.
struct LayerTerms {
  DType dtype;
  int64_t width;
  bool relu;
  void* out;
  const void* x;
  int64_t x_stride;
  const void* scale;
  const void* bias;
  const void* self_weight;
  int64_t self_stride;
};

template <class T>
class LayerRow {
 public:
  GRT_INLINE LayerRow(const LayerTerms& terms, int64_t row)
      : out(static_cast<T*>(terms.out) + row * terms.width),
        own_(terms.self_weight ? static_cast<const T*>(terms.x) + row * terms.x_stride : nullptr),
        bias_(static_cast<const T*>(terms.bias)),
        scale_(terms.scale ? Widen(static_cast<const T*>(terms.scale)[row]) : 1),
        self_weight_(own_ ? Widen(static_cast<const T*>(terms.self_weight)[row * terms.self_stride])
                          : 0),
        relu_(terms.relu) {}

  // `load` widens the element, or the vector of them, that a pointer points to.
  template <class Load>
  GRT_INLINE auto At(int64_t column, const Load& load) const {
    auto value = load(out + column) * scale_;
    if (own_) value += load(own_ + column) * self_weight_;
    if (bias_) value += load(bias_ + column);
    if (relu_) value = value < 0 ? decltype(value){} : value;
    return value;
  }

  T* const out;

 private:
  const T* own_;
  const T* bias_;
  Acc<T> scale_;
  Acc<T> self_weight_;
  bool relu_;
};

}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_LAYER_TERMS_H_
