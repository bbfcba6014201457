// Fill, copy, conversion and arithmetic: one thread for each element, at any strides.
#include <algorithm>
#include <cstring>

#include "array/core/convert.h"
#include "array/core/cuda/grid.cuh"
#include "array/dense/arithmetic.h"
#include "array/dense/kernels.h"
#include "runtime/ndarray/merged_axes.h"

namespace graphrt::cuda {
namespace {

struct Elements {
  char* at[kMaxOperands];
};

struct Walk {
  static constexpr int kMostAxes = 6;

  __device__ Elements Locate(int64_t index) const {
    Elements elements = first;
#pragma unroll
    for (int axis = 0; axis < kMostAxes; ++axis) {
      if (axis == axes) break;
      const Quotient split = axis + 1 == axes ? Quotient{0, index} : Divide(index, extent[axis]);
#pragma unroll
      for (size_t k = 0; k < kMaxOperands; ++k) elements.at[k] += split.rest * step[axis][k];
      index = split.whole;
    }
    return elements;
  }

  Elements first;
  int64_t size;
  int axes;
  int64_t extent[kMostAxes];
  int64_t step[kMostAxes][kMaxOperands];
};

Elements FirstOf(std::initializer_list<const NDArray*> arrays) {
  Elements first{};
  std::ranges::transform(arrays, first.at, [](const NDArray* a) { return Data<char>(*a); });
  return first;
}

std::vector<MergedAxis> AxesOf(std::initializer_list<const NDArray*> arrays) {
  std::vector<const DLTensor*> tensors;
  for (const NDArray* a : arrays) tensors.push_back(&a->tensor());
  return MergedAxes(tensors);
}

// Calls `launch` on walks that cover the axes. Those beyond what a Walk holds are looped over here.
void ForEachWalk(std::span<const MergedAxis> axes, Elements first,
                 const std::function<void(const Walk&)>& launch) {
  if (axes.size() > Walk::kMostAxes) {
    for (int64_t i = 0; i < axes.back().extent; ++i) {
      ForEachWalk(axes.first(axes.size() - 1), first, launch);
      for (size_t k = 0; k < kMaxOperands; ++k) first.at[k] += axes.back().step[k];
    }
    return;
  }
  Walk walk{first, 1, static_cast<int>(axes.size()), {}, {}};
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    walk.size *= walk.extent[axis] = axes[axis].extent;
    std::ranges::copy(axes[axis].step, walk.step[axis]);
  }
  launch(walk);
}

// Imported data may be misaligned, and a foreign bool may hold any byte.
template <class T>
__device__ T Read(const char* at) {
  if constexpr (std::is_same_v<T, bool>) {
    return *at != 0;
  } else {
    if (reinterpret_cast<uintptr_t>(at) % alignof(T) == 0) return *reinterpret_cast<const T*>(at);
    T value;
    memcpy(static_cast<void*>(&value), at, sizeof value);
    return value;
  }
}

template <class T>
__device__ void Write(char* at, T value) {
  if (reinterpret_cast<uintptr_t>(at) % alignof(T) == 0) {
    *reinterpret_cast<T*>(at) = value;
  } else {
    memcpy(at, &value, sizeof value);
  }
}

template <class Unit>
__global__ void CopyUnits(Walk walk) {
  if (ThreadId() >= walk.size) return;
  const Elements elements = walk.Locate(ThreadId());
  *reinterpret_cast<Unit*>(elements.at[0]) = *reinterpret_cast<const Unit*>(elements.at[1]);
}

__global__ void StorePattern(uint4* to, uint4 pattern) {
  if (ThreadId() == 0) *to = pattern;
}

// The source's type is picked at run time, by its place in the set: one kernel, not fifteen.
template <class To, class... Froms>
__global__ void ConvertElements(Walk walk, int source, TypeSet<Froms...> /*types*/) {
  if (ThreadId() >= walk.size) return;
  const Elements elements = walk.Locate(ThreadId());
  To value{};
  ((source-- == 0 ? static_cast<void>(value = Convert<To>(Read<Froms>(elements.at[1])))
                  : static_cast<void>(0)),
   ...);
  Write(elements.at[0], value);
}

template <class... Ts>
int PlaceOf(DType dtype, TypeSet<Ts...> /*types*/) {
  const std::initializer_list<DType> dtypes = {DTypeOf<Ts>()...};
  return static_cast<int>(std::ranges::find(dtypes, dtype) - dtypes.begin());
}

template <BinaryOp kOp, class T>
__global__ void ApplyElements(Walk walk) {
  if (ThreadId() >= walk.size) return;
  const Elements elements = walk.Locate(ThreadId());
  Write(elements.at[0], Apply<kOp>(Read<T>(elements.at[1]), Read<T>(elements.at[2])));
}

// Moves `item` bytes for each element, in the widest units that every address allows. Operand 1
// advances by `source_step` for each byte of an element.
void CopyBytes(const NDArray& on, std::vector<MergedAxis> axes, Elements first, int64_t item,
               int64_t source_step) {
  if (axes[0].step[0] == item && axes[0].step[1] == item * source_step) {
    item *= axes[0].extent;
    axes.erase(axes.begin());
  }
  uint64_t bits =
      item | reinterpret_cast<uintptr_t>(first.at[0]) | reinterpret_cast<uintptr_t>(first.at[1]);
  for (const MergedAxis& axis : axes) bits |= axis.step[0] | axis.step[1];
  DispatchUnit(bits, [&]<class Unit>(Tag<Unit>) {
    constexpr int64_t kUnit = sizeof(Unit);
    if (item > kUnit || axes.empty())
      axes.insert(axes.begin(), {item / kUnit, {kUnit, kUnit * source_step}});
    ForEachWalk(axes, first,
                [&](const Walk& walk) { Queue(on, walk.size, CopyUnits<Unit>, walk); });
  });
}

// A fill is a copy from sixteen bytes. An element longer than that can only be zeros.
void Run(const kernel::Fill& args) {
  if (args.out.size() == 0) return;
  const std::span<const std::byte> element = args.element;
  const bool one_byte = std::ranges::count(element, element[0]) == std::ssize(element);
  if (one_byte && args.out.is_contiguous())
    return FillBytes(args.out, static_cast<int>(element[0]));
  uint4 pattern{};
  for (size_t i = 0; i < sizeof pattern; ++i)
    reinterpret_cast<std::byte*>(&pattern)[i] = element[i % element.size()];
  const NDArray source = Scratch(args.out, {sizeof pattern}, kUInt8);
  Queue(args.out, 1, StorePattern, Data<uint4>(source), pattern);
  CopyBytes(args.out, AxesOf({&args.out}), FirstOf({&args.out, &source}), std::ssize(element),
            one_byte ? 0 : 1);
}

void Run(const kernel::Copy& args) {
  if (args.out.dtype() == args.in.dtype()) return CopyElements(args.out, args.in);
  if (args.out.size() == 0) return;
  const int source = PlaceOf(args.in.dtype(), NumberTypes());
  const auto convert = [&]<class To, class... Froms>(Tag<To>, TypeSet<Froms...> types) {
    ForEachWalk(AxesOf({&args.out, &args.in}), FirstOf({&args.out, &args.in}),
                [&](const Walk& walk) {
                  Queue(args.out, walk.size, ConvertElements<To, Froms...>, walk, source, types);
                });
  };
  NumberTypes::Dispatch(args.out.dtype(), [&](auto to) { convert(to, NumberTypes()); });
}

void Run(const kernel::Binary& args) {
  if (args.out.size() == 0) return;
  void (*apply)(Walk) = nullptr;
  IndexTypes::With<float, double>::Dispatch(args.a.dtype(), [&]<class T>(Tag<T>) {
    DispatchEnum<BinaryOp::kGe>(args.op,
                                [&](auto op) { apply = ApplyElements<decltype(op)::value, T>; });
  });
  ForEachWalk(AxesOf({&args.out, &args.a, &args.b}), FirstOf({&args.out, &args.a, &args.b}),
              [&](const Walk& walk) { Queue(args.out, walk.size, apply, walk); });
}

GRT_CUDA_KERNEL(Fill);
GRT_CUDA_KERNEL(Copy);
GRT_CUDA_KERNEL(Binary);

}  // namespace

void CopyElements(const NDArray& to, const NDArray& from) {
  if (to.size() > 0)
    CopyBytes(to, AxesOf({&to, &from}), FirstOf({&to, &from}), to.dtype().size(), 1);
}

}  // namespace graphrt::cuda
