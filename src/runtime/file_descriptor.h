// An owned POSIX file descriptor.
#ifndef GRAPHRT_SRC_RUNTIME_FILE_DESCRIPTOR_H_
#define GRAPHRT_SRC_RUNTIME_FILE_DESCRIPTOR_H_

#include <sys/stat.h>
#include <unistd.h>

#include <utility>

namespace graphrt {

class FileDescriptor {
 public:
  // Takes the result of open(), which may be -1.
  explicit FileDescriptor(int fd = -1) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  FileDescriptor& operator=(FileDescriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~FileDescriptor() {
    if (fd_ >= 0) close(fd_);
  }

  explicit operator bool() const { return fd_ >= 0; }
  int get() const { return fd_; }

  // All zeros on failure.
  struct stat Stat() const {
    struct stat status{};
    if (fstat(fd_, &status) != 0) return {};
    return status;
  }

  // Fills `record` from the file, or returns false.
  template <class T>
  bool ReadAt(off_t offset, T& record) const {
    return pread(fd_, &record, sizeof record, offset) == static_cast<ssize_t>(sizeof record);
  }

 private:
  int fd_;
};

}  // namespace graphrt

#endif  // GRAPHRT_SRC_RUNTIME_FILE_DESCRIPTOR_H_
