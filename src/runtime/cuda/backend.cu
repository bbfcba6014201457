// What the core library sees of CUDA.
#include <deque>
#include <memory>

#include "runtime/cuda/kernel_table.h"
#include "runtime/cuda/pool.h"

namespace graphrt::cuda {
namespace {

class OwnStream final : public Handle {
 public:
  OwnStream() { GRT_CUDA(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking)); }
  ~OwnStream() override {
    if (!Forked()) Ignore(cudaStreamDestroy(stream_));
  }
  const char* type_name() const override { return "graphrt.cuda.Stream"; }
  int64_t number() const override { return reinterpret_cast<intptr_t>(stream_); }

 private:
  cudaStream_t stream_ = nullptr;
};

class OwnEvent final : public Handle {
 public:
  OwnEvent() { GRT_CUDA(cudaEventCreateWithFlags(&event_, cudaEventDefault)); }
  ~OwnEvent() override {
    if (!Forked()) Ignore(cudaEventDestroy(event_));
  }
  const char* type_name() const override { return "graphrt.cuda.Event"; }
  int64_t number() const override { return reinterpret_cast<intptr_t>(event_); }

 private:
  cudaEvent_t event_ = nullptr;
};

cudaEvent_t EventIn(const Handle& handle) { return reinterpret_cast<cudaEvent_t>(handle.number()); }

Allocation AllocatePinned(uint64_t bytes, uint64_t alignment) {
  void* block = nullptr;
  GRT_CUDA(cudaHostAlloc(&block, bytes + alignment, cudaHostAllocPortable));
  return {static_cast<char*>(block) + -reinterpret_cast<uintptr_t>(block) % alignment, block,
          [](void* context) {
            if (!Forked()) Ignore(cudaFreeHost(context));
          }};
}

class CudaBackend final : public Backend {
 public:
  CudaBackend() : count_(Initialise()) {
    for (int device = 0; device < count_; ++device) pools_.emplace_back(device);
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
  }

  int DeviceCount() const override { return Forked() ? 0 : count_; }

  KernelEntry FindKernel(std::string_view name) const override {
    const auto found = KernelTable().find(name);
    return found == KernelTable().end() ? nullptr : found->second;
  }

  Allocation Allocate(Device device, uint64_t bytes, uint64_t alignment) const override {
    return device.is_host() ? AllocatePinned(bytes, alignment)
                            : pools_[device.device_id].Allocate(bytes, alignment);
  }

  void Copy(const NDArray& to, const NDArray& from) const override { CopyElements(to, from); }

  void EmptyCache() const override {
    for (int device = 0; device < DeviceCount(); ++device) pools_[device].Trim();
  }

  void Transfer(const NDArray& to, const NDArray& from, bool blocking) const override {
    const bool peers = !to.device().is_host() && !from.device().is_host();
    const int device = (to.device().is_host() ? from : to).device().device_id;
    // Two devices are two sequences, which only the host orders.
    if (peers) Drain(from.device().device_id);
    auto both = std::make_unique<std::pair<NDArray, NDArray>>(to, from);
    Enqueue(device, [&](cudaStream_t stream) {
      GRT_CUDA(
          cudaMemcpyAsync(to.raw_data(), from.raw_data(), to.size(), cudaMemcpyDefault, stream));
    });
    if (blocking || peers) return Drain(device);
    cuda::Retire(device, both.release(),
                 [](void* kept) { delete static_cast<std::pair<NDArray, NDArray>*>(kept); });
  }

  void HandOver(int device, Stream consumer) const override { OrderAfterTail(device, consumer); }
  void Synchronize(int device) const override { Drain(device); }
  void NoteImport(int device) const override {
    Enqueue(device, [](cudaStream_t) {});
  }
  void NoteExport(int device, const void* data) const override { pools_[device].NoteExport(data); }
  void Retire(int device, void* context, GRTDeleter deleter) const noexcept override {
    cuda::Retire(device, context, deleter);
  }
  MemoryStats Stats(int device, bool reset) const override { return pools_[device].Stats(reset); }

  Ref<Handle> NewStream(int device) const override {
    const DeviceGuard guard(device);
    return MakeRef<OwnStream>();
  }

  void SynchronizeStream(int device, Stream stream) const override {
    const DeviceGuard guard(device);
    GRT_CUDA(cudaStreamSynchronize(ToCuda(stream)));
  }

  Ref<Handle> RecordEvent(int device, Stream stream) const override {
    const DeviceGuard guard(device);
    Ref<Handle> event = MakeRef<OwnEvent>();
    GRT_CUDA(cudaEventRecord(EventIn(*event), ToCuda(stream)));
    return event;
  }

  void WaitEvent(int device, Stream stream, const Handle& event) const override {
    const DeviceGuard guard(device);
    GRT_CUDA(cudaStreamWaitEvent(ToCuda(stream), EventIn(event), 0));
  }

  bool EventDone(const Handle& event, bool block) const override {
    const cudaError_t status =
        block ? cudaEventSynchronize(EventIn(event)) : cudaEventQuery(EventIn(event));
    Ignore(status);
    if (status != cudaErrorNotReady) Check(status, "waiting for an event");
    return status == cudaSuccess;
  }

  double SecondsBetween(const Handle& start, const Handle& end) const override {
    float milliseconds = 0;
    GRT_CUDA(cudaEventSynchronize(EventIn(start)));
    GRT_CUDA(cudaEventSynchronize(EventIn(end)));
    GRT_CUDA(cudaEventElapsedTime(&milliseconds, EventIn(start), EventIn(end)));
    return milliseconds / 1e3;
  }

 private:
  int count_;
  mutable std::deque<Pool> pools_;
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
