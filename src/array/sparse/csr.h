// Sparse structure. Whoever makes one has checked its ids, so kernels trust them.
#ifndef GRAPHRT_SRC_ARRAY_SPARSE_CSR_H_
#define GRAPHRT_SRC_ARRAY_SPARSE_CSR_H_

#include <graphrt/runtime/ndarray.h>

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "array/dense/id_checks.h"
#include "array/sparse/kernel_cache.h"

namespace graphrt {

// On the CPU, a longer row is cut into chunks of this many edges, each reduced from nothing and
// combined in order. It fixes the bits of every sum, and keeps a chunk's scratch in cache.
inline constexpr int64_t kChunkEdges = 1024;

// Edges grouped by row, each row in the canonical order: by column, then by edge id.
struct Csr {
  int64_t num_rows() const { return offsets.size() - 1; }

  int64_t num_cols = 0;
  int64_t num_edges = 0;
  NDArray offsets;   // int64.
  NDArray indices;   // int32. Null for segments, whose edges have no columns.
  NDArray edge_ids;  // int32, or int64 if the count needs it. Null if the edges came in this order.

  std::shared_ptr<KernelCache> cache = std::make_shared<KernelCache>();
};

// Edge i runs from src[i] to dst[i], both int32.
struct Coo {
  NDArray src;
  NDArray dst;
};

// `cols` may be null.
Csr BuildCsr(const NDArray& rows, const NDArray& cols, int64_t num_rows, int64_t num_cols);

// Ids from CheckIds that must lie in [0, count), which is within int32.
struct IdsToCopy {
  std::string_view name;
  NDArray ids;
  int64_t count;
  std::string_view of;
};
struct CopiedIds {
  NDArray ids;       // int32.
  int64_t greatest;  // -1 if there are none.
};

// Throws an index error. It is the copies that are checked, all with one wait for their device.
std::vector<CopiedIds> CopyIds(const Checker& check, const std::vector<IdsToCopy>& all);

inline NDArray CopyIds(const Checker& check, std::string_view name, const NDArray& ids,
                       int64_t count, std::string_view of) {
  return CopyIds(check, {{name, ids, count, of}}).front().ids;
}

// How often each of [0, count) occurs in some int32 ids, as int64.
NDArray CountIds(const NDArray& ids, int64_t count);

// The length of each row, as int64.
NDArray RowLengths(const NDArray& offsets);

// The row of each of `total` edges.
NDArray RowOfEach(const NDArray& offsets, int64_t total, DType dtype);

namespace kernel {

struct NarrowIds {
  static constexpr const char* kName = "Graph";
  const NDArray& out;
  const NDArray& ids;       // Not empty.
  const NDArray& greatest;  // One int64, at -1. INT64_MAX if any id is negative or beyond int32.
};

struct CountIds {
  static constexpr const char* kName = "degrees";
  const NDArray& counts;  // Zeros.
  const NDArray& ids;
};

// Fills in `csr.offsets`, and allocates the other arrays as needed.
struct BuildCsr {
  static constexpr const char* kName = "Graph";
  Csr& csr;
  const NDArray& rows;  // Not empty.
  const NDArray& cols;
  bool wide_ids;
};

}  // namespace kernel
}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_SPARSE_CSR_H_
