// DGL's files as packed functions. The rest of this folder is compiled only where dmlc-core was
// found.
#include <graphrt/io/dgl.h>
#include <graphrt/runtime/registry.h>

#include "runtime/members.h"

namespace graphrt {

template <>
struct ValueTraits<io::NodeType> {
  static Value Pack(const io::NodeType& type) {
    return Value::List({type.name, type.count, type.data});
  }
  static io::NodeType Unpack(const Value& value) {
    const std::vector<Value> items = Members(value, 3);
    return {items[0].As<std::string>(), items[1].As<int64_t>(), items[2].As<io::NamedArrays>()};
  }
};

template <>
struct ValueTraits<io::Relation> {
  static Value Pack(const io::Relation& relation) {
    return Value::List(
        {relation.name, relation.src_type, relation.dst_type, relation.graph, relation.data});
  }
  static io::Relation Unpack(const Value& value) {
    const std::vector<Value> items = Members(value, 5);
    return {items[0].As<std::string>(), items[1].As<int64_t>(), items[2].As<int64_t>(),
            items[3].As<Graph>(), items[4].As<io::NamedArrays>()};
  }
};

template <>
struct ValueTraits<io::DglGraph> {
  static Value Pack(const io::DglGraph& graph) {
    return Value::List({graph.node_types, graph.relations});
  }
  static io::DglGraph Unpack(const Value& value) {
    const std::vector<Value> items = Members(value, 2);
    return {items[0].As<std::vector<io::NodeType>>(), items[1].As<std::vector<io::Relation>>()};
  }
};

namespace io {

#if !GRT_WITH_DMLC
namespace {

[[noreturn]] void FailWithoutDmlc(std::string_view who) {
  Fail(ErrorKind::kRuntime, who,
       ": this build lacks dmlc-core: install libdmlc-dev (Debian) or dmlc (conda-forge), and "
       "build graphrt again");
}

}  // namespace

NamedArrays LoadDglTensors(const std::string& /*path*/) { FailWithoutDmlc("load_dgl_tensors"); }
DglGraphs LoadDglGraphs(const std::string& /*path*/) { FailWithoutDmlc("load_dgl_graphs"); }
void SaveDglTensors(const std::string& /*path*/, const NamedArrays& /*tensors*/) {
  FailWithoutDmlc("save_dgl_tensors");
}
void SaveDglGraphs(const std::string& /*path*/, const DglGraphs& /*content*/) {
  FailWithoutDmlc("save_dgl_graphs");
}
#endif

GRT_REGISTER("io.load_dgl_tensors(path)",
             [](const Bytes& path) { return LoadDglTensors(path.data); });
GRT_REGISTER("io.load_dgl_graphs(path)", [](const Bytes& path) {
  const DglGraphs content = LoadDglGraphs(path.data);
  return Value::List({content.graphs, content.labels});
});
GRT_REGISTER("io.save_dgl_tensors(path, tensors)",
             [](const Bytes& path, const NamedArrays& tensors) {
               SaveDglTensors(path.data, tensors);
             });
GRT_REGISTER("io.save_dgl_graphs(path, graphs, labels)",
             [](const Bytes& path, const std::vector<DglGraph>& graphs, const NamedArrays& labels) {
               SaveDglGraphs(path.data, {graphs, labels});
             });

}  // namespace io
}  // namespace graphrt
