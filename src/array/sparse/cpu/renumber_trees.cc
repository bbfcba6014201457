// Renumbering nodes within trees. The nodes of a tree come in runs, so each tree gets a hash table
// of its own, which stays in cache for the length of a run. Threads share out the trees to find
// where each node first appears, and one pass then numbers those places.
#include <graphrt/array/dense.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <vector>

#include "array/core/cpu/buffer.h"
#include "array/sparse/kernels.h"

namespace graphrt::cpu {
namespace {

// Consecutive entries of one tree, counted through the known nodes and then the ids.
struct TreeRun {
  int32_t begin;
  int32_t end;
  int32_t next = -1;  // The tree's next run.
};

struct Forest {
  explicit Forest(int64_t trees) : first(trees, -1), last(trees, -1), sizes(trees) {}

  void Add(const NDArray& trees, int64_t start) {
    const int32_t* const all = Data<int32_t>(trees);
    for (const int32_t *at = all, *end = all + trees.size(); at < end;) {
      const int32_t tree = *at;
      const int32_t* const stop =
          std::find_if(at, end, [=](int32_t other) { return other != tree; });
      const auto run = static_cast<int32_t>(runs.size());
      runs.push_back(
          {static_cast<int32_t>(start + (at - all)), static_cast<int32_t>(start + (stop - all))});
      (last[tree] < 0 ? first[tree] : runs[last[tree]].next) = run;
      last[tree] = run;
      sizes[tree] += stop - at;
      at = stop;
    }
  }

  std::vector<TreeRun> runs;
  std::vector<int32_t> first;
  std::vector<int32_t> last;
  std::vector<int64_t> sizes;
};

// Open addressing, at most a quarter full.
class FirstPlaces {
 public:
  void Clear(int64_t most) {
    mask_ = std::bit_ceil<uint64_t>(4 * most) - 1;
    entries_.assign(mask_ + 1, {-1, INT32_MAX});
  }

  // Places must rise from call to call.
  int32_t Of(int32_t node, int32_t place) {
    uint64_t at = HashNode(node) & mask_;
    while (entries_[at].node != node && entries_[at].node >= 0) at = (at + 1) & mask_;
    entries_[at] = {node, std::min(entries_[at].place, place)};
    return entries_[at].place;
  }

 private:
  struct Entry {
    int32_t node;
    int32_t place;
  };

  uint64_t mask_ = 0;
  std::vector<Entry> entries_;
};

}  // namespace

template <>
void Run(const kernel::RenumberInTrees& args) {
  const auto num_known = static_cast<int32_t>(args.known.size());
  const int64_t size = args.ids.size();
  const int32_t* const known = Data<int32_t>(args.known);
  const int32_t* const ids = Data<int32_t>(args.ids);
  int32_t* const local = Data<int32_t>(args.out.local);
  Forest forest(args.trees.count);
  forest.Add(args.trees.of_known, 0);
  forest.Add(args.trees.of_ids, num_known);

  const int64_t cost = 1 + 8 * (num_known + size) / args.trees.count;
  ParallelRanges(args.trees.count, cost, [&](int64_t begin, int64_t end) {
    FirstPlaces places;
    for (int64_t tree = begin; tree < end; ++tree) {
      if (forest.last[tree] < 0 || forest.runs[forest.last[tree]].begin < num_known) continue;
      places.Clear(forest.sizes[tree]);
      for (int32_t at = forest.first[tree]; at >= 0; at = forest.runs[at].next) {
        const TreeRun run = forest.runs[at];
        for (int32_t i = run.begin; i < std::min(run.end, num_known); ++i) places.Of(known[i], i);
        for (int32_t i = std::max(run.begin, num_known); i < run.end; ++i)
          local[i - num_known] = places.Of(ids[i - num_known], i);
      }
    }
  });

  const NDArray all_nodes = NDArray::Empty({num_known + size}, kInt32);
  const NDArray all_trees = EmptyLike(all_nodes);
  int32_t* const nodes = Data<int32_t>(all_nodes);
  int32_t* const trees = Data<int32_t>(all_trees);
  const int32_t* const id_trees = Data<int32_t>(args.trees.of_ids);
  std::copy_n(known, num_known, nodes);
  std::copy_n(Data<int32_t>(args.trees.of_known), num_known, trees);
  int32_t count = num_known;
  for (int64_t i = 0; i < size; ++i) {
    // Without a branch. A new id reads back the number that it has just been given.
    const int32_t first = local[i];
    local[i] = count;
    const int32_t earlier = local[std::max(first - num_known, 0)];
    local[i] = first < num_known ? first : earlier;
    nodes[count] = ids[i];
    trees[count] = id_trees[i];
    count += first == num_known + i ? 1 : 0;
  }
  args.out.nodes = Narrow(all_nodes, 0, 0, count);
  args.out.trees = Narrow(all_trees, 0, 0, count);
}

}  // namespace graphrt::cpu
