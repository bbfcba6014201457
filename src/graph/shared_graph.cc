// A shared graph is one array of bytes: a header, the edges, and their two groupings.
#include <graphrt/runtime/shared_memory.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>

#include "array/sparse/kernels.h"
#include "graph/derived.h"

namespace graphrt {
namespace {

constexpr auto kMagic = std::bit_cast<uint64_t>(std::array{'G', 'R', 'T', 'G', 'R', 'A', '0', '1'});
constexpr auto kBipartiteMagic =
    std::bit_cast<uint64_t>(std::array{'G', 'R', 'T', 'B', 'I', 'P', '0', '1'});
constexpr std::array<Target, 2> kEnds = {Target::kSrc, Target::kDst};

struct Header {
  uint64_t magic;
  std::array<int64_t, 2> nodes;
  int64_t edges;
  std::array<int64_t, 2> id_bytes;  // 0 where the edges are in that grouping's order already.
};

// Written last and read first, so that a graph opened too early is refused.
std::atomic_ref<uint64_t> MagicOf(const NDArray& segment) {
  return std::atomic_ref(static_cast<Header*>(segment.raw_data())->magic);
}

// Views of a segment's arrays. With a null segment it only measures them.
class Layout {
 public:
  Layout(const Header& header, NDArray segment) : segment_(std::move(segment)) {
    coo = {Next(header.edges, kInt32), Next(header.edges, kInt32)};
    for (const size_t side : {0, 1}) {
      Csr& csr =
          grouped[side] = {header.nodes[1 - side], header.edges,
                           Next(header.nodes[side] + 1, kInt64), side == 0 ? coo.dst : coo.src};
      if (header.id_bytes[side] == 0) continue;
      csr.indices = Next(header.edges, kInt32);
      csr.edge_ids = Next(header.edges, header.id_bytes[side] == 4 ? kInt32 : kInt64);
    }
  }

  int64_t bytes() const { return bytes_; }

  Graph ToGraph(uint64_t magic) const {
    const Adjacency edges(coo, grouped[0].num_rows(), grouped[1].num_rows());
    for (const size_t side : {0, 1}) edges.Adopt(kEnds[side], grouped[side]);
    return GraphObject::Make(edges, magic == kBipartiteMagic, SharedName(segment_));
  }

  Coo coo;
  std::array<Csr, 2> grouped;

 private:
  NDArray Next(int64_t count, DType dtype) {
    constexpr auto kStep = static_cast<int64_t>(kAlignment);
    const int64_t start = (bytes_ + kStep - 1) / kStep * kStep;
    bytes_ = start + count * dtype.size();
    if (!segment_) return {};
    return segment_.View({Data<char>(segment_) + start, kCpu, 1, dtype, &count, nullptr, 0});
  }

  NDArray segment_;
  int64_t bytes_ = sizeof(Header);
};

bool IsMagic(uint64_t word) { return word == kMagic || word == kBipartiteMagic; }

bool IsPlausible(const Header& header, int64_t bytes) {
  const auto is_side = [&](size_t side) {
    const int64_t id_bytes = header.id_bytes[side];
    return header.nodes[side] >= 0 && header.nodes[side] <= kMaxNodes &&
           (id_bytes == 0 || id_bytes == 4 || id_bytes == 8);
  };
  return IsMagic(header.magic) && is_side(0) && is_side(1) && header.edges >= 0 &&
         header.edges < bytes && Layout(header, {}).bytes() == bytes;
}

bool IsWithin(const NDArray& ids, int64_t count) {
  const auto [least, greatest] = IdRange(ids);
  return least >= 0 && greatest < count;
}

// What kernels rely on to stay in bounds.
bool IsSound(const Csr& csr, const NDArray& rows) {
  const CsrView view(csr);
  if (view.offsets[0] != 0 || view.offsets[csr.num_rows()] != csr.num_edges ||
      !std::is_sorted(view.offsets, view.offsets + csr.num_rows() + 1)) {
    return false;
  }
  std::atomic<bool> sorted = true;
  ParallelRanges(
      csr.num_rows(), csr.num_edges / (csr.num_rows() + 1), [&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; ++row) {
          if (!std::is_sorted(view.cols + view.offsets[row], view.cols + view.offsets[row + 1]))
            sorted = false;
        }
      });
  return sorted && IsWithin(rows, csr.num_rows()) && IsWithin(csr.indices, csr.num_cols) &&
         (!csr.edge_ids || IsWithin(csr.edge_ids, csr.num_edges));
}

}  // namespace

Graph ToShared(const Graph& graph, const std::optional<std::string>& name) {
  const Adjacency& edges = EdgesOf(graph);
  Header header{0, {graph.num_src(), graph.num_dst()}, graph.num_edges(), {}};
  for (const size_t side : {0, 1}) {
    const NDArray& ids = edges.GroupedBy(kEnds[side]).edge_ids;
    header.id_bytes[side] = ids ? ids.dtype().size() : 0;
  }
  const NDArray segment = SharedZeros({Layout(header, {}).bytes()}, kUInt8, name);
  const Layout layout(header, segment);
  Copy(layout.coo.src, edges.coo().src);
  Copy(layout.coo.dst, edges.coo().dst);
  for (const size_t side : {0, 1}) {
    const Csr& csr = edges.GroupedBy(kEnds[side]);
    Copy(layout.grouped[side].offsets, csr.offsets);
    if (!csr.edge_ids) continue;
    Copy(layout.grouped[side].indices, csr.indices);
    Copy(layout.grouped[side].edge_ids, csr.edge_ids);
  }
  std::memcpy(segment.raw_data(), &header, sizeof header);
  const uint64_t magic = IsStatedBipartite(graph) ? kBipartiteMagic : kMagic;
  MagicOf(segment).store(magic, std::memory_order_release);
  return layout.ToGraph(magic);
}

Graph OpenSharedGraph(const std::string& name) {
  const NDArray segment = OpenShared(name);
  Header header{};
  if (segment.dtype() == kUInt8 && segment.ndim() == 1 &&
      std::cmp_greater_equal(segment.size(), sizeof header) &&
      IsMagic(MagicOf(segment).load(std::memory_order_acquire)))
    std::memcpy(&header, segment.raw_data(), sizeof header);
  if (IsPlausible(header, segment.size())) {
    const Layout layout(header, segment);
    if (IsSound(layout.grouped[0], layout.coo.src) && IsSound(layout.grouped[1], layout.coo.dst))
      return layout.ToGraph(header.magic);
  }
  Fail(ErrorKind::kValue, "Graph.open_shared: '", name, "' does not hold a whole graph");
}

std::optional<std::string> SharedName(const Graph& graph) { return graph.object().shared_name; }

GRT_REGISTER("graph.to_shared(g, name)", ToShared);
GRT_REGISTER("graph.open_shared(name)", OpenSharedGraph);
GRT_REGISTER("graph.shared_name(g)", [](const Graph& g) { return SharedName(g); });

}  // namespace graphrt
