// One number for each edge, read where it lies. Converting the array would cost a pass over every
// edge, and a sampler visits few of them.
#ifndef GRAPHRT_SRC_ARRAY_EDGE_VALUES_H_
#define GRAPHRT_SRC_ARRAY_EDGE_VALUES_H_

#include <graphrt/array/dense.h>

#include <cfloat>
#include <cstdint>
#include <string_view>

#include "array/adjacency.h"
#include "array/dispatch.h"

namespace graphrt {

class EdgeValues {
 public:
  // An array that this class can read, from one real number for each edge. Null stays null.
  static NDArray Check(const Checker& check, std::string_view name, const NDArray& a,
                       const Adjacency& edges) {
    if (!a) return a;
    check.HasElements(name, a);
    check.OnDevice(name, a, "the graph", edges.device());
    if (!RealTypes::Has(a.dtype()))
      check.Fail(ErrorKind::kType, name, " must hold real numbers, got ", a.dtype());
    if (a.ndim() != 1 || a.size() != edges.count(Target::kEdge)) {
      check.Fail(ErrorKind::kValue, name, " must have one number for each of ",
                 edges.count(Target::kEdge), " edges, got shape ", a.shape());
    }
    return KindOf(a.dtype()) == Kind::kOther ? Cast(a, kFloat64) : DenseRows(a);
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
        kind_(checked ? KindOf(checked.dtype()) : Kind::kOther) {}

  GRT_INLINE const void* Address(int64_t edge) const { return data_ + edge * stride_; }

  GRT_INLINE double operator[](int64_t edge) const {
    const void* at = Address(edge);
    if (kind_ == Kind::kFloat) return *static_cast<const float*>(at);
    if (kind_ == Kind::kDouble) return *static_cast<const double*>(at);
    if (kind_ == Kind::kByte) return *static_cast<const uint8_t*>(at);
    if (kind_ == Kind::kInt) return *static_cast<const int32_t*>(at);
    if (kind_ == Kind::kLong) return static_cast<double>(*static_cast<const int64_t*>(at));
    if (kind_ == Kind::kHalf) return Widen(*static_cast<const Float16*>(at));
    return Widen(*static_cast<const BFloat16*>(at));
  }

 private:
  enum class Kind : uint8_t { kFloat, kDouble, kByte, kInt, kLong, kHalf, kBrain, kOther };

  static Kind KindOf(DType dtype) {
    if (dtype == kFloat32) return Kind::kFloat;
    if (dtype == kFloat64) return Kind::kDouble;
    if (dtype == kBool || dtype == kUInt8) return Kind::kByte;
    if (dtype == kInt32) return Kind::kInt;
    if (dtype == kInt64) return Kind::kLong;
    if (dtype == DTypeOf<Float16>()) return Kind::kHalf;
    return dtype == DTypeOf<BFloat16>() ? Kind::kBrain : Kind::kOther;
  }

  const char* data_;
  int64_t stride_;
  Kind kind_;
};

}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_EDGE_VALUES_H_
