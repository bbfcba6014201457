// A group takes an item, and each lane keeps one pack of its columns in registers.
#include "array/message/cuda/group.cuh"
#include "array/message/cuda/results.cuh"
#include "array/message/spmm.h"

namespace graphrt::cuda {
namespace {

// The two common messages get kernels that hold less in registers.
enum class Kind : uint8_t { kCopy, kScaled, kAny };

template <class T>
struct SpmmParams {
  RowItems rows;
  Layout layout;
  Matrix<T> x;  // Under kCopy, the one operand.
  Matrix<T> w;
  Ids w_rows;  // For each position. Under kCopy, the rows of the one operand.
  ColumnMap map;
  MessageOp op;
  Reducer reduce;
  Results<T> results;
};

template <class A, int kV>
struct Sum {
  static constexpr bool kIgnoresZeros = true;

  __device__ explicit Sum(Reducer /*reduce*/) {}
  __device__ void Add(int i, A value, int /*place*/) { values.at[i] += value; }

  template <class T>
  __device__ void Finish(const SpmmParams<T>& p, const Group& group, const Item& work,
                         int64_t column, bool writes) {
    group.SumSplits(values.at);
    if (!writes) return;
    const Reducer reduce = work.in_hub() ? Reducer::kSum : p.reduce;
#pragma unroll
    for (A& value : values.at) value = FinishRow<A>(value, work.count, reduce);
    p.results.Store(work, column, values);
  }

  Pack<A, kV> values{};
};

// A minimum is the maximum of the negated values. A place is counted from the item's first edge.
template <class A, int kV>
struct Extreme {
  static constexpr bool kIgnoresZeros = false;

  __device__ explicit Extreme(Reducer reduce) : sign(reduce == Reducer::kMax ? 1 : -1) {
#pragma unroll
    for (int& place : places) place = -1;
  }
  __device__ void Add(int i, A value, int place) { Take(i, sign * value, place); }

  // For a place after all those seen so far.
  __device__ void Take(int i, A value, int place) {
    const bool wins = (places[i] < 0) | Beats<true>(value, values.at[i]);
    values.at[i] = wins ? value : values.at[i];
    places[i] = wins ? place : places[i];
  }

  // Only the first split ends up with the whole result.
  template <class T>
  __device__ void Finish(const SpmmParams<T>& p, const Group& group, const Item& work,
                         int64_t column, bool writes) {
#pragma unroll 1
    for (int distance = group.lanes; distance < group.lanes * group.splits; distance *= 2) {
#pragma unroll
      for (int i = 0; i < kV; ++i) {
        const A value = Group::Partner(values.at[i], distance);
        const int place = Group::Partner(places[i], distance);
        if (place >= 0) Take(i, value, place);
      }
    }
    if (!writes) return;
#pragma unroll
    for (int i = 0; i < kV; ++i) {
      values.at[i] = FinishRow<A>(sign * values.at[i], work.count, Reducer::kMax);
      if (!p.results.out_args) continue;
      p.results.StoreArg(work, column + i,
                         places[i] < 0 ? -1 : p.rows.edge_ids[work.begin + places[i]]);
    }
    p.results.Store(work, column, values);
  }

  A sign;
  Pack<A, kV> values{};
  int places[kV];
};

// As many edges as fit in the registers.
template <class T, int kV, Kind kKind, class Reduction>
constexpr int InFlight() {
  if (kKind == Kind::kAny) return kInFlight / 4;
  const bool heavy =
      !Reduction::kIgnoresZeros || (kKind == Kind::kScaled && (kV == 8 || sizeof(T) == 8));
  return heavy ? kInFlight / 2 : kInFlight;
}

template <class T, int kV, Kind kKind, template <class, int> class Reduce>
__global__ void GRT_REGISTERS(64) Spmm(const __grid_constant__ SpmmParams<T> p) {
  using Reduction = Reduce<Acc<T>, kV>;
  constexpr int kN = InFlight<T, kV, kKind, Reduction>();
  const Group group(p.layout);
  const int64_t column = (group.tile * group.lanes + group.lane) * kV;
  const Item work = column < p.results.width ? p.rows[group.item] : Item{};
  const OperandColumns from = kKind == Kind::kCopy ? OperandColumns{column, 0} : p.map(column);
  Reduction reduction(p.reduce);

  group.ForEdges<kN>(work, [&](const Batch<kN>& edges) {
    [[maybe_unused]] int32_t sources[kN];
    int64_t w_rows[kN];
    if constexpr (kKind != Kind::kCopy) edges.Read(p.rows.columns, sources);
    edges.Read(p.w_rows, w_rows);
    Pack<T, kV> lhs[kN];
    [[maybe_unused]] Pack<T, kKind == Kind::kAny ? kV : 1> rhs[kN];
    if constexpr (kKind == Kind::kCopy) {
      p.x.Gather(w_rows, edges.count, from.lhs, lhs);
    } else if constexpr (kKind == Kind::kScaled) {
      p.w.Gather(w_rows, edges.count, from.rhs, rhs);
      p.x.Gather(sources, edges.count, from.lhs, lhs);
    } else {
#pragma unroll
      for (int e = 0; e < kN; ++e) {
        lhs[e] = p.x.template Load<kV>(sources[e], from.lhs, p.map.lhs_repeats());
        rhs[e] =
            p.w.template Load<kV>(e < edges.count ? w_rows[e] : 0, from.rhs, p.map.rhs_repeats());
      }
    }
#pragma unroll
    for (int e = 0; e < kN; ++e) {
      if ((kKind == Kind::kAny || !Reduction::kIgnoresZeros) && e >= edges.count) break;
      [[maybe_unused]] const int place = static_cast<int>(edges.first - work.begin) + e;
#pragma unroll
      for (int i = 0; i < kV; ++i) {
        const Acc<T> a = Element(lhs[e], i);
        if constexpr (kKind == Kind::kCopy) reduction.Add(i, a, place);
        if constexpr (kKind == Kind::kScaled)
          reduction.values.at[i] = fma(a, Element(rhs[e], 0), reduction.values.at[i]);
        if constexpr (kKind == Kind::kAny)
          reduction.Add(i, Combine(p.op, a, Element(rhs[e], i)), place);
      }
    }
  });
  reduction.Finish(p, group, work, column, work.exists() && group.split == 0);
}

template <class T>
void QueueSpmm(const kernel::Spmm& args, int pack, void (*kernel)(SpmmParams<T>)) {
  const bool copies = args.op == MessageOp::kCopy;
  const Broadcast::Axis inner = args.broadcast.axes.back();
  const NDArray x = Aligned(args.x ? args.x : args.w, inner.lhs == 0 ? 1 : pack);
  const NDArray w = copies ? NDArray() : Aligned(args.w, inner.rhs == 0 ? 1 : pack);
  const bool direct = HasAlignedPacks(args.out, pack);
  const NDArray out =
      direct ? args.out : Scratch(args.out, ToShape(args.out.shape()), args.out.dtype());
  const RowPlan plan(args.csr);
  const RowResults results(plan.rows(), out, args.arg);
  const Layout layout = Layout::For(args.broadcast.width / pack);
  const Ids w_rows(!args.w ? args.csr.indices : (args.stored ? NDArray() : args.csr.edge_ids));
  Queue(out, layout.Threads(plan.rows().items()), kernel,
        SpmmParams<T>{plan.rows(), layout, Matrix<T>(x), Matrix<T>(w), w_rows,
                      ColumnMap(args.broadcast), args.op, args.reduce, results.As<T>()});
  results.Finish(args.reduce);
  if (!direct) CopyElements(args.out, out);
}

void Run(const kernel::Spmm& args) {
  const DType dtype = args.out.dtype();
  const Broadcast::Axis inner = args.broadcast.axes.back();
  const bool sums = args.reduce <= Reducer::kMean;
  const bool copies = args.op == MessageOp::kCopy;
  if (copies || (sums && args.op == MessageOp::kMul && (inner.rhs == 0 || inner.extent == 1))) {
    return DispatchPack(dtype, inner.extent, [&]<class T, int kV>(Tag<T>, PackSize<kV>) {
      const auto copy = sums ? Spmm<T, kV, Kind::kCopy, Sum> : Spmm<T, kV, Kind::kCopy, Extreme>;
      QueueSpmm<T>(args, kV, copies ? copy : Spmm<T, kV, Kind::kScaled, Sum>);
    });
  }
  DispatchFullPack(dtype, inner.extent, [&]<class T, int kV>(Tag<T>, PackSize<kV>) {
    QueueSpmm<T>(args, kV, sums ? Spmm<T, kV, Kind::kAny, Sum> : Spmm<T, kV, Kind::kAny, Extreme>);
  });
}

// The front file has put the weights in order, and a GPU's cache needs no tiles.
void Run(const kernel::Prepare& args) { const RowPlan plan(args.csr); }

GRT_CUDA_KERNEL(Spmm);
GRT_CUDA_KERNEL(Prepare);

}  // namespace
}  // namespace graphrt::cuda
