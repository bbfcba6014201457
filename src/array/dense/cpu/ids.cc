#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "array/core/checks.h"
#include "array/core/cpu/blocks.h"
#include "array/core/cpu/buffer.h"
#include "array/core/dispatch.h"
#include "array/dense/kernels.h"

namespace graphrt::cpu {
namespace {

// kBytes is the row's size, or 0 if only `bytes` knows it.
template <int64_t kBytes, class Index>
void MoveRange(const kernel::MoveRows& args, int64_t bytes, int64_t begin, int64_t end) {
  constexpr int64_t kAhead = 8;
  if (kBytes != 0) bytes = kBytes;
  char* out = Data<char>(args.out);
  const char* in = Data<char>(args.in);
  const Index* index = Data<Index>(args.index);
  const int64_t stride = args.in.strides()[0] * args.in.dtype().size();
  const uint64_t last_row = args.in.shape(0) - 1;
  if (args.inverse) {
    for (int64_t i = begin; i < end; ++i)
      std::memcpy(out + index[i] * bytes, in + i * stride, bytes);
    return;
  }
  for (int64_t i = begin; i < end; ++i) {
    if (kBytes == 0 && i + kAhead < end) {
      const char* later = in + index[i + kAhead] * stride;
      for (int64_t at = 0; at < std::min<int64_t>(bytes, 512); at += 64)
        __builtin_prefetch(later + at);
    }
    // The caller's index was checked, but another thread may have written to it since.
    const auto row = static_cast<int64_t>(std::min(static_cast<uint64_t>(index[i]), last_row));
    std::memcpy(out + i * bytes, in + row * stride, bytes);
  }
}

}  // namespace

template <>
void Run(const kernel::Arange& args) {
  IndexTypes::Dispatch(args.out.dtype(), [&]<class T>(Tag<T>) {
    ParallelRanges(args.out.size(), 1, [&](int64_t begin, int64_t end) {
      T* out = Data<T>(args.out);
      const uint64_t start = args.start;
      const uint64_t step = args.step;
      for (int64_t i = begin; i < end; ++i) out[i] = static_cast<T>(start + i * step);
    });
  });
}

template <>
void Run(const kernel::IdRange& args) {
  IndexTypes::Dispatch(args.ids.dtype(), [&]<class T>(Tag<T>) {
    const T* ids = Data<T>(args.ids);
    const Blocks blocks(args.ids.size());
    std::vector<int64_t> bounds(2 * blocks.count());
    blocks.ForEach([&](int64_t block, int64_t begin, int64_t end) {
      T least = ids[0];
      T greatest = ids[0];
      for (int64_t i = begin; i < end; ++i) {
        least = std::min(least, ids[i]);
        greatest = std::max(greatest, ids[i]);
      }
      bounds[2 * block] = least;
      bounds[2 * block + 1] = greatest;
    });
    args.least = std::ranges::min(bounds);
    args.greatest = std::ranges::max(bounds);
  });
}

template <>
void Run(const kernel::Cumsum& args) {
  const uint64_t* in = Data<uint64_t>(args.in);  // Unsigned, so that sums wrap.
  uint64_t* out = Data<uint64_t>(args.out);
  const Blocks blocks(args.in.size());
  std::vector<uint64_t> before(blocks.count());
  if (blocks.count() > 1) {
    blocks.ForEach([&](int64_t block, int64_t begin, int64_t end) {
      before[block] = std::accumulate(in + begin, in + end, uint64_t{0});
    });
    std::exclusive_scan(before.begin(), before.end(), before.begin(), uint64_t{0});
  }
  blocks.ForEach([&](int64_t block, int64_t begin, int64_t end) {
    std::inclusive_scan(in + begin, in + end, out + begin, std::plus(), before[block]);
  });
}

// A radix sort, from the lowest digit up, over only the bits in which the ids differ.
template <>
void Run(const kernel::Sort& args) {
  const int64_t size = args.ids.size();
  const auto least = static_cast<uint64_t>(args.least);
  const int bits = std::max(1, static_cast<int>(std::bit_width(args.greatest - least)));
  const int widest = std::clamp(static_cast<int>(std::bit_width<uint64_t>(size)), 4, 11);
  const int passes = (bits + widest - 1) / widest;
  const int digit = (bits + passes - 1) / passes;
  const Buffer<uint64_t> spare_ids(passes > 1 ? size : 0);
  const Buffer<int64_t> spare_order(passes > 1 && args.order ? size : 0);

  const uint64_t* ids = Data<uint64_t>(args.ids);
  const int64_t* order = nullptr;
  for (int pass = 0; pass < passes; ++pass) {
    const bool to_result = (passes - pass) % 2 == 1;
    uint64_t* next_ids = to_result ? Data<uint64_t>(args.sorted) : spare_ids.data();
    int64_t* next_order = to_result ? Data<int64_t>(args.order) : spare_order.data();
    const uint64_t mask = (uint64_t{1} << digit) - 1;
    Partition(
        size, int64_t{1} << digit,
        [=](int64_t i) { return (ids[i] - least) >> (pass * digit) & mask; },
        [=](int64_t i, int64_t position) {
          next_ids[position] = ids[i];
          if (next_order) next_order[position] = order ? order[i] : i;
        });
    ids = next_ids;
    order = next_order;
  }
}

template <>
void Run(const kernel::Nonzero& args) {
  const char* flags = Data<char>(args.flags);
  const Blocks blocks(args.flags.size());
  std::vector<int64_t> starts(blocks.count() + 1);
  blocks.ForEach([&](int64_t block, int64_t begin, int64_t end) {
    starts[block + 1] = end - begin - std::count(flags + begin, flags + end, 0);
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  args.out = NDArray::Empty({starts.back()}, kInt64);
  blocks.ForEach([&](int64_t block, int64_t begin, int64_t end) {
    int64_t* out = Data<int64_t>(args.out);
    const int64_t stop = starts[block + 1];
    // Every position is written and only the wanted ones kept, which spares a hard branch.
    for (int64_t i = begin, next = starts[block]; next < stop && i < end; ++i) {
      out[next] = i;
      next += flags[i] != 0 ? 1 : 0;
    }
  });
}

template <>
void Run(const kernel::RowOfEach& args) {
  const int64_t* offsets = Data<int64_t>(args.offsets);
  IndexTypes::Dispatch(args.out.dtype(), [&]<class T>(Tag<T>) {
    T* out = Data<T>(args.out);
    ParallelRanges(args.out.size(), 1, [&](int64_t begin, int64_t end) {
      int64_t row = std::upper_bound(offsets, offsets + args.offsets.size(), begin) - offsets - 1;
      for (; begin < end; ++row) {
        const int64_t stop = std::min(end, offsets[row + 1]);
        // Writing a fixed number, which later rows correct, spares most short rows a hard branch.
        constexpr int64_t kAtOnce = 16;
        for (; begin < stop && begin + kAtOnce <= end; begin += kAtOnce)
          std::fill_n(out + begin, kAtOnce, static_cast<T>(row));
        for (; begin < stop; ++begin) out[begin] = static_cast<T>(row);
        begin = stop;
      }
    });
  });
}

template <>
void Run(const kernel::MoveRows& args) {
  const int64_t bytes = RowWidth(args.in) * args.in.dtype().size();
  IndexTypes::Dispatch(args.index.dtype(), [&]<class Index>(Tag<Index>) {
    auto move = MoveRange<0, Index>;
    if (bytes == 1) move = MoveRange<1, Index>;
    if (bytes == 2) move = MoveRange<2, Index>;
    if (bytes == 4) move = MoveRange<4, Index>;
    if (bytes == 8) move = MoveRange<8, Index>;
    if (bytes == 16) move = MoveRange<16, Index>;
    ParallelRanges(args.index.size(), bytes / 4 + 2,
                   [&](int64_t begin, int64_t end) { move(args, bytes, begin, end); });
  });
}

}  // namespace graphrt::cpu
