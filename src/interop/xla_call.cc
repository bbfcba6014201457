// Lets XLA call packed functions, with no Python on the way.
//
// Whatever is static in a call, such as the graph, is bound into a function of the arrays alone. A
// compiled program names that function in the registry, and one handler runs them all.
#include <graphrt/array/dense.h>
#include <graphrt/runtime/parallel.h>
#include <graphrt/runtime/registry.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <vector>

#include "array/core/checks.h"
#include "array/message/features.h"
#include "interop/padded_edges.h"
#include "interop/xla_abi.h"
#include "runtime/contention.h"

namespace graphrt {
namespace {

using MaybePadded = std::optional<PaddedEdges>;

const PaddedEdges& Required(const MaybePadded& edges) {
  if (!edges) Fail(ErrorKind::kValue, "a pattern speaks of edges, but no layout was bound");
  return *edges;
}

// In a pattern, bytes stand for what is not static. "edges" is the padded graph. Any other is the
// next input: "array" as it is, "seed" as its 64 bits, and "edge rows" or "edge ids" as the graph
// of the real edges numbers them.
Value Substitute(const Value& pattern, const MaybePadded& edges, Args& inputs) {
  if (pattern.tag() == kGRTList) {
    std::vector<Value> items = pattern.list();
    for (Value& item : items) item = Substitute(item, edges, inputs);
    return Value::List(std::move(items));
  }
  if (pattern.tag() != kGRTBytes) return pattern;
  if (pattern.bytes() == "edges") return ValueTraits<Graph>::Pack(Required(edges).graph());
  if (inputs.empty()) Fail(ErrorKind::kType, "a bound function has too few arguments");
  Value input = std::exchange(inputs, inputs.subspan(1)).front();
  if (pattern.bytes() == "edge rows") return Required(edges).RealRows(input.As<NDArray>());
  if (pattern.bytes() == "edge ids") return Required(edges).RealIds(input.As<NDArray>());
  if (pattern.bytes() != "seed") return input;
  const NDArray words = input.As<NDArray>().CopyTo(kCpu);
  int64_t seed = 0;
  if (words.size() * words.dtype().size() != sizeof seed)
    Fail(ErrorKind::kValue, "a seed must have 64 bits");
  std::memcpy(&seed, words.raw_data(), sizeof seed);
  return seed;
}

// The result is a list of the arrays that `function` returns. With a `layout`, which has the fields
// of PaddedEdges::Layout, the first inputs are a padded graph, and `results` has a word of the
// patterns for each of those arrays.
PackedFunc Bind(const PackedFunc& function, const Value& pattern,
                const std::optional<Shape>& layout, const Value& results) {
  if (layout && layout->size() != 4) Fail(ErrorKind::kValue, "bind: layout must have 4 numbers");
  const std::vector<Value> kinds = layout ? results.As<std::vector<Value>>() : std::vector<Value>();
  const std::string_view signature = function.object()->signature();
  return {
      Cat(signature.substr(0, signature.find('(')), "()"), [=](Args inputs) {
        MaybePadded edges;
        if (layout) {
          const Shape& fields = *layout;
          edges.emplace(PaddedEdges::Layout{fields[0], fields[1], fields[2] != 0, fields[3] != 0},
                        inputs);
        }
        const Value result = function.CallPacked(Substitute(pattern, edges, inputs).list());
        std::vector<Value> arrays = result.tag() == kGRTList ? result.list() : std::vector{result};
        std::erase_if(arrays, [](const Value& item) { return item.is_none(); });
        for (size_t i = 0; i < std::min(kinds.size(), arrays.size()); ++i) {
          const std::string_view kind = kinds[i].tag() == kGRTBytes ? kinds[i].bytes() : "";
          if (kind == "edge rows") arrays[i] = Required(edges).PaddedRows(arrays[i].As<NDArray>());
          if (kind == "edge ids") arrays[i] = Required(edges).PaddedIds(arrays[i].As<NDArray>());
        }
        return Value::List(std::move(arrays));
      }};
}

// Leaves the results of a bound function in `buffers`, with no copy where it can.
void CallInto(const PackedFunc& function, Args inputs, const std::vector<NDArray>& buffers) {
  const ResultBuffers offer(buffers);
  auto results = function.CallPacked(inputs).As<std::vector<NDArray>>();
  const auto is_in = [](const NDArray& result, const NDArray& buffer) {
    return result.raw_data() == buffer.raw_data() && result.is_contiguous();
  };
  // One that lies in another's buffer gets out of the way first.
  for (size_t i = 0; i < buffers.size(); ++i) {
    for (size_t other = 0; other < buffers.size(); ++other) {
      if (other != i && MayOverlap(results.at(i), buffers[other])) results[i] = Clone(results[i]);
    }
  }
  for (size_t i = 0; i < buffers.size(); ++i) {
    if (!is_in(results.at(i), buffers[i])) Copy(buffers[i], results[i]);
  }
}

// Applies a bound function to each slice of the inputs that `stacked` lists, and stacks the
// results, which have `shapes` and `dtypes`. An input with one slice serves every call. `work` is a
// slice's.
PackedFunc OverSlices(const PackedFunc& function, const Shape& stacked,
                      const std::vector<Shape>& shapes, const std::vector<DType>& dtypes,
                      int64_t work) {
  if (stacked.empty() || shapes.empty() || shapes[0].empty() || dtypes.size() != shapes.size())
    Fail(ErrorKind::kValue, "over_slices: needs a stacked input, and stacked results with dtypes");
  const int64_t count = shapes[0][0];
  if (count < 1) Fail(ErrorKind::kValue, "over_slices: count must be at least 1");
  return {function.object()->signature(), [=](Args whole) {
            const std::vector<Value> given(whole.begin(), whole.end());
            const Device device = given.at(stacked[0]).As<NDArray>().device();
            std::vector<NDArray> results;
            for (size_t i = 0; i < shapes.size(); ++i) {
              const NDArray offered = ResultBuffers::Claim(shapes[i], dtypes[i], device);
              results.push_back(offered ? offered : NDArray::Empty(shapes[i], dtypes[i], device));
            }
            // Slices that are too small to share among threads go to one each.
            const bool apart = device == kCpu && work > 0 && WorkersFor(work) == 1;
            const int workers = apart ? WorkersFor(std::min(count, INT64_MAX / work) * work) : 1;
            ParallelFor(count, workers, [&](int64_t slice, int) {
              std::vector<Value> inputs = given;
              for (const int64_t i : stacked) {
                const auto all = given.at(i).As<NDArray>();
                inputs[i] = Select(all, 0, all.ndim() > 0 && all.shape(0) == 1 ? 0 : slice);
              }
              std::vector<NDArray> parts = results;
              for (NDArray& part : parts) part = Select(part, 0, slice);
              CallInto(function, inputs, parts);
            });
            return results;
          }};
}

// XLA's large buffers are fresh from the system at each step, and faulting them in by small pages
// takes as long as the kernel does.
void AdviseHugePages(const NDArray& buffer) {
  constexpr uintptr_t kHugePage = 2 << 20;
  const auto bytes = static_cast<uintptr_t>(buffer.size() * buffer.dtype().size());
  const uintptr_t head = -reinterpret_cast<uintptr_t>(buffer.raw_data()) % kHugePage;
  if (bytes < head + kHugePage) return;
  madvise(static_cast<char*>(buffer.raw_data()) + head, (bytes - head) / kHugePage * kHugePage,
          MADV_HUGEPAGE);
}

DType DTypeOfElement(int element) {
  static const std::map<int, DType> kDTypes = {
      {xla::kPRED, kBool},        {xla::kS8, {kDLInt, 8}},       {xla::kS16, {kDLInt, 16}},
      {xla::kS32, kInt32},        {xla::kS64, kInt64},           {xla::kU8, kUInt8},
      {xla::kU16, {kDLUInt, 16}}, {xla::kU32, {kDLUInt, 32}},    {xla::kU64, {kDLUInt, 64}},
      {xla::kF16, kFloat16},      {xla::kBF16, kBFloat16},       {xla::kF32, kFloat32},
      {xla::kF64, kFloat64},      {xla::kC64, {kDLComplex, 64}}, {xla::kC128, {kDLComplex, 128}}};
  const auto found = kDTypes.find(element);
  if (found == kDTypes.end())
    Fail(ErrorKind::kType, "no kernel takes XLA's element type ", element);
  return found->second;
}

NDArray Borrow(const xla::Buffer& buffer, Device device, uint32_t flags) {
  return NDArray::Wrap({buffer.data, device, static_cast<int32_t>(buffer.rank),
                        DTypeOfElement(buffer.element), buffer.extents, nullptr, 0},
                       nullptr, nullptr, flags);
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
  std::vector<NDArray> buffers;
  for (const xla::Buffer* result : std::span(frame.results.items, frame.results.count))
    buffers.push_back(Borrow(*result, device, 0));
  if (device == kCpu) std::ranges::for_each(buffers, AdviseHugePages);
  const BusyHostScope beside_xla;
  CallInto(BoundFunction({name.data, name.size}), inputs, buffers);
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

GRT_REGISTER("xla.bind(function, pattern, layout, results)", Bind, {Value(), Value()});
GRT_REGISTER("xla.over_slices(function, stacked, shapes, dtypes, work)", OverSlices);
GRT_REGISTER("xla.handler(on_gpu)",
             [](bool on_gpu) {
               return reinterpret_cast<intptr_t>(on_gpu ? Handle<true> : Handle<false>);
             },
             {false});

}  // namespace graphrt
