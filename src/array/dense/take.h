// Moving rows by an index that the caller has checked.
#ifndef GRAPHRT_SRC_ARRAY_DENSE_TAKE_H_
#define GRAPHRT_SRC_ARRAY_DENSE_TAKE_H_

#include "array/core/checks.h"

namespace graphrt::array {

// a[index], for an int32 or int64 index that is in range. The result is on the index's device,
// and so is `a`, unless it is pinned and has dense rows.
NDArray Take(const NDArray& a, const NDArray& index, const Checker& check = Checker("gather"));

// out[index[i]] = values[i], for distinct indices that are in range. Every array is contiguous.
void Put(const NDArray& out, const NDArray& index, const NDArray& values);

}  // namespace graphrt::array

#endif  // GRAPHRT_SRC_ARRAY_DENSE_TAKE_H_
