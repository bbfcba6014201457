#include "array/core/cuda/each.cuh"
#include "array/message/propagate.h"

namespace graphrt::cuda {
namespace {

GRT_CUDA_ITEMS(kernel::AddLayerTerms<float>, kernel::AddLayerTerms<double>,
               kernel::AddLayerTerms<Float16>, kernel::AddLayerTerms<BFloat16>);

}  // namespace
}  // namespace graphrt::cuda
