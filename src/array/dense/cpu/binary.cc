#include "array/core/dispatch.h"
#include "array/dense/arithmetic.h"
#include "array/dense/kernels.h"
#include "runtime/cpu/strided.h"

namespace graphrt::cpu {
namespace {

template <BinaryOp kOp, class T>
void BinaryRun(const ElementRun& run) {
  constexpr int64_t kOut = sizeof(Apply<kOp>(T{}, T{}));
  constexpr int64_t kIn = sizeof(T);
  const auto loop = [data = run.data, count = run.count](int64_t out_step, int64_t a_step,
                                                         int64_t b_step) {
    for (int64_t i = 0; i < count; ++i) {
      StoreElement(data[0] + i * out_step, Apply<kOp>(LoadElement<T>(data[1] + i * a_step),
                                                      LoadElement<T>(data[2] + i * b_step)));
    }
  };
  // With constant steps the compiler vectorises.
  if (run.step == std::array{kOut, kIn, kIn}) return loop(kOut, kIn, kIn);
  if (run.step == std::array{kOut, kIn, int64_t{0}}) return loop(kOut, kIn, 0);
  loop(run.step[0], run.step[1], run.step[2]);
}

}  // namespace

template <>
void Run(const kernel::Binary& args) {
  void (*body)(const ElementRun&) = nullptr;
  IndexTypes::With<float, double>::Dispatch(args.a.dtype(), [&]<class T>(Tag<T>) {
    DispatchEnum<BinaryOp::kGe>(args.op,
                                [&](auto op) { body = BinaryRun<decltype(op)::value, T>; });
  });
  ForEachRun({&args.out.tensor(), &args.a.tensor(), &args.b.tensor()}, body);
}

}  // namespace graphrt::cpu
