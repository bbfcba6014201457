// What holds for any bytes at all. The fuzzers check it, and so does the replay of what they found.
#ifndef GRAPHRT_TESTS_FUZZ_INVARIANTS_H_
#define GRAPHRT_TESTS_FUZZ_INVARIANTS_H_

#include <graphrt/io/dgl.h>
#include <graphrt/io/text.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

namespace graphrt::testing {

inline void Require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

// Whether it was read. The only error allowed is a value error.
template <class Read>
bool Reads(const Read& read) {
  try {
    read();
  } catch (const Error& error) {
    Require(error.kind() == ErrorKind::kValue, error.what());
    return false;
  }
  return true;
}

// The constructor checks every id, which the readers do for themselves.
inline void RequireSound(const Graph& graph) {
  const auto [src, dst] = graph.Edges();
  Require(Graph(src, dst, graph.num_src(), graph.num_dst()).num_edges() == src.size(), "edges");
}

inline io::TextSource InMemory(std::string_view text) {
  return {"memory", [text](int64_t offset, const NDArray& buffer) {
            const std::string_view part = text.substr(offset, buffer.size());
            std::copy(part.begin(), part.end(), buffer.data<uint8_t>());
            return std::ssize(part);
          }};
}

// The bits of the first byte choose the options.
inline bool CheckText(std::string_view input) {
  if (input.empty()) return false;
  const auto has = [&](int bit) { return (static_cast<uint8_t>(input[0]) >> bit & 1) != 0; };
  const std::string_view text = input.substr(1);
  io::TextOptions options{.undirected = has(0)};
  if (has(1)) options.relabel = has(7);
  if (has(2)) options.header = !has(0);
  if (has(3)) options.columns = {2, 0};
  if (has(4)) options.columns = {"a", 1, "weight"};
  if (has(5) && has(7)) options.comments = "";
  if (has(5) && !has(7)) options.bipartite = true;
  const bool has_lists = has(6) && (has(3) || has(4));
  const auto read = [&] {
    if (!has_lists)
      return (has(6) ? io::ReadMatrixMarket : io::ReadEdgeList)(InMemory(text), options);
    options.columns.clear();
    return has(3) ? io::ReadMetis(InMemory(text)) : io::ReadAdjacencyList(InMemory(text), options);
  };
  return Reads([&] {
    const io::TextGraph found = read();
    const Graph& graph = found.graph;
    RequireSound(graph);
    const int64_t lines =
        1 + std::count_if(text.begin(), text.end(), [](char c) { return c == '\n' || c == '\r'; });
    Require(graph.num_edges() <= 2 * (has_lists ? std::ssize(text) : lines),
            "more edges than lines");
    Require(!found.weights || found.weights.size() == graph.num_edges(), "weights");
    Require(!found.node_ids || found.node_ids.size() == graph.num_src(), "node ids");
    Require(!found.node_names || std::ssize(*found.node_names) == graph.num_src(), "node names");
    Require(!found.dst_ids || found.dst_ids.size() == graph.num_dst(), "destinations' ids");
    Require(!found.times || found.times.size() == graph.num_edges(), "times");
  });
}

inline bool CheckDgl(std::string_view input) {
  static const int kFile = memfd_create("input", MFD_CLOEXEC);
  Require(
      ftruncate(kFile, 0) == 0 && pwrite(kFile, input.data(), input.size(), 0) == std::ssize(input),
      "cannot write");
  const std::string path = Cat("/proc/self/fd/", kFile);
  return Reads([&] { io::LoadDglTensors(path); }) || Reads([&] {
           for (const io::DglGraph& graph : io::LoadDglGraphs(path).graphs) {
             for (const io::Relation& relation : graph.relations) {
               RequireSound(relation.graph);
               Require(graph.node_types.at(relation.dst_type).count == relation.graph.num_dst(),
                       "counts");
             }
           }
         });
}

}  // namespace graphrt::testing

#endif  // GRAPHRT_TESTS_FUZZ_INVARIANTS_H_
