// Functions for testing and timing a language binding.
#include <graphrt/runtime/registry.h>

#include <future>

namespace graphrt {
namespace {

Value Apply(Args args) {
  if (args.empty() || args[0].tag() != kGRTFunction) {
    Fail(ErrorKind::kType, "testing.apply: the first argument must be a function");
  }
  return args[0].As<PackedFunc>().CallPacked(args.subspan(1));
}

}  // namespace

// Gives tests any layout on any device.
GRT_REGISTER("testing.view(a, dtype, shape, strides, byte_offset)",
             [](const NDArray& a, DType dtype, Shape shape, Shape strides, uint64_t offset) {
               if (shape.size() != strides.size())
                 Fail(ErrorKind::kValue, "testing.view: each axis needs a stride");
               return a.View({a.raw_data(), a.device(), static_cast<int32_t>(shape.size()), dtype,
                              shape.data(), strides.data(), offset});
             });
GRT_REGISTER("testing.nop", [](Args) {});
GRT_REGISTER("testing.echo", [](Args args) { return args.empty() ? Value() : args[0]; });
GRT_REGISTER("testing.apply", Apply);
GRT_REGISTER("testing.apply_on_thread",
             [](Args args) { return std::async(std::launch::async, Apply, args).get(); });

}  // namespace graphrt
