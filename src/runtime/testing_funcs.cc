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

GRT_REGISTER("testing.nop", [](Args) {});
GRT_REGISTER("testing.echo", [](Args args) { return args.empty() ? Value() : args[0]; });
GRT_REGISTER("testing.apply", Apply);
GRT_REGISTER("testing.apply_on_thread",
             [](Args args) { return std::async(std::launch::async, Apply, args).get(); });

}  // namespace graphrt
