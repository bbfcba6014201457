// A few megabytes of a text at a time, so that memory does not grow with the file.
#ifndef GRAPHRT_SRC_IO_TEXT_TEXT_WINDOW_H_
#define GRAPHRT_SRC_IO_TEXT_TEXT_WINDOW_H_

#include <graphrt/io/text.h>

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace graphrt::io {

#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
inline constexpr int64_t kWindowBytes = 512;  // So that short inputs cross its edges.
#else
inline constexpr int64_t kWindowBytes = 4 << 20;  // It stays in L3 between reading and parsing.
#endif

class TextWindow {
 public:
  explicit TextWindow(const TextSource& source);

  // Whole lines, each ending in \n, which also stands for the last of a run of \r. Empty only at
  // the end.
  std::string_view text() const { return text_; }

  // Whether nothing follows text().
  bool is_last() const { return last_; }

  // The number of text()'s first line, from 1.
  int64_t line() const { return line_; }

  // The number of the line that has this byte of text().
  int64_t LineAt(size_t at) const {
    return line_ + std::count(text_.begin(), text_.begin() + at, '\n');
  }

  // Drops the start of text(), and reads on. Views of the old text die.
  void Advance(size_t bytes, int64_t lines);

  template <class... Parts>
  [[noreturn]] void Fail(int64_t line, const Parts&... parts) const {
    graphrt::Fail(ErrorKind::kValue, "read_graph: ", source_.name, ", line ", line, ": ", parts...);
  }

 private:
  const TextSource& source_;
  NDArray buffer_;
  std::string_view text_;
  int64_t filled_ = 0;
  int64_t offset_ = 0;
  int64_t line_ = 1;
  bool last_ = false;
};

}  // namespace graphrt::io

#endif  // GRAPHRT_SRC_IO_TEXT_TEXT_WINDOW_H_
