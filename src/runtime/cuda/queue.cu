#include <algorithm>
#include <list>

#include "runtime/cuda/capture.h"
#include "runtime/cuda/hazards.h"
#include "runtime/cuda/queue.h"
#include "runtime/cuda/retire.h"
#include "runtime/ndarray/array_access.h"

namespace graphrt::cuda {
namespace {

// A thread's open operation on one stream.
struct Open {
  Open(int at_depth, int on_device, Stream on_stream)
      : depth(at_depth), device(on_device), stream(on_stream) {}
  Open(const Open&) = delete;
  Open& operator=(const Open&) = delete;
  ~Open() {
    KeepPromise();
    if (operation) operation->open = false;
  }

  void KeepPromise() noexcept {
    try {
      if (promised > 0 && !Forked()) operation->timeline->Keep(std::exchange(promised, 0));
    } catch (...) {  // NOLINT(bugprone-empty-catch): the fault is sticky, so the next call has it.
    }
  }

  int depth;
  int device;
  Stream stream;
  Capture capture;
  std::shared_ptr<Operation> operation;  // Null under capture.
  uint64_t promised = 0;

  // Within a call, the handle names the same stream throughout. Otherwise it is looked up each
  // time.
  bool checked = false;
};

// Calls nest, by way of callbacks and deleters, and each has operations of its own.
thread_local int call_depth = 0;
thread_local std::list<Open> opened;

Open& Current(int device) {
  const Stream stream = CurrentStream(device);
  auto open = std::ranges::find_if(opened, [&](const Open& other) {
    return other.depth == call_depth && other.device == device && other.stream == stream;
  });
  if (open != opened.end() && open->checked) return *open;
  const DeviceGuard guard(device);
  Capture capture = Capture::Of(ToCuda(stream));
  auto timeline = capture.id == 0 ? Timeline::Of(device, ToCuda(stream)) : nullptr;
  const bool same = open != opened.end() && open->capture.id == capture.id &&
                    (!timeline || open->operation->timeline == timeline);
  if (!same) {
    auto operation = timeline ? std::make_shared<Operation>(std::move(timeline)) : nullptr;
    // Closing one may run deleters, which may come back here, so it leaves the list first.
    std::list<Open> stale;
    if (open != opened.end()) stale.splice(stale.end(), opened, open);
    open = opened.emplace(opened.end(), call_depth, device, stream);
    open->capture = std::move(capture);
    open->operation = std::move(operation);
  }
  open->checked = call_depth > 0;
  return *open;
}

template <class Test>
void Close(const Test& wanted) noexcept {
  std::list<Open> closed;
  for (auto open = opened.begin(); open != opened.end();) {
    const auto candidate = open++;
    if (wanted(*candidate)) closed.splice(closed.end(), opened, candidate);
  }
}

void Order(const Open& open, ByteRange range, Access access) {
  RaiseTick(open.operation->tick, open.operation->timeline->last());
  bool waits = false;
  for (const OperationRef& earlier :
       OfDevice<Hazards>(open.device).Add(range, access, open.operation))
    waits |= earlier->timeline->HoldBack(ToCuda(open.stream), earlier->tick);
  // A writer now stands for those that it waits for, even if it launches nothing.
  if (waits && access == Access::kWrite) Enqueue(open.device, [](cudaStream_t) {});
}

// Foreign memory, which is ready at a tick of the stream that it was imported on.
class Imported final : public Import {
 public:
  Imported(const NDArray& array, Open& open)
      : device_(open.device),
        range_(SpannedBytes(array)),
        capture_(open.capture.id),
        timeline_(open.operation ? open.operation->timeline : nullptr) {
    if (!timeline_) return;
    // Only the thread itself can record on its own default stream.
    if (open.checked && open.stream != kPerThreadStream) {
      tick_ = open.promised = timeline_->Promise(ToCuda(open.stream));
    } else {
      const DeviceGuard guard(device_);
      tick_ = timeline_->Record(ToCuda(open.stream));
    }
  }

  void Free(void* context, GRTDeleter deleter) const noexcept override {
    borrowed && !strayed_ ? deleter(context) : Retire(device_, range_, context, deleter);
  }

  // A CUDA graph must not keep a framework's temporaries from being reused within it.
  bool IsBorrowedIn(const Capture& capture) const { return borrowed && capture_ == capture.id; }

  void HoldBack(cudaStream_t waiter, const Timeline* its) const {
    if (its == timeline_.get()) return;
    strayed_ = true;
    if (timeline_) timeline_->HoldBack(waiter, tick_);
  }

  void Await() const {
    if (timeline_) timeline_->Await(tick_);
  }

 private:
  int device_;
  ByteRange range_;
  uint64_t capture_;
  std::shared_ptr<Timeline> timeline_;
  uint64_t tick_ = 0;
  mutable std::atomic<bool> strayed_{false};
};

const Imported* ImportOf(const NDArray& array) {
  return static_cast<const Imported*>(ArrayAccess::ImportOf(array).get());
}

}  // namespace

void BeginOperation() noexcept { ++call_depth; }

void EndOperation() noexcept {
  Close([](const Open& open) { return open.depth == call_depth; });
  --call_depth;
}

void LeaveStream(int device) noexcept {
  for (Open& open : opened) {
    if (open.device != device) continue;
    open.KeepPromise();
    open.checked = false;
  }
  Close([=](const Open& open) { return open.depth == call_depth && open.device == device; });
}

void Enqueue(int device, const std::function<void(cudaStream_t)>& queue) {
  const DeviceGuard guard(device);
  const Open& open = Current(device);
  cudaStream_t stream = ToCuda(open.stream);
  const auto record = [&] {
    if (open.operation) RaiseTick(open.operation->tick, open.operation->timeline->Record(stream));
  };
  try {
    queue(stream);
  } catch (...) {
    record();  // Part of the work may be queued.
    throw;
  }
  record();
}

void NoteUse(int device, const NDArray& array, Access access) {
  if (array.size() == 0) return;
  Open& open = Current(device);
  const Imported* import = ImportOf(array);
  if (!open.operation) {
    if (!import || !import->IsBorrowedIn(open.capture)) open.capture.Hold(array);
    return;
  }
  if (import) import->HoldBack(ToCuda(open.stream), open.operation->timeline.get());
  Order(open, SpannedBytes(array), access);
}

void NoteUse(const NDArray& array, Access access) {
  NoteUse(array.device().device_id, array, access);
}

void NoteWrite(int device, ByteRange range) {
  if (const Open& open = Current(device); open.operation) Order(open, range, Access::kWrite);
}

Ref<Import> NoteImport(const NDArray& array) {
  return MakeRef<Imported>(array, Current(array.device().device_id));
}

const Timeline* CurrentTimeline(int device) {
  const Open& open = Current(device);
  return open.operation ? open.operation->timeline.get() : nullptr;
}

void RefuseCapture(int device, std::string_view what) {
  if (!CurrentTimeline(device))
    Fail(ErrorKind::kRuntime, "the stream is being captured in a CUDA graph, which cannot ", what);
}

void AwaitOwnWork(int device) {
  const OperationRef own = Current(device).operation;
  own->timeline->Await(own->tick);
  Reap(device);
}

void Drain(int device) {
  for (const auto& timeline : Timeline::All(device)) timeline->Await(timeline->last());
  Reap(device);
}

void AwaitUsers(const NDArray& array) {
  if (const Imported* import = ImportOf(array)) import->Await();
  for (const OperationRef& user :
       OfDevice<Hazards>(array.device().device_id).Users(SpannedBytes(array)))
    user->timeline->Await(user->tick);
}

void HandOver(int device, Stream consumer, const NDArray& array) {
  const DeviceGuard guard(device);
  cudaStream_t waiter = ToCuda(consumer);
  if (Capture capture = Capture::Of(waiter); capture.id != 0) {
    if (!array) return;
    AwaitUsers(array);  // It may have been made outside the capture, which cannot wait for that.
    return capture.Hold(array);
  }
  const std::shared_ptr<Timeline> own = Timeline::Of(device, waiter);
  if (!array) {
    for (const auto& other : Timeline::All(device)) {
      if (other != own) other->HoldBack(waiter, other->last());
    }
    return;
  }
  if (const Imported* import = ImportOf(array)) import->HoldBack(waiter, own.get());
  for (const OperationRef& user : OfDevice<Hazards>(device).Users(SpannedBytes(array), own.get()))
    user->timeline->HoldBack(waiter, user->tick);
}

}  // namespace graphrt::cuda
