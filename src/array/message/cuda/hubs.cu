#include <graphrt/array/dense.h>

#include "array/message/cuda/hubs.cuh"
#include "runtime/cuda/readback.h"
#include "runtime/lazy.h"

namespace graphrt::cuda {
namespace {

// The order of the hubs depends on timing, but no result depends on that order. The longest rows
// get longer chunks, which keeps combining them as short as making one.
__global__ void FindHubs(RowItems rows) {
  const int64_t row = ThreadId();
  const int64_t length = row < rows.num_rows ? rows.Length(row) : 0;
  if (length <= kChunk) return;
  const auto root = static_cast<int64_t>(sqrt(static_cast<double>(length)));
  const auto chunks = static_cast<int>(Least((length + kChunk - 1) / kChunk, root));
  const Unsigned before = atomicAdd(rows.counts, (Unsigned{1} << 32) + chunks);
  const auto first = static_cast<int>(before);
  rows.hubs[before >> 32] = {row, first, chunks};
  for (int i = 0; i < chunks; ++i) {
    const int64_t begin = length * i / chunks;
    const auto count = static_cast<int>(length * (i + 1) / chunks - begin);
    rows.chunks[first + i] = {row, rows.offsets[row] + begin, count, first + i};
  }
}

struct Found {
  NDArray storage;
  Readback counts;
};

struct Cached : KernelCache::Entry {
  Lazy<Found> found;
};

}  // namespace

RowPlan::RowPlan(const Csr& csr)
    : rows_{Data<int64_t>(csr.offsets), Data<int32_t>(csr.indices), Ids(csr.edge_ids),
            csr.num_rows()} {
  rows_.most_hubs = Least(csr.num_rows(), csr.num_edges / (kChunk + 1));
  if (rows_.most_hubs == 0) return;
  rows_.most_chunks = csr.num_edges / kChunk + rows_.most_hubs;
  const int device = csr.offsets.device().device_id;
  const auto adopt = [&](const NDArray& storage) {
    storage_ = storage;
    rows_.counts = Data<Unsigned>(storage);
    rows_.hubs = reinterpret_cast<Hub*>(rows_.counts + 1);
    rows_.chunks = reinterpret_cast<Item*>(rows_.hubs + rows_.most_hubs);
  };
  const auto find = [&] {
    const uint64_t bytes = rows_.most_hubs * sizeof(Hub) + rows_.most_chunks * sizeof(Item);
    adopt(Scratch(csr.offsets, {static_cast<int64_t>(1 + bytes / 8)}, kInt64));
    FillBytes(Narrow(storage_, 0, 0, 1), 0);
    Queue(storage_, rows_.num_rows, FindHubs, rows_);
  };

  // What a capture finds does not exist until it is replayed, and so cannot be kept.
  const Lazy<Found>& kept = csr.cache->Get<Cached>().found;
  if (!kept.Peek() && !CurrentTimeline(device)) {
    find();
    return;
  }
  const Found& found = kept.Get([&] {
    find();
    return Found{storage_, Readback(Narrow(storage_, 0, 0, 1))};
  });
  const std::optional<int64_t> counts = found.counts.Peek();
  if (counts != 0) adopt(found.storage);
  if (!counts) return;
  rows_.most_hubs = *counts >> 32;
  rows_.most_chunks = static_cast<uint32_t>(*counts);
}

}  // namespace graphrt::cuda
