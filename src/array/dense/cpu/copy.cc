#include <array>

#include "array/core/convert.h"
#include "array/core/dispatch.h"
#include "array/dense/kernels.h"
#include "runtime/cpu/strided.h"

namespace graphrt::cpu {
namespace {

template <class To, class From>
void ConvertRun(const ElementRun& run) {
  const auto loop = [to = run.data[0], from = run.data[1], count = run.count](int64_t to_step,
                                                                              int64_t from_step) {
    for (int64_t i = 0; i < count; ++i) {
      StoreElement(to + i * to_step, Convert<To>(LoadElement<From>(from + i * from_step)));
    }
  };
  // With constant steps the compiler vectorises.
  if (run.step[0] == sizeof(To) && run.step[1] == sizeof(From))
    return loop(sizeof(To), sizeof(From));
  loop(run.step[0], run.step[1]);
}

}  // namespace

template <>
void Run(const kernel::Fill& args) {
  std::array<int64_t, kMaxDims> zeros{};
  DLTensor source = args.out.tensor();
  source.data = const_cast<std::byte*>(args.element.data());
  source.strides = zeros.data();
  CopyElements(args.out.tensor(), source);
}

template <>
void Run(const kernel::Copy& args) {
  if (args.out.dtype() == args.in.dtype()) return CopyElements(args.out.tensor(), args.in.tensor());
  void (*convert)(const ElementRun&) = nullptr;
  NumberTypes::Dispatch(args.out.dtype(), [&]<class To>(Tag<To>) {
    NumberTypes::Dispatch(args.in.dtype(),
                          [&]<class From>(Tag<From>) { convert = ConvertRun<To, From>; });
  });
  ForEachRun({&args.out.tensor(), &args.in.tensor()}, convert);
}

}  // namespace graphrt::cpu
