#include <graphrt/array/ids.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>

#include "../../fuzz/invariants.h"

namespace graphrt {
namespace {

std::vector<int64_t> Values(const NDArray& ids) {
  return {ids.data<const int64_t>(), ids.data<const int64_t>() + ids.size()};
}

TEST(Files, ReadsAnEdgeListByItsPath) {
  const std::string path = ::testing::TempDir() + Cat("edges-", getpid(), ".csv");
  std::ofstream(path) << "cost,to,from\n0.5,b,a\n2,a,c";
  const io::TextGraph found = io::ReadEdgeList(io::OpenText(path));
  std::filesystem::remove(path);
  EXPECT_EQ(found.node_names, (std::vector<std::string>{"a", "b", "c"}));
  EXPECT_EQ(Values(found.graph.Edges().first), (std::vector<int64_t>{0, 2}));
  EXPECT_EQ(found.weights.data<double>()[1], 2);
  EXPECT_THROW(io::OpenText(path), Error);
}

TEST(Files, ADglGraphComesBack) {
  const std::string path = ::testing::TempDir() + Cat("graphs-", getpid(), ".dgl");
  const Graph graph(Arange(0, 3), Arange(1, 4), 3, 4);
  io::SaveDglGraphs(path, {{{{{"a", 3}, {"b", 4, {{"x", Arange(5, 9)}}}}, {{"r", 0, 1, graph}}}}});
  const io::DglGraph found = io::LoadDglGraphs(path).graphs.at(0);
  std::filesystem::remove(path);
  EXPECT_EQ(Values(found.relations.at(0).graph.Edges().second), (std::vector<int64_t>{1, 2, 3}));
  EXPECT_EQ(Values(found.node_types.at(1).data.at(0).second), (std::vector<int64_t>{5, 6, 7, 8}));
}

// The seeds are sound, and the inputs named found-* once broke a reader.
TEST(Files, TheFuzzersInputsKeepTheInvariants) {
  for (const auto& [folder, check] :
       {std::pair("text", &testing::CheckText), std::pair("dgl", &testing::CheckDgl)}) {
    for (const auto& entry :
         std::filesystem::directory_iterator(Cat(GRT_FUZZ_INPUTS "/", folder))) {
      std::ifstream file(entry.path(), std::ios::binary);
      const bool read = check(std::string(std::istreambuf_iterator<char>(file), {}));
      EXPECT_TRUE(read || entry.path().filename().string().starts_with("found-")) << entry.path();
    }
  }
}

}  // namespace
}  // namespace graphrt
