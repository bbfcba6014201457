// Makes a graph, runs PageRank, and hands the scores to code that knows only DLPack.
#include <graphrt/graph/algorithms.h>
#include <graphrt/runtime/dlpack_convert.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <initializer_list>

namespace {

graphrt::NDArray Ids(std::initializer_list<int64_t> values) {
  graphrt::NDArray ids = graphrt::NDArray::Empty({std::ssize(values)}, graphrt::kInt64);
  std::ranges::copy(values, ids.data<int64_t>());
  return ids;
}

// The scores outlive the graph, until the caller runs their deleter.
DLManagedTensorVersioned* Scores() {
  const graphrt::Graph graph(Ids({0, 0, 1, 2, 3}), Ids({1, 2, 2, 0, 2}));
  return graphrt::ToDLPackVersioned(graphrt::PageRank(graph, {.tol = 1e-9})).release();
}

void Consume(DLManagedTensorVersioned* managed) {
  const DLTensor& tensor = managed->dl_tensor;
  const auto* scores =
      reinterpret_cast<const double*>(static_cast<const char*>(tensor.data) + tensor.byte_offset);
  for (int64_t node = 0; node < tensor.shape[0]; ++node)
    std::printf("node %" PRId64 ": %.4f\n", node, scores[node * tensor.strides[0]]);
  managed->deleter(managed);
}

}  // namespace

int main() {
  try {
    Consume(Scores());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
