#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

#include "runtime/cuda/guards.h"
#include "runtime/cuda/hazards.h"
#include "runtime/cuda/pool.h"
#include "runtime/cuda/queue.h"
#include "runtime/cuda/retire.h"

namespace graphrt::cuda {
namespace {

// Fills each block as it is given out, so that a read of unwritten memory gives NaN or -1.
std::atomic<bool> poison{std::getenv("GRAPHRT_CUDA_POISON") != nullptr};

// Eight sizes to each doubling, so that batches of similar sizes share blocks.
uint64_t SizeClass(uint64_t bytes) {
  const uint64_t step = std::max<uint64_t>(std::bit_floor(bytes) / 8, kAlignment);
  return (bytes + step - 1) / step * step;
}

}  // namespace

bool Pool::SetPoison(bool on) { return poison.exchange(on); }

Allocation Pool::Allocate(uint64_t bytes, uint64_t alignment) {
  constexpr uint64_t kImpossible = uint64_t{1} << 60;
  const uint64_t slack = alignment > kAlignment ? std::min(alignment, kImpossible) : 0;
  const Timeline* timeline = CurrentTimeline(device_);
  Block* block =
      Obtain(SizeClass(std::min(bytes, kImpossible) + slack + 2 * GuardBytes()), timeline);
  if (!block) {
    const DeviceGuard guard(device_);
    const OutsideCapture outside;
    size_t free = 0;
    size_t total = 0;
    GRT_CUDA(cudaMemGetInfo(&free, &total));
    Fail(ErrorKind::kMemory, "cannot allocate ", bytes, " bytes on cuda:", device_, ": ", free,
         " of ", total, " are free, and graphrt holds ", Stats(false).in_use);
  }
  std::unique_ptr<void, GRTDeleter> owner(block, Free);
  const uintptr_t start = (block->range().begin + GuardBytes() + alignment - 1) & -alignment;
  void* data = block->data + (start - block->range().begin);
  NoteWrite(device_, block->range());
  if (GuardBytes() > 0 && timeline) {
    Inspect(*block);
    block->guarded = {start, start + bytes};
    PaintGuards(device_, block->range(), block->guarded);
  } else {
    block->guarded = {};
  }
  if (poison) {
    Enqueue(device_,
            [&](cudaStream_t stream) { GRT_CUDA(cudaMemsetAsync(data, 0xff, bytes, stream)); });
  }
  return {data, owner.release(), Free};
}

void Pool::Inspect(Block& block) const {
  if (block.guarded.end != 0)
    InspectGuards(device_, block.range(), std::exchange(block.guarded, {}));
}

// Null if the device is full. A capture, which has no timeline, must not wait for the device.
Pool::Block* Pool::Obtain(uint64_t bytes, const Timeline* timeline) {
  Reap(device_);
  if (Block* block = Reuse(bytes, timeline)) return block;
  const DeviceGuard guard(device_);
  const OutsideCapture outside;
  if (!timeline) return Grow(bytes);
  MakeRoom();
  if (Block* block = Reuse(bytes, timeline)) return block;
  if (Block* block = Grow(bytes)) return block;
  Trim();
  return Grow(bytes);
}

// Taking a block that another stream is still using would tie this stream to that one. It is done
// only when many are in that state, which bounds the memory of a producer that runs far ahead.
Pool::Block* Pool::Reuse(uint64_t bytes, const Timeline* timeline) {
  constexpr uint64_t kFewBusy = 4;
  constexpr uint64_t kMostBusy = 64;
  const auto is_idle = [&](const Block& block) {
    return std::ranges::all_of(
        OfDevice<Hazards>(device_).Users(block.range(), timeline),
        [](const OperationRef& user) { return user->timeline->HasReached(user->tick); });
  };
  const uint64_t most_busy = std::clamp(TotalMemory(device_) / 32 / bytes, kFewBusy, kMostBusy);
  const std::lock_guard lock(mutex_);
  const auto oldest = free_.lower_bound(bytes);
  auto found = oldest;
  for (uint64_t busy = 0;; ++found) {
    if (found == free_.end() || found->first > bytes + bytes / 4) return nullptr;
    if (is_idle(found->second)) break;
    if (++busy < most_busy) continue;
    if (!timeline) return nullptr;
    found = oldest;
    break;
  }
  auto node = free_.extract(found);
  node.key() = reinterpret_cast<uintptr_t>(node.mapped().data);
  node.mapped().exported = false;
  stats_.in_use += static_cast<int64_t>(node.mapped().bytes);
  return &live_.insert(std::move(node))->second;
}

// Null if the device is full.
Pool::Block* Pool::Grow(uint64_t bytes) {
  Blocks fresh{{0, Block{this, nullptr, bytes}}};
  auto node = fresh.extract(fresh.begin());
  void* data = nullptr;
  const cudaError_t status = cudaMalloc(&data, bytes);
  Ignore(status);
  if (status == cudaErrorMemoryAllocation) return nullptr;
  Check(status, "cudaMalloc");
  node.key() = reinterpret_cast<uintptr_t>(data);
  node.mapped().data = static_cast<char*>(data);
  const std::lock_guard lock(mutex_);
  stats_.in_use += static_cast<int64_t>(bytes);
  stats_.reserved += static_cast<int64_t>(bytes);
  stats_.peak_reserved = std::max(stats_.peak_reserved, stats_.reserved);
  return &live_.insert(std::move(node))->second;
}

// Before growing: other libraries share the device, and cannot ask graphrt for memory back.
void Pool::MakeRoom() {
  size_t free = 0;
  size_t total = 0;
  GRT_CUDA(cudaMemGetInfo(&free, &total));
  std::unique_lock lock(mutex_);
  const auto idle = static_cast<size_t>(stats_.reserved - stats_.in_use);
  const bool much_set_aside = static_cast<size_t>(set_aside_bytes_) > total / 32;
  lock.unlock();
  if (idle > std::min(free, total / 4)) return Trim();
  if (!much_set_aside) return;
  Blocks settled = Settle();
  lock.lock();
  free_.merge(settled);
}

// Takes the blocks that were set aside, once no stream can be using them.
Pool::Blocks Pool::Settle() {
  Blocks waiting;
  {
    const std::lock_guard lock(mutex_);
    waiting.swap(set_aside_);
    set_aside_bytes_ = 0;
  }
  const cudaError_t status = cudaDeviceSynchronize();
  if (status != cudaSuccess) {
    const std::lock_guard lock(mutex_);
    for (const auto& [size, block] : waiting) set_aside_bytes_ += static_cast<int64_t>(size);
    set_aside_.merge(waiting);
  }
  Check(status, "cudaDeviceSynchronize");
  return waiting;
}

void Pool::Trim() {
  Drain(device_);  // What is retired may hold blocks of ours.
  if (Stats(false).reserved == 0) return;
  const DeviceGuard guard(device_);
  Blocks victims = Settle();
  {
    const std::lock_guard lock(mutex_);
    victims.merge(free_);
  }
  Drain(device_);  // Another thread may have used and freed some since the wait.
  if (GuardBytes() > 0) {
    for (auto& [size, block] : victims) Inspect(block);
    Drain(device_);
  }
  for (const auto& [size, block] : victims) {
    GRT_CUDA(cudaFree(block.data));
    const std::lock_guard lock(mutex_);
    stats_.reserved -= static_cast<int64_t>(size);
  }
  ReportGuards(device_);
}

void Pool::Free(void* context) noexcept {
  if (Forked()) return;
  const Block block = *static_cast<Block*>(context);
  Pool& pool = *block.pool;
  const std::lock_guard lock(pool.mutex_);
  auto node = pool.live_.extract(reinterpret_cast<uintptr_t>(block.data));
  node.key() = block.bytes;
  pool.stats_.in_use -= static_cast<int64_t>(block.bytes);
  if (block.exported) pool.set_aside_bytes_ += static_cast<int64_t>(block.bytes);
  (block.exported ? pool.set_aside_ : pool.free_).insert(std::move(node));
}

void Pool::NoteExport(const void* data) {
  const auto address = reinterpret_cast<uintptr_t>(data);
  const std::lock_guard lock(mutex_);
  auto after = live_.upper_bound(address);
  if (after == live_.begin()) return;
  auto& [start, block] = *--after;
  if (address < start + block.bytes) block.exported = true;
}

MemoryStats Pool::Stats(bool reset) {
  const std::lock_guard lock(mutex_);
  const MemoryStats stats = stats_;
  if (reset) stats_.peak_reserved = stats_.reserved;
  return stats;
}

}  // namespace graphrt::cuda
