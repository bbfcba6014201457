// Which fields of an edge list are the source, the target and perhaps the weight.
#ifndef GRAPHRT_SRC_IO_TEXT_SNIFF_COLUMNS_H_
#define GRAPHRT_SRC_IO_TEXT_SNIFF_COLUMNS_H_

#include <span>
#include <vector>

#include "io/text/sniff/sample.h"

namespace graphrt::io {

// Those of the first row's fields that are not empty in all.
std::vector<size_t> UsedFields(std::span<const SampledRow> rows);

// `top` is the header, or without one the first edge. A name in `columns` is one that it has.
std::vector<size_t> GivenFields(const TextWindow& window, const SampledRow& top,
                                const std::vector<Column>& columns);

// Roles that the header does not name go to the other fields in order, if that uses them all.
std::vector<size_t> UsualFields(const TextWindow& window, const SampledRow& top, bool is_header,
                                std::span<const SampledRow> data);

}  // namespace graphrt::io

#endif  // GRAPHRT_SRC_IO_TEXT_SNIFF_COLUMNS_H_
