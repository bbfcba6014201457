// dmlc's serializer allocates whatever count it reads, so each is first held against the bytes
// left.
#include <graphrt/array/dense.h>
#include <graphrt/graph/structure.h>

#include <array>

#include "array/core/checks.h"
#include "array/dense/id_checks.h"
#include "io/dgl/file_stream.h"
#include "io/dgl/format.h"

namespace graphrt::io {
namespace dgl {
namespace {

// COO's rows and columns, or CSR's offsets and columns; and the edge id of each entry, or none.
struct Matrix {
  int64_t rows;
  int64_t columns;
  std::array<NDArray, 3> arrays;
};

class Reader {
 public:
  Reader(std::string_view who, const std::string& path)
      : who_(who),
        path_(path),
        file_(OpenToRead(who, path)),
        size_(file_.Stat().st_size),
        stream_(who, path, file_.get(), "rb") {}

  NamedArrays TensorFile() {
    StartFile(kTensorFile);
    const auto count = Take<uint64_t>();
    NamedArrays tensors = TakeNamed();
    if (count != tensors.size())
      Fail("the header promises ", count, " tensors, but there are ", tensors.size());
    EndFile();
    return tensors;
  }

  DglGraphs GraphFile() {
    StartFile(kGraphFile);
    const auto version = Take<uint64_t>();
    if (version == 1) return FirstVersion();
    if (version != kVersion)
      Fail("the version is ", version, ", and only 1 and ", kVersion, " can be read");
    Expect(kHeterograph, "the type of the graphs");
    const uint64_t count = TakeCount(sizeof(kGraph));
    Need(kHeaderBytes - stream_.Tell());
    stream_.Seek(kHeaderBytes);
    const auto first = Take<uint64_t>();
    DglGraphs content{.labels = TakeNamed()};
    if (first != stream_.Tell()) Fail("the graphs are said to start at byte ", first);
    std::vector<uint64_t> offsets;
    for (uint64_t i = 0; i < count; ++i) {
      offsets.push_back(stream_.Tell());
      content.graphs.push_back(TakeGraph());
    }
    const uint64_t index_bytes = sizeof(uint64_t) * (count + 1);
    Expect(index_bytes, "the length of the index");
    if (TakeSequence<std::vector<uint64_t>>() != offsets)
      Fail("the index does not match the graphs");
    Expect(index_bytes, "that length again");
    EndFile();
    return content;
  }

 private:
  template <class... Parts>
  [[noreturn]] void Fail(const Parts&... parts) {
    graphrt::Fail(ErrorKind::kValue, who_, ": ", path_, ", byte ", stream_.Tell(), ": ", parts...);
  }

  // As DGL 0.4 wrote it: plain graphs, each as the CSR of its incoming edges and its features.
  DglGraphs FirstVersion() {
    Need(kHeaderBytes - stream_.Tell());
    stream_.Seek(kHeaderBytes);
    const auto count = Take<uint64_t>();
    const auto offsets = TakeSequence<std::vector<uint64_t>>();
    const auto nodes = TakeSequence<std::vector<int64_t>>();
    const auto edges = TakeSequence<std::vector<int64_t>>();
    if (offsets.size() != count || nodes.size() != count || edges.size() != count)
      Fail("the index does not match the number of graphs, ", count);
    DglGraphs content{.labels = TakeNamed()};
    for (uint64_t i = 0; i < count; ++i) {
      if (offsets[i] != stream_.Tell()) Fail("the index does not match the graphs");
      Matrix incoming{nodes[i], nodes[i]};
      for (NDArray& array : incoming.arrays) array = TakeArray();
      const Graph stored = EdgesIn(incoming, kCsr).Reverse();
      if (stored.num_edges() != edges[i]) Fail("the index does not match the graphs");
      DglGraph& graph = content.graphs.emplace_back();
      graph.node_types.push_back({"_N", nodes[i], TakeNamed()});
      graph.relations.push_back({"_E", 0, 0, stored, TakeNamed()});
      if (const auto wrong = Inconsistency(graph)) Fail(*wrong);
    }
    EndFile();
    return content;
  }

  uint64_t Left() { return size_ - std::min<uint64_t>(size_, stream_.Tell()); }

  void Need(uint64_t bytes) {
    if (bytes > Left())
      Fail("the file is truncated or corrupt: ", bytes, " bytes must follow, but ", Left(), " do");
  }

  template <class T>
  T Take() {
    T value{};
    if (!stream_.Read(&value)) Fail("the file is truncated");
    return value;
  }

  uint64_t TakeCount(uint64_t bytes_each) {
    const auto count = Take<uint64_t>();
    if (count > Left() / bytes_each)
      Fail("the file is truncated or corrupt: ", count, " items must follow in ", Left(), " bytes");
    return count;
  }

  template <class Sequence>
  Sequence TakeSequence() {
    const size_t start = stream_.Tell();
    TakeCount(sizeof(typename Sequence::value_type));
    stream_.Seek(start);
    return Take<Sequence>();
  }

  void Expect(uint64_t value, std::string_view what) {
    if (Take<uint64_t>() != value) Fail("the file is corrupt: expected ", what);
  }

  void StartFile(uint64_t magic) {
    const auto found = Take<uint64_t>();
    if (found == magic) return;
    Fail(found == kGraphFile    ? "the file holds graphs: use load_dgl_graphs"
         : found == kTensorFile ? "the file holds tensors: use load_dgl_tensors"
                                : "this is not one of DGL's files");
  }

  void EndFile() {
    if (Left() > 0) Fail(Left(), " bytes follow the end of the content");
  }

  NDArray TakeArray() {
    Expect(kArray, "an array");
    Take<uint64_t>();  // Reserved.
    Take<uint64_t>();  // The device that it was on.
    const auto ndim = Take<int32_t>();
    const DType dtype = Take<DLDataType>();
    if (ndim < 0 || ndim > kMaxDims) Fail("an array has ", ndim, " axes");
    if (!IsValid(dtype) || dtype.lanes != 1 || dtype.bits % 8 != 0 || dtype.code == kDLOpaqueHandle)
      Fail("an array has an unknown dtype");
    Shape shape(ndim);
    int64_t spanned = dtype.size();  // As if no axis were empty.
    for (int64_t& extent : shape) {
      extent = Take<int64_t>();
      if (extent < 0 || __builtin_mul_overflow(spanned, std::max<int64_t>(extent, 1), &spanned)) {
        Fail("an array has an axis of length ", extent);
      }
    }
    const int64_t bytes = std::count(shape.begin(), shape.end(), 0) > 0 ? 0 : spanned;
    if (const auto stated = Take<int64_t>(); stated != bytes) {
      Fail("an array of ", dtype, " with shape ", shape, " is said to take ", stated, " bytes");
    }
    Need(bytes);
    NDArray array = NDArray::Empty(shape, dtype);
    if (std::cmp_not_equal(stream_.Read(array.raw_data(), bytes), bytes))
      Fail("the file is truncated");
    return array;
  }

  NamedArrays TakeNamed() {
    NamedArrays arrays;
    for (uint64_t left = TakeCount(sizeof(kArray)); left > 0; --left) {
      auto name = TakeSequence<std::string>();
      arrays.emplace_back(std::move(name), TakeArray());
    }
    if (const auto wrong = Inconsistency(arrays)) Fail(*wrong);
    return arrays;
  }

  Matrix TakeMatrix(uint64_t magic) {
    Expect(magic, "a sparse matrix");
    Matrix matrix{};
    matrix.columns = Take<int64_t>();
    matrix.rows = Take<int64_t>();
    for (NDArray& array : matrix.arrays) array = TakeArray();
    for (int flags = magic == kCoo ? 2 : 1; flags > 0; --flags) Take<uint8_t>();
    return matrix;
  }

  // From rows to columns, in the order of the edge ids.
  Graph TakeEdges(uint64_t magic) { return EdgesIn(TakeMatrix(magic), magic); }

  Graph EdgesIn(const Matrix& matrix, uint64_t magic) {
    const auto& [first, second, edge_ids] = matrix.arrays;
    try {
      const Graph stored = magic == kCoo ? Graph(first, second, matrix.rows, matrix.columns)
                                         : Graph::FromCsc(first, second, matrix.columns);
      if (stored.num_src() != matrix.rows)
        graphrt::Fail(ErrorKind::kValue, "the offsets do not match the number of rows");
      return edge_ids.size() == 0
                 ? stored
                 : EdgeSubgraph(stored, Inverse(edge_ids, stored.num_edges())).graph;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kMemory || error.cause()) throw;
      Fail("a graph is corrupt or too large: ", error.what());
    }
  }

  static NDArray Inverse(const NDArray& order, int64_t count) {
    constexpr Checker kCheck("edge ids");
    const NDArray ids = CheckIds64(kCheck, "they", order);
    if (ids.size() != count)
      kCheck.Fail(ErrorKind::kValue, "there are ", ids.size(), " for ", count, " edges");
    CheckInRange(kCheck, "they", ids, count, "the edges");
    NDArray inverse = Full({count}, int64_t{-1}, kInt64);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t id = Data<int64_t>(ids)[i];
      if (std::exchange(Data<int64_t>(inverse)[id], i) >= 0)
        kCheck.Fail(ErrorKind::kValue, id, " comes twice");
    }
    return inverse;
  }

  // Its nodes are node types, and its edges relations.
  Graph TakeMetagraph() {
    Expect(kMetagraph, "a metagraph");
    return TakeEdges(kCsr);
  }

  Graph TakeRelation() {
    Expect(kRelation, "a relation");
    auto formats = Take<int64_t>();
    Take<int64_t>();  // The formats that DGL may make of it.
    if (formats == 3) formats = kHasCsc;
    formats &= ~kIsMask;
    std::optional<Graph> graph;
    for (const int64_t format : {kHasCoo, kHasCsr, kHasCsc}) {
      if ((formats & format) == 0) continue;
      TakeMetagraph();
      const Graph edges = TakeEdges(format == kHasCoo ? kCoo : kCsr);
      if (!graph) graph = format == kHasCsc ? edges.Reverse() : edges;
    }
    if (!graph || (formats & ~(kHasCoo | kHasCsr | kHasCsc)) != 0)
      Fail("a relation has the unknown format ", formats);
    return *graph;
  }

  DglGraph TakeGraph() {
    Expect(kGraph, "a graph");
    const Graph types = TakeMetagraph();
    const auto [src_types, dst_types] = types.Edges();
    DglGraph graph;
    Expect(types.num_edges(), "a relation for each edge of the metagraph");
    for (int64_t i = 0; i < types.num_edges(); ++i) {
      const int64_t from = Data<int64_t>(src_types)[i];
      const int64_t to = Data<int64_t>(dst_types)[i];
      const Graph edges = TakeRelation();
      graph.relations.push_back({"", from, to, from == to ? edges : edges.AsBipartite()});
    }
    for (const int64_t count : TakeSequence<std::vector<int64_t>>())
      graph.node_types.push_back({"", count});
    if (std::ssize(graph.node_types) != types.num_src() || types.num_src() != types.num_dst()) {
      Fail("the node counts do not match the metagraph");
    }
    const auto for_each = [&](auto& items, const auto& take) {
      Expect(items.size(), "an item for each type");
      for (auto& item : items) take(item);
    };
    const auto take_data = [&](auto& item) { item.data = TakeNamed(); };
    const auto take_name = [&](auto& item) { item.name = TakeSequence<std::string>(); };
    for_each(graph.node_types, take_data);
    for_each(graph.relations, take_data);
    for_each(graph.node_types, take_name);
    for_each(graph.relations, take_name);
    if (const auto wrong = Inconsistency(graph)) Fail(*wrong);
    return graph;
  }

  std::string_view who_;
  std::string path_;
  FileDescriptor file_;
  uint64_t size_;
  FileStream stream_;
};

}  // namespace
}  // namespace dgl

NamedArrays LoadDglTensors(const std::string& path) {
  return dgl::Reader("load_dgl_tensors", path).TensorFile();
}

DglGraphs LoadDglGraphs(const std::string& path) {
  return dgl::Reader("load_dgl_graphs", path).GraphFile();
}

}  // namespace graphrt::io
