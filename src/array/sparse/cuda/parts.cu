#include "array/core/cuda/each.cuh"
#include "array/sparse/parts.h"

namespace graphrt::cuda {
namespace {

GRT_CUDA_ITEMS(kernel::MeasureParts, kernel::PlaceRows, kernel::PlaceEdges);

}  // namespace
}  // namespace graphrt::cuda
