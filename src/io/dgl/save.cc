#include <graphrt/array/dense.h>
#include <graphrt/graph/structure.h>

#include <algorithm>

#include "array/core/checks.h"
#include "io/dgl/file_stream.h"
#include "io/dgl/format.h"

namespace graphrt::io {
namespace dgl {
namespace {

NDArray FromIds(const std::vector<int64_t>& ids) {
  NDArray array = NDArray::Empty({std::ssize(ids)}, kInt64);
  std::copy(ids.begin(), ids.end(), Data<int64_t>(array));
  return array;
}

class Writer {
 public:
  Writer(std::string_view who, const std::string& path, int fd)
      : check_(who), stream_(who, path, fd, "wb") {}

  void TensorFile(const NamedArrays& tensors) {
    Put(kTensorFile, uint64_t{tensors.size()});
    PutNamed(tensors);
    stream_.Flush();
  }

  void GraphFile(const DglGraphs& content) {
    Put(kGraphFile, kVersion, kHeterograph, uint64_t{content.graphs.size()});
    stream_.Seek(kHeaderBytes + sizeof(uint64_t));
    PutNamed(content.labels);
    const uint64_t first = stream_.Tell();
    std::vector<uint64_t> offsets;
    for (const DglGraph& graph : content.graphs) {
      offsets.push_back(stream_.Tell());
      PutGraph(graph);
    }
    const uint64_t index_bytes = sizeof(uint64_t) * (offsets.size() + 1);
    Put(index_bytes, offsets, index_bytes);
    stream_.Seek(kHeaderBytes);
    Put(first);
    stream_.Flush();
  }

 private:
  template <class... Parts>
  void Put(const Parts&... parts) {
    (stream_.Write(parts), ...);
  }

  void PutArray(const NDArray& given) {
    const NDArray array = given.device().is_host() ? Contiguous(given) : given.CopyTo(kCpu);
    Put(kArray, uint64_t{0}, int32_t{kDLCPU}, int32_t{0}, int32_t{array.ndim()},
        DLDataType(array.dtype()));
    stream_.WriteArray(array.shape().data(), array.shape().size());
    const int64_t bytes = array.size() * array.dtype().size();
    Put(bytes);
    stream_.Write(array.raw_data(), bytes);
  }

  void PutNamed(const NamedArrays& arrays) {
    if (const auto wrong = Inconsistency(arrays)) check_.Fail(ErrorKind::kValue, *wrong);
    Put(uint64_t{arrays.size()});
    for (const auto& [name, array] : arrays) {
      check_.HasElements(name, array);
      const DType dtype = array.dtype();
      if (dtype.lanes != 1 || dtype.bits % 8 != 0 || dtype.code > kDLBool ||
          dtype.code == kDLOpaqueHandle) {
        check_.Fail(ErrorKind::kType, "DGL has no dtype for '", name, "', which is ", dtype);
      }
      Put(name);
      PutArray(array);
    }
  }

  void PutMetagraph(const std::vector<int64_t>& src, const std::vector<int64_t>& dst,
                    int64_t types) {
    const Compressed rows = ToCsc(Graph(FromIds(src), FromIds(dst), types));
    Put(kMetagraph, kCsr, types, types);
    for (const NDArray& array : {rows.indptr, rows.indices, rows.edge_ids}) PutArray(array);
    Put(false);  // Whether it is known to be sorted.
  }

  void PutRelation(const Relation& relation) {
    Put(kRelation, kIsMask | kHasCoo, kIsMask | kHasCoo | kHasCsr | kHasCsc);
    const int64_t other = relation.src_type == relation.dst_type ? 0 : 1;
    PutMetagraph({0}, {other}, other + 1);
    Put(kCoo, relation.graph.num_dst(), relation.graph.num_src());
    const auto [src, dst] = relation.graph.Edges();
    for (const NDArray& array : {src, dst, FromIds({})}) PutArray(array);
    Put(false, false);
  }

  void PutGraph(const DglGraph& graph) {
    if (const auto wrong = Inconsistency(graph)) check_.Fail(ErrorKind::kValue, *wrong);
    std::vector<int64_t> src_types;
    std::vector<int64_t> dst_types;
    for (const Relation& relation : graph.relations) {
      src_types.push_back(relation.src_type);
      dst_types.push_back(relation.dst_type);
    }
    const auto for_each = [&](const auto& items, const auto& put) {
      Put(uint64_t{items.size()});
      for (const auto& item : items) put(item);
    };
    const auto put_data = [&](const auto& item) { PutNamed(item.data); };
    const auto put_name = [&](const auto& item) { Put(item.name); };
    Put(kGraph);
    PutMetagraph(src_types, dst_types, std::ssize(graph.node_types));
    for_each(graph.relations, [&](const Relation& relation) { PutRelation(relation); });
    for_each(graph.node_types, [&](const NodeType& type) { Put(type.count); });
    for_each(graph.node_types, put_data);
    for_each(graph.relations, put_data);
    for_each(graph.node_types, put_name);
    for_each(graph.relations, put_name);
  }

  Checker check_;
  FileStream stream_;
};

}  // namespace
}  // namespace dgl

void SaveDglTensors(const std::string& path, const NamedArrays& tensors) {
  constexpr std::string_view kWho = "save_dgl_tensors";
  ReplaceFile(kWho, path, [&](int fd) { dgl::Writer(kWho, path, fd).TensorFile(tensors); });
}

void SaveDglGraphs(const std::string& path, const DglGraphs& content) {
  constexpr std::string_view kWho = "save_dgl_graphs";
  ReplaceFile(kWho, path, [&](int fd) { dgl::Writer(kWho, path, fd).GraphFile(content); });
}

}  // namespace graphrt::io
