// A dmlc::Stream over an open file. dmlc's own needs its compiled library, and aborts on errors.
#ifndef GRAPHRT_SRC_IO_DGL_FILE_STREAM_H_
#define GRAPHRT_SRC_IO_DGL_FILE_STREAM_H_

#include <dmlc/io.h>
#include <fcntl.h>
#include <graphrt/runtime/parallel.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "io/file.h"

namespace graphrt::io::dgl {

class FileStream final : public dmlc::SeekStream {
 public:
  // void up to dmlc-core 0.5, and a size later.
  using Written = decltype(std::declval<dmlc::Stream&>().Write(nullptr, size_t{0}));

  // The caller keeps `fd`.
  FileStream(std::string_view who, std::string path, int fd, const char* mode)
      : who_(who), path_(std::move(path)) {
    const int own = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    file_.reset(fdopen(own, mode));
    if (file_) return;
    const FileDescriptor closer(own);
    FailOnFile(who_, "open", path_);
  }

  using dmlc::Stream::Read;
  using dmlc::Stream::Write;

  size_t Read(void* data, size_t size) override {
    const size_t done = InSteps(size, [&](size_t at, size_t step) {
      return std::fread(static_cast<char*>(data) + at, 1, step, file_.get());
    });
    if (std::ferror(file_.get()) != 0) FailOnFile(who_, "read", path_);
    return done;
  }

  Written Write(const void* data, size_t size) override {
    const size_t done = InSteps(size, [&](size_t at, size_t step) {
      return std::fwrite(static_cast<const char*>(data) + at, 1, step, file_.get());
    });
    if (done != size) FailOnFile(who_, "write", path_);
    return static_cast<Written>(done);
  }

  void Seek(size_t position) override {
    if (fseeko(file_.get(), static_cast<off_t>(position), SEEK_SET) != 0)
      FailOnFile(who_, "seek in", path_);
    position_ = position;
  }

  size_t Tell() override { return position_; }

  void Flush() {
    if (std::fflush(file_.get()) != 0) FailOnFile(who_, "write", path_);
  }

 private:
  struct Close {
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
  };

  template <class Move>
  size_t InSteps(size_t size, const Move& move) {
    constexpr size_t kStep = 16 << 20;  // Between polls for Ctrl-C.
    size_t done = 0;
    for (bool whole = true; whole && done < size;) {
      CheckInterrupt();
      const size_t step = std::min(size - done, kStep);
      const size_t moved = move(done, step);
      done += moved;
      whole = moved == step;
    }
    position_ += done;
    return done;
  }

  std::string_view who_;
  std::string path_;
  std::unique_ptr<std::FILE, Close> file_;
  size_t position_ = 0;
};

}  // namespace graphrt::io::dgl

#endif  // GRAPHRT_SRC_IO_DGL_FILE_STREAM_H_
