#include "array/geometry/images.h"

#include <graphrt/array/dense.h>
#include <graphrt/array/ids.h>

#include "array/core/each.h"
#include "array/dense/id_checks.h"
#include "array/dense/take.h"

namespace graphrt::array {

Images Images::Of(const Checker& check, std::string_view name, const Points& points,
                  const NDArray& lattices, bool with_images) {
  constexpr int64_t kCost = 64;
  const Device device = points.device();
  const NDArray counts = NDArray::Empty({points.size()}, kInt64, device);
  const NDArray greatest_shifts = NewEmpty(counts, {points.size()}, kInt32);
  const kernel::CountImages source{Data<int64_t>(counts),     Data<int32_t>(greatest_shifts),
                                   Data<double>(points.rows), Data<int32_t>(points.structure_of),
                                   Data<Lattice>(lattices),   with_images};
  ForEach(device, points.size(), source, kCost);
  const auto [least, greatest] = IdRange(greatest_shifts);
  if (points.size() > 0 && least < 0) {
    const int64_t far = FirstTrue(Binary(BinaryOp::kLt, counts, Scalar(int64_t{0})));
    check.Fail(ErrorKind::kValue, name, "[", far,
               "] is too many cells away from its own for a shift to fit in int32");
  }
  const NDArray offsets = Cumsum(counts, true);
  const NDArray ends = Take(offsets, points.offsets).CopyTo(kCpu);
  Shape bounds(Data<int64_t>(ends), Data<int64_t>(ends) + ends.size());
  const int64_t total = bounds.back();
  if (total >= INT32_MAX) check.Fail(ErrorKind::kMemory, total, " periodic images are too many");
  Images images{{NDArray::Empty({total, 3}, kFloat64, device), std::move(bounds)},
                NDArray::Empty({total, sizeof(Image)}, kUInt8, device),
                NDArray::Empty({points.size()}, kInt32, device),
                std::max<int64_t>(greatest, 0)};
  ForEach(device, points.size(),
          kernel::PlaceImages{Data<double>(images.moved.rows), Data<Image>(images.records),
                              Data<int32_t>(images.home_of), Data<int64_t>(offsets), source},
          kCost + 16 * total / (points.size() + 1));
  return images;
}

}  // namespace graphrt::array
