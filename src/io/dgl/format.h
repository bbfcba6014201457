// What reading and writing DGL's files share. The records are dmlc's serialisation: little-endian,
// unaligned, with a u64 count before each string and vector.
#ifndef GRAPHRT_SRC_IO_DGL_FORMAT_H_
#define GRAPHRT_SRC_IO_DGL_FORMAT_H_

#include <graphrt/io/dgl.h>

#include <cstdint>
#include <optional>
#include <string>

namespace graphrt::io::dgl {

// Each record starts with one of these.
inline constexpr uint64_t kArray = 0xDD5E40F096B4A13F;
inline constexpr uint64_t kTensorFile = 0xDD5A9FBE3FA2443F;
inline constexpr uint64_t kGraphFile = 0xDD2E4FF046B4A13F;
inline constexpr uint64_t kGraph = 0xDD589FBE35224ABF;
inline constexpr uint64_t kMetagraph = 0xDD3C5FFE20046ABF;
inline constexpr uint64_t kRelation = 0xDD2E60F0F6B4A127;
inline constexpr uint64_t kCoo = 0xDD61FFD305DFF127;
inline constexpr uint64_t kCsr = 0xDD6CD31205DFF127;

inline constexpr uint64_t kVersion = 2;
inline constexpr uint64_t kHeterograph = 2;
inline constexpr uint64_t kHeaderBytes = 4096;

// A relation's formats. Without kIsMask, the number counts them instead: 1, 2, 3.
inline constexpr int64_t kHasCoo = 1;
inline constexpr int64_t kHasCsr = 2;
inline constexpr int64_t kHasCsc = 4;
inline constexpr int64_t kIsMask = int64_t{1} << 32;

// The first thing wrong with names, counts or numbers of rows, if anything is.
std::optional<std::string> Inconsistency(const NamedArrays& arrays,
                                         std::optional<int64_t> rows = std::nullopt);
std::optional<std::string> Inconsistency(const DglGraph& graph);

}  // namespace graphrt::io::dgl

#endif  // GRAPHRT_SRC_IO_DGL_FORMAT_H_
