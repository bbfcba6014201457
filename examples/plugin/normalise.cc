// A plugin in C++. From Python:
//
//   grt.load_library("build/libnormalise.so")
//   grt.get_func("example.normalise")(x, 1.0)
#include <graphrt/stable/ops.h>

namespace {

namespace grt = graphrt::stable;

// Scales each row of a matrix so that its greatest element is `peak`.
grt::Tensor Normalise(const grt::Tensor& x, float peak) {
  if (x.ndim() != 2 || x.device().device_type != kDLCPU) {
    throw grt::Error(kGRTValueError, "example.normalise: x must be a matrix on the CPU");
  }
  grt::Tensor out = grt::Cast(x, grt::DTypeOf<float>());  // A row-major copy, whatever x is.
  const grt::Tensor greatest = grt::Amax(out, {1});
  auto* values = out.data<float>();
  const auto* divisors = greatest.data<const float>();
  const int64_t width = out.shape()[1];
  for (int64_t i = 0, size = out.size(); i < size; ++i) values[i] *= peak / divisors[i / width];
  return out;
}

}  // namespace

GRT_STABLE_PLUGIN() { grt::Register("example.normalise(x, peak)", Normalise); }
