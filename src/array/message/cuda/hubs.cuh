// Cuts a Csr's rows into items of work, none of them long.
//
// An item is a whole row, or one of the even chunks of a hub. Each chunk leaves a partial result in
// a slot, and a second kernel combines a hub's slots in order.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CUDA_HUBS_CUH_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CUDA_HUBS_CUH_

#include "array/core/cuda/grid.cuh"
#include "array/sparse/csr.h"

namespace graphrt::cuda {

struct Item {
  __device__ bool exists() const { return row >= 0; }
  __device__ bool in_hub() const { return slot >= 0; }

  int64_t row = -1;
  int64_t begin = 0;  // A position in the Csr.
  int count = 0;
  int slot = -1;
};

struct Hub {
  int64_t row = -1;
  int first_slot = 0;
  int slots = 0;
};

// What kernels see of a RowPlan.
struct RowItems {
  __host__ __device__ int64_t items() const { return most_chunks + num_rows; }

  // The chunks come first, so that the longest items start first. Any number may be asked for.
  __device__ Item operator[](int64_t item) const {
    if (item < most_chunks) return item < static_cast<uint32_t>(*counts) ? chunks[item] : Item{};
    const int64_t row = item - most_chunks;
    if (row >= num_rows) return {};
    const int64_t length = Length(row);
    return length > kChunk ? Item{} : Item{row, offsets[row], static_cast<int>(length)};
  }

  // Its row is -1 past the last one.
  __device__ Hub HubAt(int64_t index) const {
    return index < static_cast<int64_t>(*counts >> 32) ? hubs[index] : Hub{};
  }

  __device__ int64_t Length(int64_t row) const { return offsets[row + 1] - offsets[row]; }

  const int64_t* offsets;
  const int32_t* columns;
  Ids edge_ids;
  int64_t num_rows;
  Item* chunks = nullptr;
  Hub* hubs = nullptr;
  Unsigned* counts = nullptr;  // Hubs in the high half, and chunks in the low.

  // The host does not wait for the counts. Until they reach it, it goes by upper bounds.
  int64_t most_chunks = 0;
  int64_t most_hubs = 0;
};

// The hubs are found on a Csr's first use, and kept with it.
class RowPlan {
 public:
  explicit RowPlan(const Csr& csr);
  const RowItems& rows() const { return rows_; }

 private:
  NDArray storage_;
  RowItems rows_;
};

}  // namespace graphrt::cuda

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CUDA_HUBS_CUH_
