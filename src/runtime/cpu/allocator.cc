// Small blocks come from malloc. Large ones are mapped with huge pages and kept for reuse when they
// are freed, because faulting in fresh pages can cost as much as the kernel that fills them.
#include "runtime/cpu/allocator.h"

#include <graphrt/runtime/error.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <list>
#include <memory>

#include "runtime/machine.h"
#include "runtime/process_state.h"

namespace graphrt::cpu {
namespace {

constexpr uint64_t kHugePage = 2 << 20;

// AddressSanitizer sees an overrun only past a block of the exact size, from malloc.
#ifdef GRT_SANITIZE
constexpr bool kSanitized = true;
#else
constexpr bool kSanitized = false;
#endif

const uint64_t kUsableMemory = UsableMemory();

// Enough for the results of a few layers, and a small share of the machine.
const uint64_t kCacheBytes = kUsableMemory / 16;
constexpr size_t kCacheBlocks = 64;

// A training step asks for a few sizes in turn. If each miss emptied the cache, each would miss.
const uint64_t kKeptBytes = std::min<uint64_t>(kCacheBytes / 4, 96 << 20);

struct Mapping {
  Mapping(void* start, uint64_t size) : data(start), bytes(size) {}
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { munmap(data, bytes); }

  void* data;
  uint64_t bytes;
};

// Blocks move between lists by splicing, so freeing one never allocates. Each function declares its
// list of victims before the lock, and so unmaps them after it.
using Blocks = std::list<Mapping>;

struct Cache {
  Blocks blocks;  // Oldest first.
  uint64_t bytes = 0;

  void MoveTo(Blocks& other, Blocks::iterator block) {
    bytes -= block->bytes;
    other.splice(other.end(), blocks, block);
  }
};

void FreeMapped(void* context) {
  const std::unique_ptr<Blocks> freed(static_cast<Blocks*>(context));
  if (freed->front().bytes > kCacheBytes) return;
  const Locked<Cache> cache;
  cache->bytes += freed->front().bytes;
  cache->blocks.splice(cache->blocks.end(), *freed);
  while (cache->bytes > kCacheBytes || cache->blocks.size() > kCacheBlocks) {
    cache->MoveTo(*freed, cache->blocks.begin());
  }
}

// Moves a block that fits into `taken`. If there is none, unmaps as many bytes as the caller is
// about to map, so that the cache raises graphrt's peak by kKeptBytes at most.
void TakeCached(uint64_t bytes, Blocks& taken) {
  Blocks victims;
  const Locked<Cache> cache;
  for (auto block = cache->blocks.end(); block != cache->blocks.begin();) {
    --block;
    if (block->bytes >= bytes && block->bytes <= bytes + bytes / 8) {
      cache->MoveTo(taken, block);
      return;
    }
  }
  const uint64_t target = std::max(cache->bytes - std::min(cache->bytes, bytes), kKeptBytes);
  while (cache->bytes > target) cache->MoveTo(victims, cache->blocks.begin());
}

// Null on failure.
void* MapAligned(uint64_t bytes) {
  void* mapped =
      mmap(nullptr, bytes + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const uint64_t head = -reinterpret_cast<uintptr_t>(mapped) % kHugePage;
  char* data = static_cast<char*>(mapped) + head;
  if (head > 0) munmap(mapped, head);
  munmap(data + bytes, kHugePage - head);
  madvise(data, bytes, MADV_HUGEPAGE);
  return data;
}

// `data` is null on failure.
Allocation TryAllocate(uint64_t bytes, uint64_t alignment) {
  if (kSanitized) {
    void* block = nullptr;
    if (posix_memalign(&block, alignment, bytes) != 0) return {};
    return {block, block, std::free};
  }
  if (bytes < kHugePage || alignment > kHugePage) {
    // Aligning by hand keeps small blocks on malloc's per-thread fast path, which memalign leaves.
    void* block = std::malloc(bytes + alignment);
    if (!block) return {};
    const uint64_t head = -reinterpret_cast<uintptr_t>(block) % alignment;
    return {static_cast<char*>(block) + head, block, std::free};
  }
  // Sizes that differ a little, as minibatches do, round to the same. Untouched pages cost nothing.
  const uint64_t step = std::clamp(std::bit_floor(bytes) / 8, kHugePage, 16 * kHugePage);
  const uint64_t rounded = (bytes + step - 1) / step * step;
  auto held = std::make_unique<Blocks>();
  TakeCached(rounded, *held);
  if (held->empty()) {
    Mapping& mapping = held->emplace_back(nullptr, 0);
    mapping.data = MapAligned(rounded);
    if (!mapping.data) return {};
    mapping.bytes = rounded;
  }
  void* data = held->front().data;
  return {data, held.release(), FreeMapped};
}

}  // namespace

Allocation Allocate(uint64_t bytes, uint64_t alignment) {
  // The system may promise more than it has, and then kill the process that uses it.
  if (bytes > kUsableMemory || alignment > kUsableMemory) {
    Fail(ErrorKind::kMemory, "cannot allocate ", std::max(bytes, alignment),
         " bytes: this process can use at most ", kUsableMemory);
  }
  Allocation memory = TryAllocate(bytes, alignment);
  if (!memory.data) {
    EmptyCache();
    memory = TryAllocate(bytes, alignment);
  }
  if (!memory.data) Fail(ErrorKind::kMemory, "cannot allocate ", bytes, " bytes: out of memory");
  return memory;
}

void EmptyCache() {
  Blocks victims;
  const Locked<Cache> cache;
  victims.swap(cache->blocks);
  cache->bytes = 0;
}

}  // namespace graphrt::cpu
