// Where items put their results: a whole row's in the result, and a chunk's in its slot.
#ifndef GRAPHRT_SRC_ARRAY_MESSAGE_CUDA_RESULTS_CUH_
#define GRAPHRT_SRC_ARRAY_MESSAGE_CUDA_RESULTS_CUH_

#include "array/message/cuda/features.cuh"
#include "array/message/cuda/hubs.cuh"

namespace graphrt::cuda {

template <class T>
struct Results {
  template <int kV>
  __device__ void Store(const Item& work, int64_t column, const Pack<Acc<T>, kV>& values) const {
    work.in_hub() ? slots.Store(work.slot, column, values) : out.Store(work.row, column, values);
  }

  __device__ void StoreArg(const Item& work, int64_t column, int64_t edge) const {
    (work.in_hub() ? slot_args + work.slot * width : out_args + work.row * width)[column] = edge;
  }

  Matrix<T> out;
  Matrix<Acc<T>> slots;
  int64_t* out_args;  // Both are null without an arg.
  int64_t* slot_args;
  int64_t width;
};

// Owns the slots of one result. `out` has aligned packs; it and `arg` may be null.
class RowResults {
 public:
  RowResults(const RowItems& rows, const NDArray& out, const NDArray& arg = {});

  template <class T>
  Results<T> As() const {
    return {Matrix<T>(out_), Matrix<Acc<T>>(values_), Data<int64_t>(arg_), Data<int64_t>(args_),
            width_};
  }

  // Combines each hub's chunks, in order.
  void Finish(Reducer reduce = Reducer::kSum) const;

 private:
  RowItems rows_;
  NDArray out_;
  NDArray arg_;
  int64_t width_;
  NDArray values_;
  NDArray args_;
};

}  // namespace graphrt::cuda

#endif  // GRAPHRT_SRC_ARRAY_MESSAGE_CUDA_RESULTS_CUH_
