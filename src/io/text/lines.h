// Hands out a text's lines one at a time, however many windows they fill.
#ifndef GRAPHRT_SRC_IO_TEXT_LINES_H_
#define GRAPHRT_SRC_IO_TEXT_LINES_H_

#include <utility>

#include "io/text/records.h"
#include "io/text/text_window.h"

namespace graphrt::io {

class Lines {
 public:
  explicit Lines(TextWindow& window) : window_(window) {}

  // Null at the end. Its views die with the next call.
  const Record* Next(const Dialect& dialect) {
    if (used_ == window_.text().size()) Drop();
    if (window_.text().empty()) return nullptr;
    Split(window_.text().substr(used_), dialect, record_);
    used_ += record_.raw.size();
    lines_ += record_.lines;
    return &record_;
  }

  // The next line that is neither blank nor a comment.
  const Record& NextFilled(const Dialect& dialect, std::string_view expected) {
    do {
      if (!Next(dialect)) window_.Fail(window_.line(), "the file ends before ", expected);
    } while (record_.fields.empty() && record_.flaw == Record::kNone);
    return record_;
  }

  int64_t line() const { return window_.line() + lines_ - 1; }

  // Advances the window past the lines so far.
  void Drop() { window_.Advance(std::exchange(used_, 0), std::exchange(lines_, 0)); }

 private:
  TextWindow& window_;
  Record record_;
  size_t used_ = 0;
  int64_t lines_ = 0;
};

}  // namespace graphrt::io

#endif  // GRAPHRT_SRC_IO_TEXT_LINES_H_
