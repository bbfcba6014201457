#include <algorithm>
#include <list>

#include "runtime/cuda/capture.h"
#include "runtime/cuda/hazards.h"
#include "runtime/cuda/retire.h"

namespace graphrt::cuda {
namespace {

// The most that may wait for one stream, in arrays and as a share of the device's memory.
constexpr size_t kMostWaiting = 512;
constexpr uint64_t kShareOfMemory = 32;

struct Retired {
  std::vector<OperationRef> users;
  uint64_t bytes;
  void* context;
  GRTDeleter deleter;
};

// What waits for one stream, oldest first. Each may wait for others too.
struct Line {
  std::list<Retired> waiting;
  uint64_t bytes = 0;
};

struct Lines {
  explicit Lines(int /*device*/) {}

  // Takes an entry that nothing uses, if one is at the front of its line.
  std::list<Retired> TakeIdle() {
    std::list<Retired> taken;
    const std::lock_guard lock(mutex);
    for (auto entry = by_stream.begin(); entry != by_stream.end(); ++entry) {
      Line& line = entry->second;
      if (!std::ranges::all_of(line.waiting.front().users, [](const OperationRef& user) {
            return user->timeline->HasReached(user->tick);
          })) {
        continue;
      }
      taken.splice(taken.end(), line.waiting, line.waiting.begin());
      line.bytes -= taken.front().bytes;
      if (line.waiting.empty()) by_stream.erase(entry);
      break;
    }
    return taken;
  }

  // Empties `entry`. Gives the users of the oldest one, if its line has become too long.
  std::vector<OperationRef> Add(std::list<Retired>& entry, uint64_t most_bytes) {
    const std::lock_guard lock(mutex);
    Line& line = by_stream[entry.front().users.back()->timeline.get()];
    line.bytes += entry.front().bytes;
    line.waiting.splice(line.waiting.end(), entry);
    const bool full =
        line.waiting.size() > kMostWaiting || line.bytes - line.waiting.back().bytes > most_bytes;
    return full ? line.waiting.front().users : std::vector<OperationRef>();
  }

  std::mutex mutex;
  std::map<const Timeline*, Line> by_stream;
};

}  // namespace

void Retire(int device, ByteRange range, void* context, GRTDeleter deleter) noexcept {
  if (Forked()) return deleter(context);
  std::list<Retired> entry;
  bool has_users = false;
  try {
    entry.push_back(
        {OfDevice<Hazards>(device).Users(range), range.end - range.begin, context, deleter});
    has_users = !entry.front().users.empty();
    if (has_users) {
      const uint64_t most_bytes = TotalMemory(device) / kShareOfMemory;
      for (const OperationRef& user : OfDevice<Lines>(device).Add(entry, most_bytes))
        user->timeline->Await(user->tick);
    }
  } catch (...) {
    // With no room to remember it, the memory is waited for instead.
    const DeviceGuard guard(device);
    Ignore(cudaDeviceSynchronize());
  }
  if (!has_users || !entry.empty()) deleter(context);
  Reap(device);
}

void KeepWhileInUse(int device, const NDArray& array) {
  Retire(device, SpannedBytes(array), new NDArray(array),
         [](void* kept) { delete static_cast<NDArray*>(kept); });
}

void Reap(int device) noexcept {
  ReleaseUncaptured();
  while (true) {
    const std::list<Retired> idle = OfDevice<Lines>(device).TakeIdle();
    if (idle.empty()) return;
    idle.front().deleter(idle.front().context);
  }
}

}  // namespace graphrt::cuda
