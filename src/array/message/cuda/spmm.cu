// A group takes a row, or a hub's chunk, and each lane keeps one pack of its columns in registers.
#include "array/message/cuda/rows.cuh"
#include "array/message/spmm.h"

namespace graphrt::cuda {
namespace {

// The two common messages get kernels that hold less in registers.
enum class Kind : uint8_t { kCopy, kScaled, kAny };

template <class T>
struct SpmmParams {
  RowChunks rows;
  Layout layout;
  Matrix<T> x;
  Matrix<T> w;
  bool w_in_order;
  ColumnMap map;
  MessageOp op;
  Reducer reduce;
  Results<T> results;
};

template <class A, int kV>
struct Sum {
  __device__ explicit Sum(Reducer /*reduce*/) {}
  __device__ void Add(int i, A value, int /*place*/) { values.at[i] += value; }
  __device__ void AddProduct(int i, A a, A b, int /*place*/) {
    values.at[i] = fma(a, b, values.at[i]);
  }

  template <class T>
  __device__ void Finish(const SpmmParams<T>& p, const Group& group, const Item& work,
                         int64_t column, bool writes) {
    const Reducer reduce = work.in_hub() ? Reducer::kSum : p.reduce;
#pragma unroll
    for (int i = 0; i < kV; ++i) {
      values.at[i] = FinishRow<A>(group.SumSplits(values.at[i]), work.end - work.begin, reduce);
    }
    if (writes) p.results.Store(work, column, values);
  }

  Pack<A, kV> values{};
};

// A minimum is the maximum of the negated values. A place is counted from the item's first edge.
template <class A, int kV>
struct Extreme {
  __device__ explicit Extreme(Reducer reduce) : sign(reduce == Reducer::kMax ? 1 : -1) {
#pragma unroll
    for (int i = 0; i < kV; ++i) places[i] = -1;
  }
  __device__ void Add(int i, A value, int place) {
    if (places[i] >= 0 && !Beats<true>(sign * value, values.at[i])) return;
    values.at[i] = sign * value;
    places[i] = place;
  }
  __device__ void AddProduct(int i, A a, A b, int place) { Add(i, a * b, place); }

  template <class T>
  __device__ void Finish(const SpmmParams<T>& p, const Group& group, const Item& work,
                         int64_t column, bool writes) {
#pragma unroll
    for (int i = 0; i < kV; ++i) {
      for (int distance = group.lanes; distance < group.lanes * group.splits; distance *= 2) {
        const A value = group.Partner(values.at[i], distance);
        const int place = group.Partner(places[i], distance);
        const bool wins = place < places[i] ? !Beats<true>(values.at[i], value)
                                            : Beats<true>(value, values.at[i]);
        if (place < 0 || (places[i] >= 0 && !wins)) continue;
        values.at[i] = value;
        places[i] = place;
      }
      values.at[i] = FinishRow<A>(sign * values.at[i], work.end - work.begin, p.reduce);
      if (!writes || !p.results.slots.out_args) continue;
      p.results.StoreArg(work, column + i,
                         places[i] < 0 ? -1 : p.rows.edge_ids[work.begin + places[i]]);
    }
    if (writes) p.results.Store(work, column, values);
  }

  A sign;
  Pack<A, kV> values{};
  int places[kV];
};

template <class T, int kV, Kind kKind, template <class, int> class Reduction>
__global__ void __launch_bounds__(kBlock, 1) Spmm(const __grid_constant__ SpmmParams<T> p) {
  const Group group(p.layout);
  if (group.item >= p.rows.items()) return;
  const Item work = p.rows[group.item];
  if (work.row < 0) return;
  // A lane past the row's end still has to pass indices on, so it repeats column 0.
  const int64_t column = (group.tile * group.lanes + group.lane) * kV;
  const bool in_row = column < p.results.slots.width;
  const OperandColumns from = p.map(in_row ? column : 0);
  Reduction<Acc<T>, kV> reduction(p.reduce);

  group.ForEdges(p.rows, work, p.w && !p.w_in_order, [&](const Edge(&edges)[kInFlight], int count) {
    constexpr int kW = kKind == Kind::kAny ? kV : 1;
    Pack<T, kV> lhs[kInFlight];
    [[maybe_unused]] Pack<T, kW> rhs[kInFlight];
#pragma unroll
    for (int e = 0; e < kInFlight; ++e) {
      const int64_t on_edge = p.w_in_order ? edges[e].position : edges[e].id;
      if constexpr (kKind == Kind::kCopy) {
        lhs[e] = (p.x ? p.x : p.w).template Load<kV>(p.x ? edges[e].column : on_edge, from.lhs);
      } else {
        lhs[e] = p.x.template Load<kV>(edges[e].column, from.lhs,
                                       kKind == Kind::kAny && p.map.lhs_repeats());
        rhs[e] = p.w.template Load<kW>(on_edge, from.rhs, p.map.rhs_repeats());
      }
    }
#pragma unroll
    for (int e = 0; e < kInFlight; ++e) {
      if (e >= count) break;
      const auto place = static_cast<int>(edges[e].position - work.begin);
#pragma unroll
      for (int i = 0; i < kV; ++i) {
        const Acc<T> a = Widen(lhs[e].at[i]);
        if constexpr (kKind == Kind::kCopy) reduction.Add(i, a, place);
        if constexpr (kKind == Kind::kScaled)
          reduction.AddProduct(i, a, Widen(rhs[e].at[0]), place);
        if constexpr (kKind == Kind::kAny)
          reduction.Add(i, Combine(p.op, a, Widen(rhs[e].at[i])), place);
      }
    }
  });
  reduction.Finish(p, group, work, column, in_row && group.split == 0);
}

template <class T, int kV>
auto PickKernel(const kernel::Spmm& args) {
  const bool sums = args.reduce <= Reducer::kMean;
  if (args.op == MessageOp::kCopy)
    return sums ? Spmm<T, kV, Kind::kCopy, Sum> : Spmm<T, kV, Kind::kCopy, Extreme>;
  if (!sums) return Spmm<T, kV, Kind::kAny, Extreme>;
  const Broadcast::Axis inner = args.broadcast.axes.back();
  const bool scaled = args.op == MessageOp::kMul && (inner.rhs == 0 || kV == 1);
  return scaled ? Spmm<T, kV, Kind::kScaled, Sum> : Spmm<T, kV, Kind::kAny, Sum>;
}

void Run(const kernel::Spmm& args) {
  const RowChunks rows(args.csr);
  const RowResults results(rows, args.out, args.arg);
  DispatchPack(args.out.dtype(), args.broadcast.axes.back().extent,
               [&]<class T, int kV>(Tag<T>, std::integral_constant<int, kV>) {
                 const Layout layout = Layout::For(args.broadcast.width / kV);
                 Queue(args.out, layout.Threads(rows.items()), PickKernel<T, kV>(args),
                       SpmmParams<T>{rows, layout, Matrix<T>(args.x), Matrix<T>(args.w),
                                     args.stored != nullptr, ColumnMap(args.broadcast), args.op,
                                     args.reduce, results.As<T>()});
               });
  results.Finish(args.reduce);
}

// The front file has put the weights in order, and a GPU's cache needs no tiles.
void Run(const kernel::Prepare& /*args*/) {}

GRT_CUDA_KERNEL(Spmm);
GRT_CUDA_KERNEL(Prepare);

}  // namespace
}  // namespace graphrt::cuda
