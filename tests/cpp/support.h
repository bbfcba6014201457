// What the C++ tests share.
#ifndef GRAPHRT_TESTS_CPP_SUPPORT_H_
#define GRAPHRT_TESTS_CPP_SUPPORT_H_

#include <graphrt/array/dense.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string_view>
#include <vector>

namespace graphrt {

template <class T>
NDArray ArrayOf(const std::vector<T>& values, const Shape& shape = {-1}) {
  const NDArray array = NDArray::Empty({std::ssize(values)}, DTypeOf<T>());
  std::ranges::copy(values, array.data<T>());
  return Reshape(array, shape);
}

template <class T = int64_t>
std::vector<T> ValuesOf(const NDArray& array) {
  const NDArray dense = Cast(array, DTypeOf<T>());
  return {dense.data<T>(), dense.data<T>() + dense.size()};
}

template <class Body>
testing::AssertionResult Throws(ErrorKind kind, std::string_view text, const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    if (error.kind() == kind &&
        std::string_view(error.what()).find(text) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "kind " << static_cast<int>(error.kind()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

#define EXPECT_FAILS(kind, text, ...) \
  EXPECT_TRUE(::graphrt::Throws(::graphrt::ErrorKind::kind, text, [&] { __VA_ARGS__; }))

// A deleter whose context is its counter.
inline void CountCall(void* counter) { ++*static_cast<int*>(counter); }

}  // namespace graphrt

#endif  // GRAPHRT_TESTS_CPP_SUPPORT_H_
