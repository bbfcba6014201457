// Operations on ids: one-dimensional arrays of any integer dtype, with any stride.
//
// Ids come back as int64. Another dtype is a type error, another shape a value error, and a uint64
// id beyond int64 an index error.
#ifndef GRAPHRT_ARRAY_IDS_H_
#define GRAPHRT_ARRAY_IDS_H_

#include <graphrt/runtime/ndarray.h>

#include <cstdint>
#include <utility>

namespace graphrt {

// Python's range. Throws a value error if `step` is 0 or a number does not fit in `dtype`.
GRT_API NDArray Arange(int64_t start, int64_t stop, int64_t step = 1, DType dtype = kInt64,
                       Device device = kCpu);

// Also takes bools. With `prepend_zero`, counts become offsets. Sums wrap.
GRT_API NDArray Cumsum(const NDArray& ids, bool prepend_zero = false);

// Rising order. Equal ids keep their order.
GRT_API NDArray Sort(const NDArray& ids);
GRT_API NDArray Argsort(const NDArray& ids);

// The distinct ids, sorted; and with them, each id's position among those.
GRT_API NDArray Unique(const NDArray& ids);
GRT_API std::pair<NDArray, NDArray> UniqueWithInverse(const NDArray& ids);

// The positions of the nonzero elements of a one-dimensional array of numbers.
GRT_API NDArray Nonzero(const NDArray& a);

// Repeats each row of `a`, which has any dtype and keeps it, by one count or by a count of its own.
GRT_API NDArray Repeat(const NDArray& a, int64_t count);
GRT_API NDArray Repeat(const NDArray& a, const NDArray& counts);

// The rows x[index[i]], of any dtype. An index outside [0, rows) is an index error.
GRT_API NDArray Gather(const NDArray& x, const NDArray& index);

}  // namespace graphrt

#endif  // GRAPHRT_ARRAY_IDS_H_
