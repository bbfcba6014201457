// The kernels behind sparse.h. See launch.h and each.h.
#ifndef GRAPHRT_SRC_ARRAY_SPARSE_KERNELS_H_
#define GRAPHRT_SRC_ARRAY_SPARSE_KERNELS_H_

#include <cstdint>

#include "array/core/each.h"
#include "array/core/id_view.h"
#include "array/sparse/sparse.h"

namespace graphrt {

struct CsrView {
  CsrView() : offsets(nullptr), cols(nullptr), ids(NDArray()) {}
  explicit CsrView(const Csr& csr)
      : offsets(Data<int64_t>(csr.offsets)), cols(Data<int32_t>(csr.indices)), ids(csr.edge_ids) {}

  // The first position in a row whose column is at least `col`, or the row's end.
  GRT_INLINE int64_t Seek(int64_t row, int64_t col) const {
    return FirstThat(offsets[row], offsets[row + 1], [&](int64_t at) { return cols[at] >= col; });
  }

  // The position of the lowest edge that joins the two, or -1.
  GRT_INLINE int64_t Find(int64_t row, int64_t col) const {
    const int64_t at = Seek(row, col);
    return at < offsets[row + 1] && cols[at] == col ? at : -1;
  }

  const int64_t* offsets;
  const int32_t* cols;
  Ids ids;
};

// For hash tables, whose sizes are powers of two. Every bit of the node moves the low bits.
GRT_INLINE uint64_t HashNode(int32_t node) {
  const uint64_t product = static_cast<uint64_t>(node) * 0x9e3779b97f4a7c15U;
  return product >> 32 | product << 32;
}

namespace kernel {

// Where each row, or given `cols` each pair's run of edges, starts; and its length.
struct MeasureRuns {
  static constexpr const char* kName = "slice";
  GRT_INLINE void operator()(int64_t i) const {
    const int64_t row = rows[i];
    const int64_t start = cols ? csr.Seek(row, cols[i]) : csr.offsets[row];
    starts[i] = start;
    lengths[i] = (cols ? csr.Seek(row, int64_t{cols[i]} + 1) : csr.offsets[row + 1]) - start;
  }

  int64_t* starts;
  int64_t* lengths;
  CsrView csr;
  const int32_t* rows;
  const int32_t* cols;
};

// Lays the runs end to end.
struct ReadRuns {
  static constexpr const char* kName = "slice";
  GRT_INLINE void operator()(int64_t i) const {
    const int64_t run = run_of[i];
    const int64_t at = starts[run] + i - offsets[run];
    cols[i] = csr.cols[at];
    edge_ids[i] = csr.ids[at];
  }

  int32_t* cols;
  int64_t* edge_ids;
  CsrView csr;
  Ids run_of;
  const int64_t* starts;
  const int64_t* offsets;
};

// Replaces each position by the id of the edge there.
struct ReadPositions {
  static constexpr const char* kName = "slice";
  GRT_INLINE void operator()(int64_t i) const {
    const int64_t at = positions[i];
    cols[i] = csr.cols[at];
    positions[i] = csr.ids[at];
  }
  void Prefetch(int64_t i) const {
    FetchEarly(csr.cols + positions[i]);
    csr.ids.Prefetch(positions[i]);
  }

  int32_t* cols;
  int64_t* positions;
  CsrView csr;
};

struct FindFirst {
  static constexpr const char* kName = "edge_ids";
  GRT_INLINE void operator()(int64_t i) const {
    const int64_t at = csr.Find(rows[i], cols[i]);
    edge_ids[i] = at < 0 ? -1 : csr.ids[at];
  }

  int64_t* edge_ids;
  CsrView csr;
  const int32_t* rows;
  const int32_t* cols;
};

// For positions from 1 on.
struct MarkRuns {
  static constexpr const char* kName = "coalesce";
  GRT_INLINE void operator()(int64_t i) const {
    starts[i + 1] = ((rows[i] ^ rows[i + 1]) | (cols[i] ^ cols[i + 1])) != 0;
  }

  bool* starts;
  const int32_t* rows;
  const int32_t* cols;
};

// The entry at which each run starts. `edge_ids` may be null.
struct ReadFirsts {
  static constexpr const char* kName = "coalesce";
  GRT_INLINE void operator()(int64_t i) const {
    const int64_t at = starts[i];
    rows[i] = row_of[at];
    cols[i] = csr.cols[at];
    if (edge_ids) edge_ids[i] = csr.ids[at];
  }

  int32_t* rows;
  int32_t* cols;
  int64_t* edge_ids;
  CsrView csr;
  const int32_t* row_of;
  const int64_t* starts;
};

// Most runs have one edge, which is far too few for the kernels that reduce rows of features.
template <class T>
struct SumRuns {
  static constexpr const char* kName = "sparse_sum";
  GRT_INLINE void operator()(int64_t i) const {
    double sum = weights[ids[starts[i]]];
    for (int64_t at = starts[i] + 1; at < starts[i + 1]; ++at) sum += weights[ids[at]];
    sums[i] = static_cast<T>(sum);
  }
  void Prefetch(int64_t i) const { FetchEarly(weights + ids[starts[i]]); }

  T* sums;
  const T* weights;
  Ids ids;
  const int64_t* starts;
};

struct ClearFlags {
  static constexpr const char* kName = "remove";
  GRT_INLINE void operator()(int64_t i) const {
#ifdef __CUDA_ARCH__
    flags[index[i]] = false;
#else
    __atomic_store_n(flags + index[i], false, __ATOMIC_RELAXED);
#endif
  }

  bool* flags;
  Ids index;
};

// Fills in `out.local`, and with `grow` allocates `out.nodes`. `known` may be empty only if `ids`
// is not. If a known node repeats an earlier one, it sets `repeats` and the rest is unspecified.
struct Renumber {
  static constexpr const char* kName = "relabel";
  array::Renumbered& out;
  bool& repeats;
  const NDArray& known;
  const NDArray& ids;
  int64_t num_nodes;
  bool grow;
};

// Fills in `out.local`, and allocates the rest. `ids` is not empty.
struct RenumberInTrees {
  static constexpr const char* kName = "relabel";
  array::Renumbered& out;
  const NDArray& known;
  const NDArray& ids;
  const array::Trees& trees;
};

// array::Slice in one step, for the CPU. The rows' runs are measured, and `offsets` sums them.
struct Slice {
  static constexpr const char* kName = "slice";
  array::Entries& out;
  bool& repeats;
  const Csr& csr;
  const NDArray& starts;
  const NDArray& offsets;
  const NDArray& cols;
};

// The product of two matrices, as entries in the canonical order, with `values` in place of edge
// ids. The weights are contiguous float32 or float64, by position, and null for ones.
struct Product {
  static constexpr const char* kName = "sparse_product";
  array::Entries& out;
  NDArray& values;
  const Csr& left;
  const NDArray& left_weights;
  const Csr& right;
  const NDArray& right_weights;
  DType dtype;
};

}  // namespace kernel
}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_SPARSE_KERNELS_H_
