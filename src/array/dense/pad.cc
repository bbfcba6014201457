// Padding is copies between views: the interior, then each axis's borders from what is in place.
#include <algorithm>

#include "array/core/checks.h"
#include "array/core/packed_types.h"
#include "array/dense/kernels.h"

namespace graphrt {

template <>
struct ValueTraits<PadMode> {
  static PadMode Unpack(const Value& value) {
    return UnpackEnum<PadMode>(value, {"constant", "reflect", "replicate", "circular"});
  }
};

namespace {

constexpr Checker kPadCheck("pad");

struct Border {
  int axis;
  int64_t before;
  int64_t after;
};

std::vector<Border> Borders(const NDArray& a, const Shape& pad, bool crops_first) {
  if (pad.size() % 2 != 0 || pad.size() / 2 > a.shape().size()) {
    kPadCheck.Fail(ErrorKind::kValue, "pad must hold a pair for each of at most ", a.ndim(),
                   " axes, got ", pad);
  }
  std::vector<Border> borders;
  for (size_t i = 0; i < pad.size(); i += 2) {
    const Border border{a.ndim() - 1 - static_cast<int>(i / 2), pad[i], pad[i + 1]};
    const int64_t extent = a.shape(border.axis);
    const auto [lesser, greater] = std::minmax(border.before, border.after);
    if (lesser < 0 &&
        -(lesser + 1) - extent >= (crops_first ? std::min<int64_t>(greater, 0) : greater)) {
      kPadCheck.Fail(ErrorKind::kValue, "pad ", pad, " crops more than the ", extent,
                     " entries of axis ", border.axis);
    }
    borders.push_back(border);
  }
  return borders;
}

NDArray Crop(NDArray a, const std::vector<Border>& borders) {
  for (const auto& [axis, before, after] : borders) {
    const int64_t start = std::max<int64_t>(-before, 0);
    a = Narrow(a, axis, start, a.shape(axis) - start - std::max<int64_t>(-after, 0));
  }
  return a;
}

void CheckReach(const Border& border, int64_t extent, PadMode mode) {
  const int64_t amount = std::max(border.before, border.after);
  const int64_t limit = mode == PadMode::kReflect ? extent - 1 : extent;
  if (amount == 0 || mode == PadMode::kConstant || (mode == PadMode::kReplicate && extent > 0))
    return;
  if (amount > limit) {
    kPadCheck.Fail(ErrorKind::kValue, "in this mode axis ", border.axis, ", of ", extent,
                   " entries, can be padded by at most ", std::max<int64_t>(limit, 0), ", got ",
                   amount);
  }
}

// `border` lies along `axis` on the near or the far side of `inner`.
void FillBorder(const NDArray& border, const NDArray& inner, int axis, bool far, PadMode mode,
                Scalar value) {
  const int64_t length = border.shape(axis);
  const int64_t extent = inner.shape(axis);
  if (mode == PadMode::kConstant) {
    const bool zero = value == Scalar(int64_t{0});
    return zero ? Zero(border) : Fill(border, value);
  }
  if (border.size() == 0) return;
  NDArray source;
  if (mode == PadMode::kReflect) source = Slice(inner, axis, far ? extent - 2 : length, length, -1);
  if (mode == PadMode::kReplicate) source = Slice(inner, axis, far ? extent - 1 : 0, length, 0);
  if (mode == PadMode::kCircular) source = Slice(inner, axis, far ? 0 : extent - length, length, 1);
  Launch(border.device(), kernel::Copy{border, source});
}

NDArray Extend(const NDArray& a, std::vector<Border> borders, PadMode mode, Scalar value) {
  Shape shape = ToShape(a.shape());
  for (Border& border : borders) {
    border.before = std::max<int64_t>(border.before, 0);
    border.after = std::max<int64_t>(border.after, 0);
    int64_t& extent = shape[border.axis];
    CheckReach(border, extent, mode);
    if (__builtin_add_overflow(extent, border.before, &extent) ||
        __builtin_add_overflow(extent, border.after, &extent)) {
      kPadCheck.Fail(ErrorKind::kMemory, "axis ", border.axis,
                     " would have more than 2^63 entries");
    }
  }
  // stages[i] spans the whole of the first i padded axes, and the interior of the others.
  std::vector<NDArray> stages(borders.size() + 1, kPadCheck.EmptyAs(a, shape));
  for (size_t i = borders.size(); i-- > 0;) {
    stages[i] = Narrow(stages[i + 1], borders[i].axis, borders[i].before, a.shape(borders[i].axis));
  }
  Copy(stages.front(), a);
  for (size_t i = 0; i < borders.size(); ++i) {
    const auto [axis, before, after] = borders[i];
    FillBorder(Narrow(stages[i + 1], axis, 0, before), stages[i], axis, false, mode, value);
    FillBorder(Narrow(stages[i + 1], axis, shape[axis] - after, after), stages[i], axis, true, mode,
               value);
  }
  return stages.back();
}

}  // namespace

NDArray Pad(const NDArray& a, const Shape& pad, PadMode mode, Scalar value) {
  kPadCheck.HasElements("a", a);
  // As in PyTorch, a reflection or replica can show entries that are cropped away; a wrap cannot.
  const bool crops_first = mode == PadMode::kConstant || mode == PadMode::kCircular;
  const std::vector<Border> borders = Borders(a, pad, crops_first);
  if (mode != PadMode::kConstant && std::visit([](auto number) { return number != 0; }, value)) {
    kPadCheck.Fail(ErrorKind::kValue, "value must be 0 unless the mode is 'constant'");
  }
  if (crops_first) return Extend(Crop(a, borders), borders, mode, value);
  return Contiguous(Crop(Extend(a, borders, mode, value), borders));
}

GRT_REGISTER("array.pad(a, pad, mode, value)", Pad);

}  // namespace graphrt
