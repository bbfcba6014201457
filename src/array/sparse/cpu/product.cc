// The sparse product, row by row into a dense accumulator (Gustavson, 1978). One pass counts each
// row and a second fills it. A bitmap with a summary above it gives the columns back in order, so
// the result needs no sort.
#include <graphrt/array/ids.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <optional>
#include <utility>
#include <vector>

#include "array/sparse/kernels.h"
#include "runtime/machine.h"

namespace graphrt::cpu {
namespace {

// The columns that one row reaches, with their sums. It is all zeros between rows.
template <class T>
class Accumulator {
 public:
  explicit Accumulator(int64_t cols)
      : sums_(cols), words_(cols / 64 + 1), summary_(cols / 4096 + 1) {}

  void Mark(const int32_t* cols, int64_t count) {
    uint64_t* __restrict words = words_.data();
    uint64_t* __restrict summary = summary_.data();
    for (int64_t i = 0; i < count; ++i) {
      const auto col = static_cast<uint32_t>(cols[i]);
      words[col / 64] |= uint64_t{1} << col % 64;
      summary[col / 4096] |= uint64_t{1} << col / 64 % 64;
    }
  }

  // `weights` may be null.
  void Add(const int32_t* cols, const T* weights, T factor, int64_t count) {
    Mark(cols, count);
    T* __restrict sums = sums_.data();
    for (int64_t i = 0; i < count; ++i) sums[cols[i]] += weights ? factor * weights[i] : factor;
  }

  // Calls use(first column, bits) for each marked word under one word of the summary, and clears.
  template <class Use>
  void Drain(int64_t group, const Use& use) {
    for (uint64_t marks = std::exchange(summary_[group], 0); marks != 0; marks &= marks - 1) {
      const int64_t word = group * 64 + std::countr_zero(marks);
      use(word * 64, std::exchange(words_[word], 0));
    }
  }

  T Take(int64_t col) { return std::exchange(sums_[col], 0); }
  int64_t groups() const { return std::ssize(summary_); }

 private:
  std::vector<T> sums_;
  std::vector<uint64_t> words_;
  std::vector<uint64_t> summary_;
};

template <class T>
class Multiplier {
 public:
  explicit Multiplier(const kernel::Product& args)
      : args_(args), left_(args.left), right_(args.right), work_(args.left.num_rows() + 1) {
    const int64_t rows = args.left.num_rows();
    std::atomic<int64_t> least_edges{
        0};  // No factor has parallel edges, so no term repeats a column.
    ParallelRanges(rows, 2 * args.left.num_edges / (rows + 1), [&](int64_t begin, int64_t end) {
      int64_t sum = 0;
      for (int64_t row = begin; row < end; ++row) {
        int64_t longest = 0;
        ForEachTerm(row, [&](int64_t, int64_t, int64_t count) {
          work_[row + 1] += count;
          longest = std::max(longest, count);
        });
        sum += longest;
      }
      least_edges += sum;
    });
    static const uint64_t kMemory = UsableMemory();
    if (static_cast<uint64_t>(least_edges) > kMemory / (2 * sizeof(int32_t) + sizeof(T))) {
      Checker(kernel::Product::kName)
          .Fail(ErrorKind::kMemory, "the result would have at least ", least_edges.load(),
                " edges, which do not fit in memory");
    }
    int64_t pending = 0;
    for (int64_t row = 0; row < rows; ++row) {
      pending += work_[row + 1] + 1;
      work_[row + 1] += work_[row];
      if (pending < kTaskWork && row + 1 < rows) continue;
      cuts_.push_back(row + 1);
      pending = 0;
    }
    accumulators_.resize(WorkersFor(work_.back() + rows));
  }

  void Run() {
    const NDArray lengths = NDArray::Empty({args_.left.num_rows()}, kInt64);
    ForEachRow([&](int64_t row, Accumulator<T>& sums) {
      ForEachTerm(row, [&](int64_t, int64_t first, int64_t count) {
        sums.Mark(right_.cols + first, count);
      });
      int64_t length = 0;
      Drain(row, sums, [&](int64_t, uint64_t bits) { length += std::popcount(bits); });
      Data<int64_t>(lengths)[row] = length;
    });
    const NDArray offsets = Cumsum(lengths, true);
    const int64_t total = array::Total(offsets);
    const Checker check(kernel::Product::kName);
    args_.values = check.Empty({total}, args_.dtype, kCpu);
    args_.out.cols = check.Empty({total}, kInt32, kCpu);
    args_.out.rows = RowOfEach(offsets, total, kInt32);
    ForEachRow(
        [&](int64_t row, Accumulator<T>& sums) { Fill(row, sums, Data<int64_t>(offsets)[row]); });
  }

 private:
  static constexpr int64_t kTaskWork = 1 << 16;

  void Fill(int64_t row, Accumulator<T>& sums, int64_t start) const {
    const T* factors = Data<T>(args_.left_weights);
    const T* weights = Data<T>(args_.right_weights);
    ForEachTerm(row, [&](int64_t at, int64_t first, int64_t count) {
      sums.Add(right_.cols + first, weights ? weights + first : nullptr, factors ? factors[at] : 1,
               count);
    });
    int32_t* cols = Data<int32_t>(args_.out.cols) + start;
    T* values = Data<T>(args_.values) + start;
    Drain(row, sums, [&](int64_t first, uint64_t bits) {
      for (; bits != 0; bits &= bits - 1) {
        const int64_t col = first + std::countr_zero(bits);
        *cols++ = static_cast<int32_t>(col);
        *values++ = sums.Take(col);
      }
    });
  }

  // A row with far fewer terms than the summary has words lists those that it touched.
  template <class Use>
  void Drain(int64_t row, Accumulator<T>& sums, const Use& use) const {
    constexpr int64_t kWordsPerTerm = 32;  // Scanning this many costs as much as sorting a term.
    if ((work_[row + 1] - work_[row]) * kWordsPerTerm >= sums.groups()) {
      for (int64_t group = 0; group < sums.groups(); ++group) sums.Drain(group, use);
      return;
    }
    thread_local std::vector<int32_t> groups;
    groups.clear();
    ForEachTerm(row, [&](int64_t, int64_t first, int64_t count) {
      for (int64_t at = first; at < first + count; ++at) groups.push_back(right_.cols[at] / 4096);
    });
    std::ranges::sort(groups);
    for (const int32_t group : groups) sums.Drain(group, use);
  }

  // Calls use(position on the left, first position on the right, count).
  template <class Use>
  void ForEachTerm(int64_t row, const Use& use) const {
    for (int64_t at = left_.offsets[row]; at < left_.offsets[row + 1]; ++at) {
      const int64_t* ends = right_.offsets + left_.cols[at];
      use(at, ends[0], ends[1] - ends[0]);
    }
  }

  template <class Body>
  void ForEachRow(const Body& body) {
    ParallelFor(std::ssize(cuts_) - 1, static_cast<int>(accumulators_.size()),
                [&](int64_t task, int worker) {
                  std::optional<Accumulator<T>>& own = accumulators_[worker];
                  Accumulator<T>& sums = own ? *own : own.emplace(args_.right.num_cols);
                  for (int64_t row = cuts_[task]; row < cuts_[task + 1]; ++row) body(row, sums);
                });
  }

  const kernel::Product& args_;
  CsrView left_;
  CsrView right_;
  std::vector<int64_t> work_;  // The products before each row.
  std::vector<int64_t> cuts_ = {0};
  std::vector<std::optional<Accumulator<T>>> accumulators_;
};

}  // namespace

template <>
void Run(const kernel::Product& args) {
  args.dtype == kFloat64 ? Multiplier<double>(args).Run() : Multiplier<float>(args).Run();
}

}  // namespace graphrt::cpu
