// Lets XLA call packed functions, with no Python on the way.
//
// Whatever is static in a call, such as the graph, is bound into a function of the arrays alone. A
// compiled program names that function in the registry, and one handler runs them all.
#include <graphrt/array/dense.h>
#include <graphrt/runtime/registry.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "array/core/checks.h"
#include "interop/xla_abi.h"

namespace graphrt {
namespace {

// In a pattern, the bytes "array" stand for the next input, and "seed" for its 64 bits.
Value Substitute(const Value& pattern, Args& inputs) {
  if (pattern.tag() == kGRTList) {
    std::vector<Value> items = pattern.list();
    for (Value& item : items) item = Substitute(item, inputs);
    return Value::List(std::move(items));
  }
  if (pattern.tag() != kGRTBytes) return pattern;
  if (inputs.empty()) Fail(ErrorKind::kType, "a bound function has too few arguments");
  Value input = std::exchange(inputs, inputs.subspan(1)).front();
  if (pattern.bytes() != "seed") return input;
  const NDArray words = input.As<NDArray>().CopyTo(kCpu);
  int64_t seed = 0;
  if (words.size() * words.dtype().size() != sizeof seed)
    Fail(ErrorKind::kValue, "a seed must have 64 bits");
  std::memcpy(&seed, words.raw_data(), sizeof seed);
  return seed;
}

// The result is a list of the arrays that `function` returns.
PackedFunc Bind(const PackedFunc& function, const Value& pattern) {
  return {function.object()->signature(), [=](Args inputs) {
            const Value result = function.CallPacked(Substitute(pattern, inputs).list());
            std::vector<Value> arrays =
                result.tag() == kGRTList ? result.list() : std::vector{result};
            std::erase_if(arrays, [](const Value& item) { return item.is_none(); });
            return Value::List(std::move(arrays));
          }};
}

NDArray Borrow(const xla::Buffer& buffer, Device device, uint32_t flags) {
  const auto wrap = [&](DType dtype) {
    return NDArray::Wrap(
        {buffer.data, device, static_cast<int32_t>(buffer.rank), dtype, buffer.extents, nullptr, 0},
        nullptr, nullptr, flags);
  };
  switch (buffer.element) {
    case xla::kS32:
      return wrap(kInt32);
    case xla::kS64:
      return wrap(kInt64);
    case xla::kF16:
      return wrap(DTypeOf<Float16>());
    case xla::kF32:
      return wrap(kFloat32);
    case xla::kF64:
      return wrap(kFloat64);
    case xla::kBF16:
      return wrap(DTypeOf<BFloat16>());
    default:
      Fail(ErrorKind::kType, "no kernel takes XLA's element type ", buffer.element);
  }
}

PackedFunc BoundFunction(std::string_view name) {
  try {
    return GetFunc(name);
  } catch (const Error&) {
    Fail(ErrorKind::kValue,
         "this program was compiled with a graph that is not in this process, or ",
         "no longer alive: a saved program cannot carry its graph, so compile the function again");
  }
}

void Execute(const xla::CallFrame& frame, Device device) {
  const auto& name = *static_cast<const xla::Text*>(frame.attributes.items[0]);
  std::vector<Value> inputs;
  for (const xla::Buffer* input : std::span(frame.inputs.items, frame.inputs.count))
    inputs.emplace_back(Borrow(*input, device, kGRTArrayReadOnly));
  const auto results =
      BoundFunction({name.data, name.size}).CallPacked(inputs).As<std::vector<NDArray>>();
  for (int64_t i = 0; i < frame.results.count; ++i)
    Copy(Borrow(*frame.results.items[i], device, 0), results.at(i));
}

// XLA says which stream, and the buffers' addresses say which GPU. An empty buffer has no address.
void* ExecuteOnGpu(const xla::CallFrame& frame) {
  xla::StreamRequest request{{sizeof request, nullptr}, frame.context, nullptr};
  if (void* error = frame.api->get_stream(&request)) return error;
  for (const xla::Buffer* result : std::span(frame.results.items, frame.results.count)) {
    if (std::count(result->extents, result->extents + result->rank, 0) > 0) continue;
    if (cuda::DeviceCount() == 0) cuda::BackendFor(0);  // It throws, to say why.
    const std::optional<Device> device = cuda::BackendIfLoaded()->Locate(result->data, {});
    if (!device || device->device_type != kDLCUDA)
      Fail(ErrorKind::kRuntime, "XLA's result is not in a GPU's memory");
    const auto stream =
        std::max(reinterpret_cast<cuda::Stream>(request.stream), cuda::kDefaultStream);
    const cuda::FrameworkScope scope(device->device_id, stream, std::nullopt);
    Execute(frame, *device);
    break;
  }
  return nullptr;
}

// Its one attribute is the function's name.
template <bool kOnGpu>
void* Handle(xla::CallFrame* frame) noexcept {
  if (const xla::Extension* asked = frame->header.extensions;
      asked && asked->type == xla::kMetadataExtension) {
    // XLA refuses a version later than its own. In 0.1, it asks without saying which that is.
    const int minor = frame->api ? std::min(frame->api->version.minor, xla::kMinorVersion) : 1;
    asked->metadata->version = {{sizeof(xla::Version), nullptr}, 0, minor};
    asked->metadata->traits = 0;
    return nullptr;
  }
  try {
    if (kOnGpu) return ExecuteOnGpu(*frame);
    Execute(*frame, kCpu);
    return nullptr;
  } catch (const std::exception& error) {
    xla::ErrorRequest request{{offsetof(xla::ErrorRequest, code) + sizeof(int), nullptr},
                              error.what(),
                              xla::kInvalidArgument};
    return frame->api->create_error(&request);
  }
}

}  // namespace

GRT_REGISTER("xla.bind(function, pattern)", Bind);
GRT_REGISTER("xla.handler(on_gpu)",
             [](bool on_gpu) {
               return reinterpret_cast<intptr_t>(on_gpu ? Handle<true> : Handle<false>);
             },
             {false});

}  // namespace graphrt
