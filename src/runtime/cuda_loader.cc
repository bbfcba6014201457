// Loads the CUDA library on first use, and holds each thread's CUDA settings.
#include "runtime/cuda_loader.h"

#include <dlfcn.h>
#include <graphrt/runtime/registry.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>
#include <vector>

#include "runtime/cuda_backend.h"
#include "runtime/lazy.h"
#include "runtime/ndarray/array_access.h"
#include "runtime/ndarray/layout.h"

namespace graphrt::cuda {
namespace {

struct Loaded {
  const Backend* backend = nullptr;
  std::string why_not;
};

std::atomic<const Backend*> loaded_backend{nullptr};
thread_local std::map<int, Stream> current_streams;
thread_local std::optional<PackedFunc> result_allocator;

// Empty if there is none. The tests name their simulator in the environment.
std::string LibraryPath() {
  const char* path = std::getenv("GRAPHRT_CUDA_LIBRARY");
  return path ? path : InstalledLibrary();
}

Loaded Load() {
  const std::string path = LibraryPath();
  if (path.empty()) {
    return {nullptr, "this is a CPU-only build of graphrt; install graphrt[cuda12]==" GRT_VERSION
                     " or graphrt[cuda13]==" GRT_VERSION ", or build it where nvcc is on the PATH"};
  }
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library ? dlsym(library, kBackendEntryName) : nullptr;
  if (!entry) return {nullptr, Cat("graphrt's CUDA library cannot be loaded: ", dlerror())};
  try {
    loaded_backend = reinterpret_cast<BackendEntry>(entry)();
    return {loaded_backend};
  } catch (const Error& error) {
    return {nullptr, error.what()};
  }
}

const Loaded& TheLibrary() {
  static const auto* const kLibrary = new Lazy<Loaded>();
  return kLibrary->Get(Load);
}

Stream Checked(Stream stream) {
  if (stream >= kDefaultStream) return stream;
  Fail(ErrorKind::kValue, "stream must be 1 (the default), 2 (per thread) or a handle, got ",
       stream);
}

const Handle& EventOf(const Ref<Object>& object) {
  const auto* event = dynamic_cast<const Handle*>(object.get());
  if (event && event->type_name() == std::string_view("graphrt.cuda.Event")) return *event;
  Fail(ErrorKind::kType, "expected a CUDA event, got a ", object->type_name());
}

void HandOverArray(int device, Stream consumer, const std::optional<NDArray>& array) {
  Checked(consumer);
  const bool whole = !array || array->is_opaque() || array->device() != Device(kDLCUDA, device);
  if (const Backend* backend = BackendIfUsable(device))
    backend->HandOver(device, consumer, whole ? NDArray() : *array);
}

}  // namespace

std::string InstalledLibrary() {
  Dl_info self{};
  if (dladdr(&loaded_backend, &self) == 0) return {};
  const std::string core = self.dli_fname;
  const std::string folder = core.substr(0, core.rfind('/') + 1);
  if (GRT_WITH_CUDA) return folder + "libgraphrt_cuda.so";
  // A CUDA wheel is a package beside graphrt. It shares private types with the core, so its name
  // has the version. CUDA 12 comes first because it runs on every driver that 13 does.
  for (const int major : {12, 13}) {
    std::string path =
        Cat(folder, "../../graphrt_cuda", major, "/libgraphrt_cuda-" GRT_VERSION ".so");
    if (access(path.c_str(), F_OK) == 0) return path;
  }
  return {};
}

const Backend& BackendFor(int device) {
  const Loaded& library = TheLibrary();
  if (!library.backend)
    Fail(ErrorKind::kRuntime, "cuda:", device, " is not available: ", library.why_not);
  library.backend->CheckDevice(device);
  return *library.backend;
}

const Backend* BackendIfUsable(int device) {
  const Backend* backend = TheLibrary().backend;
  return backend && backend->Serves(device) ? backend : nullptr;
}

const Backend* BackendIfLoaded() noexcept { return loaded_backend; }

int DeviceCount() { return TheLibrary().backend ? TheLibrary().backend->DeviceCount() : 0; }

Stream CurrentStream(int device) {
  const auto found = current_streams.find(device);
  return found == current_streams.end() ? kDefaultStream : found->second;
}

void SetCurrentStream(int device, Stream stream) {
  Checked(stream);
  if (const Backend* backend = BackendIfLoaded()) backend->LeaveStream(device);
  current_streams[device] = stream;
}

void HandOver(int device, Stream consumer) { HandOverArray(device, consumer, std::nullopt); }

void NoteUse(const NDArray& array, Access access) {
  // Without a usable device there is no work to order, and the launch says why.
  if (const Backend* backend = BackendIfUsable(array.device().device_id))
    backend->NoteUse(array, access);
}

FrameworkScope::FrameworkScope(int device, Stream stream, std::optional<PackedFunc> allocator)
    : device_(device), previous_stream_(CurrentStream(device)) {
  SetCurrentStream(device, stream);
  previous_allocator_ = std::exchange(result_allocator, std::move(allocator));
}

FrameworkScope::~FrameworkScope() {
  result_allocator = std::move(previous_allocator_);
  if (const Backend* backend = BackendIfLoaded()) backend->LeaveStream(device_);
  current_streams.find(device_)->second = previous_stream_;
}

void Synchronize(int device) { BackendFor(device).Synchronize(device); }

NDArray AllocateResult(const Shape& shape, DType dtype, Device device) {
  if (device.device_type != kDLCUDA || !result_allocator || std::ranges::count(shape, 0) > 0)
    return {};
  // A copy is called, since the call may replace the thread's allocator.
  const Value made = PackedFunc(*result_allocator)(shape, dtype, device);
  if (made.is_none()) return {};
  NDArray array = made.As<NDArray>();
  if (std::ranges::equal(array.shape(), shape) && array.dtype() == dtype &&
      array.device() == device && array.is_contiguous() && !array.readonly() &&
      IsAligned(array, 16)) {
    NoteUse(array, Access::kWrite);
    return array;
  }
  Fail(ErrorKind::kRuntime, "the result allocator must give an aligned row-major ", dtype,
       " array of shape ", shape, " on ", device);
}

GRT_REGISTER("runtime.cuda.device_count()", DeviceCount);
GRT_REGISTER("runtime.cuda.current_stream(device)", CurrentStream);
GRT_REGISTER("runtime.cuda.set_current_stream(device, stream)", SetCurrentStream);
GRT_REGISTER("runtime.cuda.hand_over(device, stream, array)", HandOverArray, {Value()});
GRT_REGISTER("runtime.cuda.is_available(device)",
             [](int device) { return BackendIfUsable(device) != nullptr; });
GRT_REGISTER("runtime.cuda.call_in_framework(device, stream, allocator, body)",
             [](int device, Stream stream, const PackedFunc& allocator, const PackedFunc& body) {
               const FrameworkScope scope(device, stream, allocator);
               return body();
             });
GRT_REGISTER("runtime.cuda.borrow(array)", [](const NDArray& array) {
  if (const Ref<Object>& import = ArrayAccess::ImportOf(array))
    static_cast<const Import*>(import.get())->borrowed = true;
});
GRT_REGISTER("runtime.cuda.synchronize(device)", Synchronize);
GRT_REGISTER("runtime.cuda.swap_allocator(allocator)",
             [](const std::optional<PackedFunc>& allocator) {
               return std::exchange(result_allocator, allocator);
             });
GRT_REGISTER("runtime.cuda.new_stream(device)", [](int device) {
  const Ref<Handle> stream = BackendFor(device).NewStream(device);
  return std::pair<Ref<Object>, int64_t>(stream, stream->number());
});
GRT_REGISTER("runtime.cuda.synchronize_stream(device, stream)", [](int device, Stream stream) {
  BackendFor(device).SynchronizeStream(device, Checked(stream));
});
GRT_REGISTER("runtime.cuda.record_event(device, stream)",
             [](int device, Stream stream) -> Ref<Object> {
               return BackendFor(device).RecordEvent(device, Checked(stream));
             });
GRT_REGISTER("runtime.cuda.wait_event(device, stream, event)",
             [](int device, Stream stream, const Ref<Object>& event) {
               BackendFor(device).WaitEvent(device, Checked(stream), EventOf(event));
             });
GRT_REGISTER("runtime.cuda.event_done(event, block)", [](const Ref<Object>& event, bool block) {
  return BackendFor(EventOf(event).device()).EventDone(EventOf(event), block);
});
GRT_REGISTER("runtime.cuda.seconds_between(start, end)", [](const Ref<Object>& start,
                                                            const Ref<Object>& end) {
  return BackendFor(EventOf(start).device()).SecondsBetween(EventOf(start), EventOf(end));
});
GRT_REGISTER("testing.poison_cuda_memory(on)", [](bool on) { return BackendFor(0).SetPoison(on); });
GRT_REGISTER("runtime.cuda.memory_stats(device, reset_peak)", [](int device, bool reset) {
  const MemoryStats stats = BackendFor(device).Stats(device, reset);
  return Shape{stats.in_use, stats.reserved, stats.peak_reserved};
});

}  // namespace graphrt::cuda
