// Edges to CSR, with sorted rows. One stable pass deals the edges into buckets of neighbouring
// rows, each small enough for the cache; a radix sort then finishes each bucket there. An edge
// travels as its id and a key: its row within the bucket, above its column.
#include "array/sparse/csr.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <numeric>

#include "array/core/cpu/blocks.h"
#include "array/core/cpu/buffer.h"
#include "array/core/dispatch.h"
#include "array/core/prefetch.h"
#include "array/dense/kernels.h"

namespace graphrt::cpu {
namespace {

constexpr int64_t kBucketEdges = 1 << 14;  // Two copies of a bucket fit in L2.
constexpr int kDigitBits = 11;             // A digit's counters fit in L1.
constexpr int64_t kMostBuckets = 1 << 11;  // Each is two streams of writes in the first pass.

int BitsFor(int64_t count) {
  return static_cast<int>(std::bit_width<uint64_t>(std::max<int64_t>(count, 1) - 1));
}

// Which of these never fall from one edge to the next.
struct Order {
  bool rows;
  bool cols;
  bool pairs;
};

Order OrderOf(const kernel::BuildCsr& args) {
  const int32_t* rows = Data<int32_t>(args.rows);
  const int32_t* cols = args.cols ? Data<int32_t>(args.cols) : rows;
  std::atomic<int> falls = 0;  // A bit for each of the three.
  ParallelRanges(args.rows.size() - 1, 1, [&](int64_t begin, int64_t end) {
    if (falls.load(std::memory_order_relaxed) == 7) return;
    int found = 0;
    for (int64_t i = begin; i < end; ++i) {
      const int col_falls = cols[i + 1] < cols[i] ? 1 : 0;
      found |= (rows[i + 1] < rows[i] ? 1 : 0) | col_falls << 1 |
               (rows[i + 1] - col_falls < rows[i] ? 4 : 0);
    }
    falls |= found;
  });
  return {(falls & 1) == 0, (falls & 2) == 0, (falls & 4) == 0};
}

void OffsetsOfSorted(const kernel::BuildCsr& args) {
  const int32_t* rows = Data<int32_t>(args.rows);
  const int32_t* rows_end = rows + args.rows.size();
  int64_t* offsets = Data<int64_t>(args.csr.offsets);
  ParallelRanges(args.csr.offsets.size(), args.rows.size() / args.csr.offsets.size() + 1,
                 [&](int64_t begin, int64_t end) {
                   const int32_t* at = std::lower_bound(rows, rows_end, begin);
                   for (int64_t row = begin; row < end; ++row) {
                     while (at < rows_end && *at < row) ++at;
                     offsets[row] = at - rows;
                   }
                 });
}

// For edges that are grouped already in short rows, as a sampler's are: each edge goes to its rank
// in its row, which takes no branch. False if some row is too long for that to pay.
bool SortShortRows(const kernel::BuildCsr& args) {
  constexpr int64_t kLongest = 32;
  Csr& csr = args.csr;
  const int64_t* offsets = Data<int64_t>(csr.offsets);
  for (int64_t row = 0; row < csr.num_rows(); ++row) {
    if (offsets[row + 1] - offsets[row] > kLongest) return false;
  }
  csr.indices = NDArray::Empty({csr.num_edges}, kInt32);
  csr.edge_ids = NDArray::Empty({csr.num_edges}, kInt32);
  ParallelRanges(csr.num_rows(), 4 * csr.num_edges / csr.num_rows(),
                 [&](int64_t begin, int64_t end) {
                   const int32_t* cols = Data<int32_t>(args.cols);
                   int32_t* __restrict indices = Data<int32_t>(csr.indices);
                   int32_t* __restrict ids = Data<int32_t>(csr.edge_ids);
                   for (int64_t row = begin; row < end; ++row) {
                     const auto first = static_cast<int32_t>(offsets[row]);
                     const auto last = static_cast<int32_t>(offsets[row + 1]);
                     for (int32_t i = first; i < last; ++i) {
                       int32_t at = first;
                       for (int32_t j = first; j < last; ++j)
                         at += cols[j] - (j < i ? 1 : 0) < cols[i] ? 1 : 0;
                       indices[at] = cols[i];
                       ids[at] = i;
                     }
                   }
                 });
  return true;
}

template <class Key, class Id>
class BucketSorter {
 public:
  // The bucket's `count` edges start at position `first`. `columns` is null if there are none.
  struct Bucket {
    const Key* keys;
    Id* ids;
    int32_t* columns;
    int64_t first;
    int64_t count;
    int64_t* offsets;
    int64_t rows;
  };

  BucketSorter(int column_bits, bool columns_rise)
      : column_bits_(column_bits),
        passes_(columns_rise ? 0 : (column_bits + kDigitBits - 1) / kDigitBits),
        digit_bits_(passes_ > 0 ? (column_bits + passes_ - 1) / passes_ : 0) {}

  void Sort(const Bucket& bucket) {
    const int64_t count = bucket.count;
    if (count > capacity_) edges_ = Buffer<Edge>(2, capacity_ = count + count / 2);
    Edge* from = edges_.data();
    Edge* to = from + capacity_;
    const int column_bits = column_bits_;
    const int digit_bits = digit_bits_;
    const Key digit_mask = (Key{1} << digit_bits) - 1;
    const Key column_mask = (Key{1} << column_bits) - 1;

    // The offsets serve as the rows' cursors.
    int64_t* __restrict cursors = bucket.offsets;
    std::fill_n(cursors, bucket.rows, 0);
    for (int64_t i = 0; i < count; ++i) {
      from[i] = {bucket.keys[i], bucket.ids[i]};
      ++cursors[bucket.keys[i] >> column_bits];
    }
    for (int pass = 0; pass < passes_ && count > 1; ++pass) {
      const auto digit = [=](const Edge& edge) {
        return (edge.key & column_mask) >> (pass * digit_bits) & digit_mask;
      };
      std::array<Id, 1 << kDigitBits> next;
      std::fill_n(next.begin(), digit_mask + 1, 0);
      for (int64_t i = 0; i < count; ++i) ++next[digit(from[i])];
      std::exclusive_scan(next.begin(), next.begin() + digit_mask + 1, next.begin(), Id{0});
      for (int64_t i = 0; i < count; ++i) to[next[digit(from[i])]++] = from[i];
      std::swap(from, to);
    }
    std::inclusive_scan(cursors, cursors + bucket.rows, cursors);
    Id* __restrict ids = bucket.ids;
    int32_t* __restrict columns = bucket.columns;
    for (int64_t i = count; i-- > 0;) {
      const Edge edge = from[i];
      const int64_t at = --cursors[edge.key >> column_bits];
      ids[at] = edge.id;
      if (columns) columns[at] = static_cast<int32_t>(edge.key & column_mask);
    }
    for (int64_t row = 0; row < bucket.rows; ++row) cursors[row] += bucket.first;
  }

 private:
  struct Edge {
    Key key;
    Id id;
  };

  int column_bits_;
  int passes_;
  int digit_bits_;
  int64_t capacity_ = 0;
  Buffer<Edge> edges_;
};

template <class Key, class Id>
void SortEdges(const kernel::BuildCsr& args, int row_bits, int column_bits, bool columns_rise) {
  Csr& csr = args.csr;
  const int64_t edges = csr.num_edges;
  csr.edge_ids = NDArray::Empty({edges}, DTypeOf<Id>());
  if (args.cols) csr.indices = NDArray::Empty({edges}, kInt32);
  int32_t* columns = Data<int32_t>(csr.indices);
  Id* ids = Data<Id>(csr.edge_ids);
  // 32-bit keys wait in the array that their columns end in.
  const bool in_place = columns && sizeof(Key) == sizeof(int32_t);
  const Buffer<Key> spare(in_place ? 0 : edges);
  Key* keys = in_place ? reinterpret_cast<Key*>(columns) : spare.data();

  const int32_t* rows = Data<int32_t>(args.rows);
  const int32_t* cols = Data<int32_t>(args.cols);
  const int64_t buckets = ((csr.num_rows() - 1) >> row_bits) + 1;
  const Key row_mask = (Key{1} << row_bits) - 1;
  const std::vector<int64_t> starts = Partition(
      edges, buckets, [=](int64_t i) { return rows[i] >> row_bits; },
      [=](int64_t i, int64_t position) {
        keys[position] = (static_cast<Key>(rows[i]) & row_mask) << column_bits |
                         static_cast<Key>(cols ? cols[i] : 0);
        ids[position] = static_cast<Id>(i);
        // There are too many streams of writes for the processor to see coming.
        const int64_t later = std::min(position + 24, edges - 1);
        FetchEarly(keys + later);
        FetchEarly(ids + later);
      });

  int64_t* offsets = Data<int64_t>(csr.offsets);
  const int workers = WorkersFor(4 * edges + csr.num_rows());
  std::vector<BucketSorter<Key, Id>> sorters;
  sorters.reserve(workers);
  for (int i = 0; i < workers; ++i) sorters.emplace_back(column_bits, columns_rise);
  ParallelFor(buckets, workers, [&](int64_t bucket, int worker) {
    const int64_t first = starts[bucket];
    const int64_t first_row = bucket << row_bits;
    sorters[worker].Sort({keys + first, ids + first, columns ? columns + first : nullptr, first,
                          starts[bucket + 1] - first, offsets + first_row,
                          std::min(int64_t{1} << row_bits, csr.num_rows() - first_row)});
  });
  offsets[csr.num_rows()] = edges;
}

}  // namespace

template <>
void Run(const kernel::BuildCsr& args) {
  const Order order = OrderOf(args);
  if (order.rows) {
    OffsetsOfSorted(args);
    if (order.pairs || (!args.wide_ids && SortShortRows(args))) return;
  }
  const int64_t buckets = std::clamp<int64_t>(args.csr.num_edges / kBucketEdges, 1, kMostBuckets);
  const int row_bits = std::max(BitsFor(args.csr.num_rows()) - BitsFor(buckets), 0);
  const int column_bits = args.cols ? BitsFor(args.csr.num_cols) : 0;
  auto sort =
      row_bits + column_bits > 32 ? SortEdges<uint64_t, int32_t> : SortEdges<uint32_t, int32_t>;
  if (args.wide_ids) sort = SortEdges<uint64_t, int64_t>;
  sort(args, row_bits, column_bits, order.cols);
}

template <>
void Run(const kernel::NarrowIds& args) {
  constexpr int64_t kBlock = 512;  // The copy is still in L1 when its greatest is found.
  IndexTypes::Dispatch(args.ids.dtype(), [&]<class T>(Tag<T>) {
    const T* ids = Data<T>(args.ids);
    int32_t* out = Data<int32_t>(args.out);
    const Blocks blocks(args.ids.size());
    std::vector<int64_t> greatest(blocks.count());
    std::atomic<bool> fits = true;
    blocks.ForEach([&](int64_t block, int64_t begin, int64_t end) {
      T any_bits = 0;
      int32_t top = 0;
      for (; begin < end; begin += kBlock) {
        const int64_t stop = std::min(end, begin + kBlock);
        for (int64_t i = begin; i < stop; ++i) {
          const T id = ids[i];
          any_bits |= id;
          out[i] = static_cast<int32_t>(id);
        }
        for (int64_t i = begin; i < stop; ++i) top = std::max(top, out[i]);
      }
      greatest[block] = top;
      if (any_bits >> 31 != 0) fits = false;
    });
    *Data<int64_t>(args.greatest) = fits ? std::ranges::max(greatest) : INT64_MAX;
  });
}

template <>
void Run(const kernel::CountIds& args) {
  int64_t* counts = Data<int64_t>(args.counts);
  const int32_t* ids = Data<int32_t>(args.ids);
  constexpr int64_t kStep = 1 << 22;  // Between checks for Ctrl-C.
  const int64_t size = args.ids.size();
  ParallelFor((size + kStep - 1) / kStep, 1, [&](int64_t task, int) {
    for (int64_t i = task * kStep, end = std::min(size, i + kStep); i < end; ++i) ++counts[ids[i]];
  });
}

}  // namespace graphrt::cpu
