// One number for each edge, read where it lies. Converting the array would cost a pass over every
// edge, and a sampler visits few of them.
#ifndef GRAPHRT_SRC_ARRAY_SPARSE_EDGE_VALUES_H_
#define GRAPHRT_SRC_ARRAY_SPARSE_EDGE_VALUES_H_

#include <graphrt/array/dense.h>

#include <cfloat>
#include <cstdint>
#include <string_view>

#include "array/core/dispatch.h"
#include "array/core/prefetch.h"
#include "array/sparse/adjacency.h"

namespace graphrt {

class EdgeValues {
 public:
  // An array that this class can read, from one real number for each edge. Null stays null.
  static NDArray Check(const Checker& check, std::string_view name, const NDArray& a,
                       const Adjacency& edges) {
    return Check(check, name, a, edges.device(), edges.count(Target::kEdge), "edges");
  }

  // The same for `count` of any items.
  static NDArray Check(const Checker& check, std::string_view name, const NDArray& a, Device device,
                       int64_t count, std::string_view items) {
    if (!a) return a;
    check.HasElements(name, a);
    check.OnDevice(name, a, "the graph", device);
    if (!RealTypes::Has(a.dtype()))
      check.Fail(ErrorKind::kType, name, " must hold real numbers, got ", a.dtype());
    if (a.ndim() != 1 || a.size() != count) {
      check.Fail(ErrorKind::kValue, name, " must have one number for each of ", count, " ", items,
                 ", got shape ", a.shape());
    }
    return DenseRows(a);
  }

  // Throws the value error for an entry that is not IsWeight.
  [[noreturn]] static void Refuse(const Checker& check, std::string_view name, const NDArray& a,
                                  int64_t at, std::string_view wanted = "finite and not negative") {
    check.Fail(ErrorKind::kValue, name, " must be ", wanted, ", but ", name, "[", at, "] is ",
               *Data<double>(Cast(Narrow(a, 0, at, 1).CopyTo(kCpu), kFloat64)));
  }

  GRT_INLINE static bool IsWeight(double value) { return value >= 0 && value <= DBL_MAX; }

  explicit EdgeValues(const NDArray& checked)
      : data_(Data<char>(checked)),
        stride_(checked ? RowStrideBytes(checked) : 0),
        code_(checked ? checked.dtype().code : 0),
        bits_(checked ? checked.dtype().bits : 0) {}

  GRT_INLINE double operator[](int64_t edge) const {
    const char* at = data_ + edge * stride_;
    if (code_ == kDLFloat)
      return bits_ == 32 ? As<float>(at) : bits_ == 64 ? As<double>(at) : Widen(As<Float16>(at));
    if (code_ == kDLBfloat) return Widen(As<BFloat16>(at));
    const int64_t whole = Whole(edge);
    return code_ == kDLInt ? static_cast<double>(whole)
                           : static_cast<double>(static_cast<uint64_t>(whole));
  }

  // For integers and bools, exactly. A uint64 beyond int64 wraps.
  GRT_INLINE int64_t Whole(int64_t edge) const {
    const char* at = data_ + edge * stride_;
    if (bits_ == 64) return As<int64_t>(at);
    return code_ == kDLInt ? Widened<int8_t, int16_t, int32_t>(at)
                           : Widened<uint8_t, uint16_t, uint32_t>(at);
  }

  void Prefetch(int64_t edge) const { FetchEarly(data_ + edge * stride_); }

  // The usual case, in a loop that is vectorised: false unless a run of them is contiguous, of
  // float32 or float64, and all positive and finite.
  GRT_INLINE bool CopyIfPositive(int64_t first, int64_t count, double* to) const {
    if (code_ != kDLFloat || bits_ < 32 || stride_ != bits_ / 8) return false;
    return bits_ == 32 ? CopyIfPositive(reinterpret_cast<const float*>(data_) + first, count, to)
                       : CopyIfPositive(reinterpret_cast<const double*>(data_) + first, count, to);
  }

 private:
  template <class T>
  GRT_INLINE static bool CopyIfPositive(const T* from, int64_t count, double* __restrict to) {
    constexpr T kGreatest = sizeof(T) == sizeof(float) ? FLT_MAX : DBL_MAX;
    int others = 0;
    for (int64_t i = 0; i < count; ++i) {
      to[i] = from[i];
      others |= !(from[i] > 0) | !(from[i] <= kGreatest);
    }
    return others == 0;
  }

  template <class T>
  GRT_INLINE static T As(const void* at) {
    return *static_cast<const T*>(at);
  }

  template <class T8, class T16, class T32>
  GRT_INLINE int64_t Widened(const void* at) const {
    return bits_ == 32 ? As<T32>(at) : bits_ == 16 ? As<T16>(at) : As<T8>(at);
  }

  const char* data_;
  int64_t stride_;
  uint8_t code_;
  uint8_t bits_;
};

}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_SPARSE_EDGE_VALUES_H_
