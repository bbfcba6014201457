// What the names in a header mean.
#ifndef GRAPHRT_SRC_IO_TEXT_SNIFF_HEADER_H_
#define GRAPHRT_SRC_IO_TEXT_SNIFF_HEADER_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "io/text/records.h"

namespace graphrt::io {

// How far down a header may be.
inline constexpr size_t kMostTitles = 30;

enum class Role : uint8_t { kSource, kTarget, kWeight };

// The fields that have the most usual of the names for a role. More than one is a tie.
std::vector<size_t> FieldsFor(const Record& header, Role role);

inline bool NamesBothEnds(const Record& row) {
  return !FieldsFor(row, Role::kSource).empty() && !FieldsFor(row, Role::kTarget).empty();
}

// Those that have this name: exactly if any does, or else in any case.
std::vector<size_t> FieldsNamed(const Record& header, std::string_view name);

// Whether a row has a name for each end that no node is likely to have.
bool IsPlainHeader(const Record& row);

// What the first two fields share, if they are a pair such as gene_a and gene_b, or V1 and V2.
std::optional<std::string_view> PairedStem(const Record& record);

// Whether a column so named is likely to count the rows, or to date them.
bool NamesNoNode(std::string_view name);

}  // namespace graphrt::io

#endif  // GRAPHRT_SRC_IO_TEXT_SNIFF_HEADER_H_
