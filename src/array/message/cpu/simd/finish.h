// Adds a layer's terms to some rows of sums.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CPU_SIMD_FINISH_H_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CPU_SIMD_FINISH_H_

#include "array/message/layer_terms.h"
#include "runtime/isa.h"

namespace graphrt::cpu::simd {

// Rows [begin, end), or if there are `nodes`, the rows that those entries name.
template <Isa>
void FinishLayer(const LayerTerms& terms, const int64_t* nodes, int64_t begin, int64_t end);

}  // namespace graphrt::cpu::simd

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CPU_SIMD_FINISH_H_
