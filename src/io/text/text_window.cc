#include "io/text/text_window.h"

#include <graphrt/array/dense.h>
#include <graphrt/runtime/parallel.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>

#include "io/file.h"

namespace graphrt::io {

TextSource OpenText(const std::string& path) {
  const auto file = std::make_shared<FileDescriptor>(OpenToRead("read_graph", path));
  return {path, [file, path](int64_t offset, const NDArray& buffer) -> int64_t {
            for (;;) {
              const ssize_t size =
                  pread(file->get(), buffer.data<uint8_t>(), buffer.size(), offset);
              if (size >= 0) return size;
              if (errno != EINTR) FailOnFile("read_graph", "read", path);
            }
          }};
}

// The spare byte is for the line break that the last line may lack.
TextWindow::TextWindow(const TextSource& source)
    : source_(source), buffer_(NDArray::Empty({kWindowBytes + 1}, kUInt8)) {
  Advance(0, 0);
}

void TextWindow::Advance(size_t bytes, int64_t lines) {
  char* const data = static_cast<char*>(buffer_.raw_data());
  filled_ -= static_cast<int64_t>(bytes);
  std::memmove(data, data + bytes, filled_);
  line_ += lines;
  while (!last_ && filled_ < kWindowBytes) {
    CheckInterrupt();
    const int64_t room = kWindowBytes - filled_;
    const int64_t size = source_.read(offset_, Narrow(buffer_, 0, filled_, room));
    if (size < 0 || size > room) Fail(line_, "the source gave ", size, " bytes for ", room);
    filled_ += size;
    offset_ += size;
    last_ = size == 0;
    if (last_ && filled_ > 0 && data[filled_ - 1] != '\n') data[filled_++] = '\n';
  }

  const std::string_view held(data, filled_);
  if (held.find('\r') != std::string_view::npos) {
    for (int64_t i = 0, end = filled_ - 1; i < end; ++i) {
      data[i] =
          ((data[i] == '\r') & (data[i + 1] != '\n') & (data[i + 1] != '\r')) != 0 ? '\n' : data[i];
    }
  }
  if (const size_t zero = held.find('\0'); zero != std::string_view::npos) {
    Fail(line_ + std::count(data, data + zero, '\n'),
         "a NUL byte: the file is binary or damaged, or needs an encoding such as 'utf-16-le'");
  }
  text_ = held.substr(0, held.rfind('\n') + 1);
  if (text_.empty() && !last_) Fail(line_, "the line is longer than ", kWindowBytes, " bytes");
}

}  // namespace graphrt::io
