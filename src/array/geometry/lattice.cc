// Checks periodic cells, and shortens their vectors by the method of Lenstra, Lenstra and Lovász
// (1982).
#include <graphrt/array/dense.h>

#include <algorithm>
#include <array>
#include <cfloat>

#include "array/core/dispatch.h"
#include "array/geometry/images.h"
#include "runtime/machine.h"

namespace graphrt::array {
namespace {

using Vector = std::array<double, 3>;

double Dot(const Vector& a, const Vector& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

void AddMultiple(Vector& to, double times, const Vector& from) {
  for (int axis = 0; axis < 3; ++axis) to[axis] += times * from[axis];
}

// Up to three vectors, each a whole combination of a cell's.
class Basis {
 public:
  Basis(const double* cell, const std::array<bool, 3>& periodic) {
    for (int i = 0; i < 3; ++i) {
      std::copy_n(cell + ptrdiff_t{3} * i, 3, cell_[i].begin());
      if (periodic[i]) steps_[count_++][i] = 1;
    }
    Orthogonalize();
  }

  // Whether a vector lies among the others, to within some relative error.
  bool IsSingular(double error) const {
    for (int i = 0; i < count_; ++i) {
      const double height = Dot(across_[i], across_[i]);
      if (!(height > error * error * Dot(vectors_[i], vectors_[i])) || !std::isnormal(height))
        return true;
    }
    return false;
  }

  void Reduce() {
    constexpr int kMostSwaps = 1000;  // Rounding could make it cycle. Any basis is a right one.
    for (int k = 1, swaps = 0; k < count_ && swaps < kMostSwaps;) {
      for (int j = k - 1; j >= 0; --j) {
        AddMultiple(steps_[k], -std::round(along_[k][j]), steps_[j]);
        Orthogonalize();
      }
      const double share = 0.99 - along_[k][k - 1] * along_[k][k - 1];
      if (Dot(across_[k], across_[k]) >= share * Dot(across_[k - 1], across_[k - 1])) {
        ++k;
        continue;
      }
      std::swap(steps_[k], steps_[k - 1]);
      Orthogonalize();
      k = std::max(k - 1, 1);
      ++swaps;
    }
  }

  Lattice ToLattice(double r) const {
    constexpr double kSpare = 1e-3;  // Of a vector: far more than rounding moves a point.
    Lattice lattice{};
    std::array<Vector, 3> duals{};
    for (int i = count_ - 1; i >= 0; --i) {
      AddMultiple(duals[i], 1 / Dot(across_[i], across_[i]), across_[i]);
      for (int k = i + 1; k < count_; ++k) AddMultiple(duals[i], -along_[k][i], duals[k]);
      lattice.reach[i] = r * std::sqrt(Dot(duals[i], duals[i])) + kSpare;
    }
    for (int i = 0; i < 3; ++i) {
      std::ranges::copy(cell_[i], lattice.cell[i]);
      std::ranges::copy(steps_[i], lattice.steps[i]);
      std::ranges::copy(duals[i], lattice.duals[i]);
      if (std::ranges::all_of(steps_, [&](const Vector& step) { return step[i] == 0; })) continue;
      for (const double coordinate : cell_[i]) lattice.extent += std::abs(coordinate);
    }
    return lattice;
  }

 private:
  void Orthogonalize() {
    for (int i = 0; i < count_; ++i) {
      vectors_[i] = {};
      for (int k = 0; k < 3; ++k) AddMultiple(vectors_[i], steps_[i][k], cell_[k]);
      across_[i] = vectors_[i];
      for (int j = 0; j < i; ++j) {
        along_[i][j] = Dot(across_[i], across_[j]) / Dot(across_[j], across_[j]);
        AddMultiple(across_[i], -along_[i][j], across_[j]);
      }
    }
  }

  int count_ = 0;
  std::array<Vector, 3> cell_{};
  std::array<Vector, 3> steps_{};
  std::array<Vector, 3> vectors_{};
  std::array<Vector, 3> across_{};  // The part of each that is orthogonal to those before,
  std::array<Vector, 3> along_{};   // and how much it has of each of theirs.
};

// On the host, with this shape for each structure.
NDArray ForEachStructure(const Checker& check, std::string_view name, const NDArray& given,
                         int64_t structures, Shape shape, DType dtype, std::string_view forms) {
  const bool is_shared = std::ranges::equal(given.shape(), shape);
  shape.insert(shape.begin(), structures);
  if (!is_shared && !std::ranges::equal(given.shape(), shape) &&
      (dtype != kBool || given.ndim() > 0)) {
    check.Fail(ErrorKind::kValue, name, " must have shape ", forms, " or ", shape, ", got ",
               given.shape());
  }
  return Cast(BroadcastTo(given.CopyTo(kCpu), shape), dtype);
}

}  // namespace

NDArray Lattices(const Checker& check, const Points& points, const NDArray& cell,
                 const NDArray& pbc, double r) {
  constexpr double kImageBytes = 96;  // With its place in the tree.
  const int64_t structures = points.structures();
  check.HasElements("cell", cell);
  if (pbc) check.HasElements("pbc", pbc);
  if (!RealTypes::Has(cell.dtype()))
    check.Fail(ErrorKind::kType, "cell must hold real numbers, got ", cell.dtype());
  if (pbc && pbc.dtype() != kBool && !pbc.dtype().is_integer())
    check.Fail(ErrorKind::kType, "pbc must hold bools, got ", pbc.dtype());
  if (points.dims() != 3)
    check.Fail(ErrorKind::kValue, "a cell needs points with 3 axes, got ", points.dims());
  const NDArray cells =
      ForEachStructure(check, "cell", cell, structures, {3, 3}, kFloat64, "(3, 3)");
  const NDArray periodic = ForEachStructure(check, "pbc", pbc ? pbc : Full({}, true, kBool),
                                            structures, {3}, kBool, "(), (3,)");
  NDArray lattices = NDArray::Empty({structures, sizeof(Lattice)}, kUInt8);
  static const double kMostImages =
      std::min<double>(INT32_MAX, static_cast<double>(UsableMemory()) / kImageBytes);
  double images = 0;
  for (int64_t s = 0; s < structures; ++s) {
    const auto name = [&] { return cell.ndim() == 2 ? std::string("cell") : Cat("cell[", s, "]"); };
    const double* own = Data<double>(cells) + 9 * s;
    const uint8_t* flags = Data<uint8_t>(periodic) + 3 * s;
    if (!std::all_of(own, own + 9, [](double value) { return std::isfinite(value); }))
      check.Fail(ErrorKind::kValue, name(), " holds NaN or an infinity");
    Basis basis(own, {flags[0] != 0, flags[1] != 0, flags[2] != 0});
    if (basis.IsSingular(cell.dtype() == kFloat32 ? 4 * FLT_EPSILON : 1e-9)) {
      check.Fail(ErrorKind::kValue, name(),
                 " is singular: a periodic vector is zero, or lies in the line or the plane of the "
                 "others; pbc turns an axis off");
    }
    basis.Reduce();
    const Lattice& lattice = Data<Lattice>(lattices)[s] = basis.ToLattice(r);
    auto count = static_cast<double>(points.SizeOf(s));
    for (const double reach : lattice.reach) count *= count > 0 ? 1 + 2 * reach : 0;
    images += count;
    if (!(images < kMostImages)) {
      check.Fail(ErrorKind::kMemory, "r is ", r, ", which reaches about ", std::round(images),
                 " periodic images up to ", name(), ": more than the memory holds");
    }
  }
  return lattices;
}

}  // namespace graphrt::array
