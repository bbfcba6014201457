// The checks on arrays of ids, which have to read them.
#ifndef GRAPHRT_SRC_ARRAY_DENSE_ID_CHECKS_H_
#define GRAPHRT_SRC_ARRAY_DENSE_ID_CHECKS_H_

#include <cstdint>
#include <string_view>
#include <utility>

#include "array/core/checks.h"

namespace graphrt {

// The least and the greatest of some contiguous int32 or int64 ids; (0, -1) if there are none.
std::pair<int64_t, int64_t> IdRange(const NDArray& ids);

// One-dimensional integers, as contiguous int32 or int64; or, from CheckIds64, always int64.
NDArray CheckIds(const Checker& check, std::string_view name, const NDArray& ids);
NDArray CheckIds64(const Checker& check, std::string_view name, const NDArray& ids);

// Throws an index error unless every id, from CheckIds, lies in [0, count).
void CheckInRange(const Checker& check, std::string_view name, const NDArray& ids, int64_t count,
                  std::string_view of);

// Int64 ids that rise from 0 to `total`, in a copy that the caller cannot change.
NDArray CheckOffsets(const Checker& check, std::string_view name, const NDArray& offsets,
                     int64_t total, std::string_view of);

}  // namespace graphrt

#endif  // GRAPHRT_SRC_ARRAY_DENSE_ID_CHECKS_H_
