#include <algorithm>

#include "array/core/dispatch.h"
#include "array/message/arithmetic.h"
#include "array/message/cpu/steps.h"
#include "array/message/spmm.h"

namespace graphrt::cpu {
namespace {

// Many rows may send to one source, so a task owns some columns of every row and adds in row order.
template <class T>
void RouteColumns(const kernel::RouteByArg& args, const OperandOffsets& starts, int64_t rows_begin,
                  int64_t rows_end, int64_t begin, int64_t end) {
  using A = Acc<T>;
  const int64_t width = args.broadcast.width;
  const int64_t edges = args.dst.size();
  const int32_t* src = Data<int32_t>(args.src);
  const int32_t* dst = Data<int32_t>(args.dst);
  A* grad_x = Data<A>(args.grad_x);
  A* grad_w = Data<A>(args.grad_w);
  const bool paired = args.op != MessageOp::kCopy;
  const auto element = [](const NDArray& a, int64_t row, int64_t column) {
    return Widen(Data<T>(a)[row * a.strides()[0] + column]);
  };
  for (int64_t row = rows_begin; row < rows_end; ++row) {
    const int64_t* picked = Data<int64_t>(args.arg) + row * width;
    const T* upstream = Data<T>(args.grad) + row * args.grad.strides()[0];
    for (int64_t j = begin; j < end; ++j) {
      const int64_t edge = picked[j];
      if (edge < 0 || edge >= edges || dst[edge] != row) continue;
      const A grad = Widen(upstream[j]);
      const A w = paired ? element(args.w, edge, starts.rhs[j]) : 0;
      if (grad_x) grad_x[src[edge] * width + j] += ByFirst(args.op, grad, w);
      if (grad_w)
        grad_w[edge * width + j] =
            BySecond(args.op, grad, paired ? element(args.x, src[edge], starts.lhs[j]) : 0, w);
    }
  }
}

}  // namespace

template <>
void Run(const kernel::RouteByArg& args) {
  constexpr int64_t kLine = 16;           // Columns in a cache line, which tasks must not share.
  constexpr int64_t kElements = 1 << 22;  // Between checks for Ctrl-C.
  const OperandOffsets starts(args.broadcast, false);
  const int64_t rows = args.grad.shape(0);
  const int64_t width = args.broadcast.width;
  const int workers = WorkersFor(4 * args.grad.size());
  const int64_t columns = (width + workers * kLine - 1) / (workers * kLine) * kLine;
  const int64_t step = std::max<int64_t>(kElements / width, 1);
  FloatTypes::Dispatch(args.grad.dtype(), [&]<class T>(Tag<T>) {
    for (int64_t row = 0; row < rows; row += step) {
      CheckInterrupt();
      ParallelFor((width + columns - 1) / columns, workers, [&](int64_t task, int) {
        RouteColumns<T>(args, starts, row, std::min(rows, row + step), task * columns,
                        std::min(width, (task + 1) * columns));
      });
    }
  });
}

}  // namespace graphrt::cpu
