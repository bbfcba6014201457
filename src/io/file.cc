#include "io/file.h"

#include <fcntl.h>
#include <graphrt/runtime/registry.h>
#include <sys/mman.h>

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <memory>
#include <system_error>
#include <tuple>

#include "runtime/last_error.h"

namespace graphrt::io {
namespace {

namespace fs = std::filesystem;

void CheckPath(std::string_view who, const std::string& path) {
  if (path.find('\0') != std::string::npos) Fail(ErrorKind::kValue, who, ": the path holds a NUL");
}

struct Mapping {
  Mapping() = default;
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() {
    if (data != MAP_FAILED) munmap(data, bytes);
  }

  void* data = MAP_FAILED;
  int64_t bytes = 0;
};

// Where a chain of links ends, whether or not anything is there.
fs::path Followed(fs::path path) {
  constexpr int kMostLinks = 40;  // As in the kernel, which reports a longer chain.
  std::error_code failed;
  for (int links = 0; links < kMostLinks; ++links) {
    const fs::path next = fs::read_symlink(path, failed);
    if (failed) break;
    path = path.parent_path() / next;
  }
  return path;
}

// A file in the making. Where the file system allows, it has no name until it is whole, and so a
// kill leaves nothing behind.
class Draft {
 public:
  explicit Draft(fs::path folder) : folder_(std::move(folder)) {
    if (access("/proc/self/fd", X_OK) == 0) {
      file_ = FileDescriptor(open(folder_.c_str(), O_TMPFILE | kFlags, kMode));
    }
    if (file_) return;
    TryNames([&](const char* name) {
      file_ = FileDescriptor(open(name, O_CREAT | O_EXCL | kFlags, kMode));
      return static_cast<bool>(file_);
    });
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (!name_.empty()) unlink(name_.c_str());
  }

  const FileDescriptor& file() const { return file_; }

  bool Publish(const fs::path& target) {
    if (fsync(file_.get()) != 0) return false;
    const std::string self = Cat("/proc/self/fd/", file_.get());
    const auto link = [&](const char* name) {
      return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    };
    if (name_.empty() && !TryNames(link)) return false;
    if (rename(name_.c_str(), target.c_str()) != 0) return false;
    name_.clear();
    // Not every file system can sync a folder, and the file is in place by now.
    const FileDescriptor folder(open(folder_.c_str(), O_RDONLY | O_CLOEXEC));
    if (folder) fsync(folder.get());
    return true;
  }

 private:
  static constexpr int kFlags = O_RDWR | O_CLOEXEC;
  static constexpr mode_t kMode = 0666;

  template <class Create>
  bool TryNames(const Create& create) {
    static std::atomic<uint64_t> count{0};
    do {
      fs::path name = folder_ / Cat(".graphrt-", getpid(), "-", count++, ".tmp");
      if (create(name.c_str())) name_ = std::move(name);
    } while (name_.empty() && errno == EEXIST);
    return !name_.empty();
  }

  fs::path folder_;
  fs::path name_;
  FileDescriptor file_;
};

}  // namespace

void FailOnFile(std::string_view who, std::string_view action, std::string_view path) {
  const int code = errno;
  FailOS(code, Cat(who, ": cannot ", action, " ", path));
}

FileDescriptor OpenToRead(std::string_view who, const std::string& path) {
  CheckPath(who, path);
  FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) FailOnFile(who, "open", path);
  const mode_t mode = file.Stat().st_mode;
  if (S_ISREG(mode)) return file;
  errno = S_ISDIR(mode) ? EISDIR : ESPIPE;
  FailOnFile(who, "read what is not a regular file,", path);
}

NDArray MapFile(std::string_view who, const std::string& path) {
  const FileDescriptor file = OpenToRead(who, path);
  auto mapping = std::make_unique<Mapping>();
  mapping->bytes = file.Stat().st_size;
  if (mapping->bytes == 0) return NDArray::Empty({0}, kUInt8);
  mapping->data = mmap(nullptr, mapping->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
                       file.get(), 0);
  if (mapping->data == MAP_FAILED) FailOnFile(who, "map", path);
  NDArray bytes = NDArray::Wrap({mapping->data, kCpu, 1, kUInt8, &mapping->bytes}, mapping.get(),
                                [](void* held) { delete static_cast<Mapping*>(held); });
  std::ignore = mapping.release();
  return bytes;
}

void ReplaceFile(std::string_view who, const std::string& path,
                 const std::function<void(int fd)>& write) {
  CheckPath(who, path);
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (!exists && (errno != ENOENT || path.empty())) FailOnFile(who, "write", path);
  if (exists && !S_ISREG(old.st_mode)) {  // A rename would destroy a device or a pipe.
    errno = S_ISDIR(old.st_mode) ? EISDIR : ESPIPE;
    FailOnFile(who, "replace what is not a regular file,", path);
  }
  if (exists && access(path.c_str(), W_OK) != 0) FailOnFile(who, "write", path);

  const fs::path target = Followed(path);
  Draft draft(target.has_parent_path() ? target.parent_path() : ".");
  if (!draft.file()) FailOnFile(who, "write", path);
  if (exists) fchmod(draft.file().get(), old.st_mode & ACCESSPERMS);
  write(draft.file().get());
  if (!draft.Publish(target)) FailOnFile(who, "write", path);
}

GRT_REGISTER("io.map_file(who, path)",
             [](std::string_view who, const Bytes& path) { return MapFile(who, path.data); });
GRT_REGISTER("io.replace_file(who, path, write)",
             [](std::string_view who, const Bytes& path, const PackedFunc& write) {
               ReplaceFile(who, path.data, [&](int fd) { write(fd); });
             });

}  // namespace graphrt::io
