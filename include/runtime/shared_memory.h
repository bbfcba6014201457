// Arrays in named shared memory, which other processes of the same user open without a copy.
//
// A name lives as long as some process holds its array or a view of it. The last holder removes it,
// on release or at exit; if that process is killed, the next SharedZeros on the machine does.
#ifndef GRAPHRT_RUNTIME_SHARED_MEMORY_H_
#define GRAPHRT_RUNTIME_SHARED_MEMORY_H_

#include <graphrt/runtime/ndarray.h>

#include <optional>
#include <string>

namespace graphrt {

// A row-major array of zeros. A name has 1 to 200 letters, digits, '.', '-' or '_'; without one, a
// fresh one is drawn. Throws an OS error if it is taken, and a memory error if there is no room.
GRT_API NDArray SharedZeros(const Shape& shape, DType dtype,
                            const std::optional<std::string>& name = std::nullopt);

// Throws an OS error for an unknown name, and a value error for a segment that holds no array.
GRT_API NDArray OpenShared(const std::string& name);

// The name of the segment that `array` is, or is a view of.
GRT_API std::optional<std::string> SharedName(const NDArray& array);

}  // namespace graphrt

#endif  // GRAPHRT_RUNTIME_SHARED_MEMORY_H_
