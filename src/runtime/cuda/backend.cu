// What the core library sees of CUDA.
#include <algorithm>
#include <string>
#include <vector>

#include "runtime/cuda/kernel_table.h"
#include "runtime/cuda/pool.h"
#include "runtime/cuda/queue.h"
#include "runtime/cuda/retire.h"

namespace graphrt::cuda {
namespace {

constexpr std::string_view kWaits =
    "wait for the device, as this call must to check ids, learn a size or copy to or from the host";

class OwnStream final : public Handle {
 public:
  explicit OwnStream(int device) : device_(device) {
    const DeviceGuard guard(device_);
    GRT_CUDA(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
  }
  ~OwnStream() override {
    if (Forked()) return;
    const DeviceGuard guard(device_);
    Ignore(cudaStreamDestroy(stream_));
  }
  const char* type_name() const override { return "graphrt.cuda.Stream"; }
  int64_t number() const override { return reinterpret_cast<intptr_t>(stream_); }
  int device() const override { return device_; }

 private:
  int device_;
  cudaStream_t stream_ = nullptr;
};

class OwnEvent final : public Handle {
 public:
  explicit OwnEvent(int device) : device_(device) {
    const DeviceGuard guard(device_);
    GRT_CUDA(cudaEventCreateWithFlags(&event_, cudaEventDefault));
  }
  ~OwnEvent() override {
    if (Forked()) return;
    const DeviceGuard guard(device_);
    Ignore(cudaEventDestroy(event_));
  }
  const char* type_name() const override { return "graphrt.cuda.Event"; }
  int64_t number() const override { return reinterpret_cast<intptr_t>(event_); }
  int device() const override { return device_; }

 private:
  int device_;
  cudaEvent_t event_ = nullptr;
};

cudaEvent_t EventIn(const Handle& handle) { return reinterpret_cast<cudaEvent_t>(handle.number()); }

Allocation AllocatePinned(uint64_t bytes, uint64_t alignment) {
  void* block = nullptr;
  const OutsideCapture outside;
  GRT_CUDA(cudaHostAlloc(&block, bytes + alignment, cudaHostAllocPortable));
  return {static_cast<char*>(block) + -reinterpret_cast<uintptr_t>(block) % alignment, block,
          [](void* context) {
            if (Forked()) return;
            const OutsideCapture relaxed;
            Ignore(cudaFreeHost(context));
          }};
}

class CudaBackend final : public Backend {
 public:
  CudaBackend() : count_(Initialise()) {
    for (int device = 0; device < count_; ++device) unserved_.push_back(WhyUnserved(device));
    if (std::ranges::none_of(unserved_, &std::string::empty))
      Fail(ErrorKind::kRuntime, unserved_[0]);
  }

  void CheckDevice(int device) const override {
    if (Forked()) {
      Fail(ErrorKind::kRuntime, "cuda:", device,
           " is not available: this process was forked from one that had used CUDA; start it with "
           "'spawn'");
    }
    if (device < 0 || device >= count_) {
      Fail(ErrorKind::kRuntime, "cuda:", device,
           " is not available: the last GPU is cuda:", count_ - 1);
    }
    if (!Serves(device))
      Fail(ErrorKind::kRuntime, "cuda:", device, " is not available: ", unserved_[device]);
  }

  bool Serves(int device) const override {
    return device >= 0 && device < DeviceCount() && unserved_[device].empty();
  }

  int DeviceCount() const override { return Forked() ? 0 : count_; }

  KernelEntry FindKernel(std::string_view name) const override {
    const auto found = KernelTable().find(name);
    return found == KernelTable().end() ? nullptr : found->second;
  }

  Allocation Allocate(Device device, uint64_t bytes, uint64_t alignment) const override {
    return device.is_host() ? AllocatePinned(bytes, alignment)
                            : OfDevice<Pool>(device.device_id).Allocate(bytes, alignment);
  }

  void Copy(const NDArray& to, const NDArray& from) const override { CopyElements(to, from); }

  void EmptyCache() const override {
    for (int device = 0; device < DeviceCount(); ++device) OfDevice<Pool>(device).Trim();
  }

  void Transfer(const NDArray& to, const NDArray& from, bool blocking) const override {
    const bool peers = !to.device().is_host() && !from.device().is_host();
    const int device = (to.device().is_host() ? from : to).device().device_id;
    if (blocking || peers) cuda::RefuseCapture(device, kWaits);
    // Only the host orders the streams of two devices.
    peers ? AwaitUsers(from) : cuda::NoteUse(device, from, Access::kRead);
    cuda::NoteUse(device, to, Access::kWrite);
    Enqueue(device, [&](cudaStream_t stream) {
      GRT_CUDA(
          cudaMemcpyAsync(to.raw_data(), from.raw_data(), to.size(), cudaMemcpyDefault, stream));
    });
    blocking || peers ? AwaitOwnWork(device)
                      : KeepWhileInUse(device, to.device().is_host() ? to : from);
  }

  std::optional<Device> Locate(const void* data, std::optional<int> device) const override {
    std::optional<DeviceGuard> guard;
    if (device) guard.emplace(*device);
    cudaPointerAttributes found{};
    GRT_CUDA(cudaPointerGetAttributes(&found, data));
    if (found.type == cudaMemoryTypeDevice) return Device(kDLCUDA, found.device);
    if (found.type == cudaMemoryTypeHost && found.devicePointer == data)
      return Device(kDLCUDAHost, 0);
    return std::nullopt;
  }

  void BeginOperation() const noexcept override { cuda::BeginOperation(); }
  void EndOperation() const noexcept override { cuda::EndOperation(); }
  void LeaveStream(int device) const noexcept override { cuda::LeaveStream(device); }
  void NoteUse(const NDArray& array, Access access) const override { cuda::NoteUse(array, access); }
  Ref<Import> NoteImport(const NDArray& array) const override { return cuda::NoteImport(array); }
  void NoteExport(int device, const void* data) const override {
    OfDevice<Pool>(device).NoteExport(data);
  }
  void RefuseCapture(int device, std::string_view what) const override {
    cuda::RefuseCapture(device, what);
  }
  void HandOver(int device, Stream consumer, const NDArray& array) const override {
    cuda::HandOver(device, consumer, array);
  }
  void Synchronize(int device) const override {
    cuda::LeaveStream(device);
    Drain(device);
  }
  bool SetPoison(bool on) const override { return Pool::SetPoison(on); }
  MemoryStats Stats(int device, bool reset) const override {
    return OfDevice<Pool>(device).Stats(reset);
  }

  Ref<Handle> NewStream(int device) const override { return MakeRef<OwnStream>(device); }

  void SynchronizeStream(int device, Stream stream) const override {
    const DeviceGuard guard(device);
    GRT_CUDA(cudaStreamSynchronize(ToCuda(stream)));
  }

  Ref<Handle> RecordEvent(int device, Stream stream) const override {
    const DeviceGuard guard(device);
    Ref<Handle> event = MakeRef<OwnEvent>(device);
    GRT_CUDA(cudaEventRecord(EventIn(*event), ToCuda(stream)));
    return event;
  }

  void WaitEvent(int device, Stream stream, const Handle& event) const override {
    const DeviceGuard guard(device);
    GRT_CUDA(cudaStreamWaitEvent(ToCuda(stream), EventIn(event), 0));
  }

  bool EventDone(const Handle& event, bool block) const override {
    const DeviceGuard guard(event.device());
    const cudaError_t status =
        block ? cudaEventSynchronize(EventIn(event)) : cudaEventQuery(EventIn(event));
    Ignore(status);
    if (status != cudaErrorNotReady) Check(status, "waiting for an event");
    return status == cudaSuccess;
  }

  double SecondsBetween(const Handle& start, const Handle& end) const override {
    const DeviceGuard guard(start.device());
    float milliseconds = 0;
    GRT_CUDA(cudaEventSynchronize(EventIn(start)));
    GRT_CUDA(cudaEventSynchronize(EventIn(end)));
    GRT_CUDA(cudaEventElapsedTime(&milliseconds, EventIn(start), EventIn(end)));
    return milliseconds / 1e3;
  }

 private:
  int count_;
  std::vector<std::string> unserved_;
};

}  // namespace

std::map<std::string_view, KernelEntry>& KernelTable() {
  static auto* const kTable = new std::map<std::string_view, KernelEntry>();
  return *kTable;
}

extern "C" GRT_API const Backend* GRTCudaBackend() {
  static const auto* const kBackend = new CudaBackend();
  return kBackend;
}

}  // namespace graphrt::cuda
