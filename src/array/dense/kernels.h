// The kernels behind the dense and id operations. See launch.h.
#ifndef GRAPHRT_SRC_ARRAY_DENSE_KERNELS_H_
#define GRAPHRT_SRC_ARRAY_DENSE_KERNELS_H_

#include <graphrt/array/dense.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "array/core/launch.h"

namespace graphrt::kernel {

// These take any strides and alignment, and operands of the shape of `out`.

struct Fill {
  static constexpr const char* kName = "fill";
  const NDArray& out;
  std::span<const std::byte> element;
};

// Either the dtypes are equal or both are NumberTypes. The arrays do not overlap.
struct Copy {
  static constexpr const char* kName = "copy";
  const NDArray& out;
  const NDArray& in;
};

// `a` and `b` are both int32, int64, float32 or float64; so is `out`, unless it is a comparison's.
// An integer divisor is not zero.
struct Binary {
  static constexpr const char* kName = "binary";
  BinaryOp op;
  const NDArray& out;
  const NDArray& a;
  const NDArray& b;
};

// The rest take aligned arrays, contiguous unless it says otherwise.

// Reduces the middle axis of (outer, count, inner), which has any strides and is not empty.
struct Amax {
  static constexpr const char* kName = "amax";
  const NDArray& out;
  const NDArray& in;
};

// Sums the middle axis of a contiguous (outer, count, inner), in float32 or float64.
struct SumAxis {
  static constexpr const char* kName = "sum";
  const NDArray& out;
  const NDArray& in;
};

// Into int32 or int64.
struct Arange {
  static constexpr const char* kName = "arange";
  const NDArray& out;
  int64_t start;
  int64_t step;
};

// The least and greatest of some int32 or int64 ids, of which there is at least one.
struct IdRange {
  static constexpr const char* kName = "id_range";
  const NDArray& ids;
  int64_t& least;
  int64_t& greatest;
};

// Inclusive, of int64. `out` may be `in`.
struct Cumsum {
  static constexpr const char* kName = "cumsum";
  const NDArray& out;
  const NDArray& in;
};

// Stable, of int64 ids that all lie in [least, greatest]. `order` may be null.
struct Sort {
  static constexpr const char* kName = "sort";
  const NDArray& sorted;
  const NDArray& order;
  const NDArray& ids;
  int64_t least;
  int64_t greatest;
};

// Allocates `out`, since only the kernel can learn its size.
struct Nonzero {
  static constexpr const char* kName = "nonzero";
  NDArray& out;
  const NDArray& flags;
};

// out[i] = the row r with offsets[r] <= i < offsets[r + 1], as int32 or int64.
struct RowOfEach {
  static constexpr const char* kName = "row_of_each";
  const NDArray& out;
  const NDArray& offsets;
};

// out[i] = in[index[i]], or with `inverse`, out[index[i]] = in[i] for distinct indices. Any dtype;
// `in` has dense rows at any stride and alignment, and `index` is int32 or int64, and in range.
struct MoveRows {
  static constexpr const char* kName = "gather";
  const NDArray& out;
  const NDArray& in;
  const NDArray& index;
  bool inverse = false;
};

}  // namespace graphrt::kernel

#endif  // GRAPHRT_SRC_ARRAY_DENSE_KERNELS_H_
