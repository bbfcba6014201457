#include "runtime/cpu/strided.h"

#include <graphrt/runtime/parallel.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace graphrt::cpu {
namespace {

using Axis = MergedAxis;

// Visits the elements [begin, end) in the order of `axes`.
void Walk(const std::vector<Axis>& axes, ElementRun run, int64_t begin, int64_t end,
          const std::function<void(const ElementRun&)>& body) {
  std::array<int64_t, kMaxDims> index;
  const auto move = [&](size_t axis, int64_t by) {
    index[axis] += by;
    for (size_t k = 0; k < kMaxOperands; ++k) run.data[k] += by * axes[axis].step[k];
  };
  int64_t rest = begin;
  for (size_t axis = 0; axis < axes.size(); rest /= axes[axis++].extent) {
    index[axis] = 0;
    move(axis, rest % axes[axis].extent);
  }
  run.step = axes[0].step;
  while (true) {
    run.count = std::min(end - begin, axes[0].extent - index[0]);
    body(run);
    begin += run.count;
    if (begin == end) return;
    move(0, -index[0]);
    size_t axis = 1;
    for (; index[axis] + 1 == axes[axis].extent; ++axis) move(axis, -index[axis]);
    move(axis, 1);
  }
}

// The axis along which some input is densest, if that input jumps by cache lines along axis 0.
size_t TransposedAxis(const std::vector<Axis>& axes) {
  constexpr int64_t kCacheLine = 64;
  for (size_t k = 1; k < kMaxOperands; ++k) {
    if (std::abs(axes[0].step[k]) < kCacheLine) continue;
    for (size_t axis = 1; axis < axes.size(); ++axis) {
      const int64_t step = std::abs(axes[axis].step[k]);
      if (step > 0 && step < kCacheLine) return axis;
    }
  }
  return 0;
}

void WalkAll(const std::vector<Axis>& axes, const ElementRun& start,
             const std::function<void(const ElementRun&)>& body) {
  int64_t size = 1;
  for (const Axis& axis : axes) size *= axis.extent;
  ParallelRanges(size, 1, [&](int64_t begin, int64_t end) { Walk(axes, start, begin, end, body); });
}

// Writes past the cache, which spares reading the lines that are about to be overwritten.
void StreamBytes(char* to, const char* from, int64_t bytes) {
  int64_t done = 0;
#ifdef __SSE2__
  constexpr int64_t kLine = 64;
  constexpr int64_t kLeastBytes = 4096;  // Enough to be worth the fence.
  if (bytes >= kLeastBytes) {
    done = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(to) % kLine);
    std::memcpy(to, from, done);
    for (; done + kLine <= bytes; done += kLine) {
      for (int64_t at = done; at < done + kLine; at += sizeof(__m128i)) {
        _mm_stream_si128(reinterpret_cast<__m128i*>(to + at),
                         _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at)));
      }
    }
    _mm_sfence();
  }
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

template <size_t kBytes>
void CopyRun(const ElementRun& run) {
  using Item = std::array<char, kBytes>;
  char* __restrict to = run.data[0];
  const char* __restrict from = run.data[1];
  const int64_t count = run.count;
  const int64_t to_step = run.step[0];
  const int64_t from_step = run.step[1];
  if (to_step == kBytes && from_step == kBytes) {
    std::memcpy(to, from, count * kBytes);
  } else if (to_step == kBytes && from_step == 0) {
    const auto item = LoadElement<Item>(from);
    if (std::ranges::count(item, item[0]) == kBytes) {
      std::memset(to, item[0], count * kBytes);
    } else {
      for (int64_t i = 0; i < count; ++i) StoreElement(to + i * kBytes, item);
    }
  } else {
    for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * to_step, from + i * from_step, kBytes);
  }
}

}  // namespace

void ForEachRun(std::initializer_list<const DLTensor*> operands,
                const std::function<void(const ElementRun&)>& body) {
  const std::span<const DLTensor* const> tensors(operands.begin(), operands.size());
  const ShapeView shape(tensors[0]->shape, tensors[0]->ndim);
  if (std::ranges::find(shape, 0) != shape.end()) return;
  ElementRun start{};
  for (size_t k = 0; k < tensors.size(); ++k) start.data[k] = static_cast<char*>(tensors[k]->data);
  std::vector<Axis> axes = MergedAxes(tensors);

  // A transpose goes in strips, so that the lines it reads are still in L1 for their next element.
  constexpr int64_t kStrip = 64;
  if (const size_t across = TransposedAxis(axes); across != 0 && axes[0].extent > kStrip) {
    std::swap(axes[1], axes[across]);
    std::vector<Axis> strips = axes;
    Axis outer{axes[0].extent / kStrip, {}};
    for (size_t k = 0; k < kMaxOperands; ++k) outer.step[k] = axes[0].step[k] * kStrip;
    strips[0].extent = kStrip;
    strips.insert(strips.begin() + 2, outer);
    WalkAll(strips, start, body);
    axes[0].extent %= kStrip;
    if (axes[0].extent == 0) return;
    for (size_t k = 0; k < kMaxOperands; ++k) start.data[k] += outer.extent * outer.step[k];
  }
  WalkAll(axes, start, body);
}

void CopyElements(const DLTensor& to, const DLTensor& from) {
  const int64_t bytes = DType(to.dtype).size();
  constexpr int64_t kBeyondCache = 32 << 20;
  int64_t total = bytes;
  for (int i = 0; i < to.ndim; ++i) total *= to.shape[i];
  const auto copy = [&](const auto& body) {
    ForEachRun({&to, &from}, [&](const ElementRun& run) {
      if (total < kBeyondCache || run.step[0] != bytes || run.step[1] != bytes) return body(run);
      StreamBytes(run.data[0], run.data[1], run.count * bytes);
    });
  };
  switch (bytes) {
    case 1:
      return copy(CopyRun<1>);
    case 2:
      return copy(CopyRun<2>);
    case 4:
      return copy(CopyRun<4>);
    case 8:
      return copy(CopyRun<8>);
    case 16:
      return copy(CopyRun<16>);
    default:
      return copy([bytes](const ElementRun& run) {
        for (int64_t i = 0; i < run.count; ++i) {
          std::memcpy(run.data[0] + i * run.step[0], run.data[1] + i * run.step[1], bytes);
        }
      });
  }
}

}  // namespace graphrt::cpu
