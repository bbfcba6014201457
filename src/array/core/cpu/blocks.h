// Kernels that count first and write second need the same blocks of work in both passes.
#ifndef GRAPHRT_SRC_ARRAY_CORE_CPU_BLOCKS_H_
#define GRAPHRT_SRC_ARRAY_CORE_CPU_BLOCKS_H_

#include <graphrt/runtime/parallel.h>

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace graphrt::cpu {

// [0, size) in equal blocks: a few for each worker, and short enough for Ctrl-C to be prompt.
class Blocks {
 public:
  explicit Blocks(int64_t size)
      : size_(size),
        workers_(WorkersFor(size)),
        count_(std::max<int64_t>(workers_ > 1 ? 4 * workers_ : 1, size >> 22)),
        length_((size + count_ - 1) / count_) {}

  int64_t count() const { return count_; }

  // Calls body(block, begin, end), in parallel.
  template <class Body>
  void ForEach(const Body& body) const {
    ParallelFor(count_, workers_, [&](int64_t block, int) {
      body(block, std::min(size_, block * length_), std::min(size_, (block + 1) * length_));
    });
  }

 private:
  int64_t size_;
  int workers_;
  int64_t count_;
  int64_t length_;
};

// A stable partition of [0, size): calls place(i, position) so that positions rise with bucket(i),
// and then with i. Returns where each bucket starts, and the end.
template <class Bucket, class Place>
std::vector<int64_t> Partition(int64_t size, int64_t buckets, const Bucket& bucket,
                               const Place& place) {
  const Blocks blocks(size);
  std::vector<int64_t> cursors(blocks.count() * buckets);
  blocks.ForEach([&](int64_t block, int64_t begin, int64_t end) {
    int64_t* __restrict counts = &cursors[block * buckets];
    const Bucket bucket_of = bucket;  // Local copies keep the captures in registers.
    for (int64_t i = begin; i < end; ++i) ++counts[bucket_of(i)];
  });
  std::vector<int64_t> starts(buckets + 1, size);
  int64_t position = 0;
  for (int64_t b = 0; b < buckets; ++b) {
    starts[b] = position;
    for (int64_t block = 0; block < blocks.count(); ++block) {
      position += std::exchange(cursors[block * buckets + b], position);
    }
  }
  blocks.ForEach([&](int64_t block, int64_t begin, int64_t end) {
    int64_t* __restrict next = &cursors[block * buckets];
    const Bucket bucket_of = bucket;
    const Place place_at = place;
    for (int64_t i = begin; i < end; ++i) place_at(i, next[bucket_of(i)]++);
  });
  return starts;
}

}  // namespace graphrt::cpu

#endif  // GRAPHRT_SRC_ARRAY_CORE_CPU_BLOCKS_H_
