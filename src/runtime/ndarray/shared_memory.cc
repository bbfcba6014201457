// A segment is a file in /dev/shm: a header page, then the elements. Every holder keeps a shared
// flock on it, which the kernel drops however the process ends. So whoever can lock a segment
// exclusively knows that nobody holds it, and may remove it.
#include <dirent.h>
#include <fcntl.h>
#include <graphrt/runtime/registry.h>
#include <graphrt/runtime/shared_memory.h>
#include <sys/file.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <memory>
#include <random>
#include <set>

#include "runtime/file_descriptor.h"
#include "runtime/last_error.h"
#include "runtime/machine.h"
#include "runtime/ndarray/array_access.h"
#include "runtime/ndarray/layout.h"
#include "runtime/process_state.h"

namespace graphrt {
namespace {

constexpr const char* kFolder = "/dev/shm";
constexpr std::string_view kPrefix = "graphrt.";
constexpr int64_t kHeaderBytes = 4096;
constexpr std::array<char, 8> kMagic = {'G', 'R', 'T', 'S', 'H', 'M', '0', '1'};

struct Header {
  std::array<char, 8> magic;
  DLDataType dtype;
  int32_t ndim;
  std::array<int64_t, kMaxDims> shape;
};

std::string PathOf(std::string_view name) { return Cat(kFolder, "/", kPrefix, name); }

void CheckName(std::string_view who, const std::string& name) {
  const auto allowed = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' ||
           c == '-' || c == '_';
  };
  if (name.empty() || name.size() > 200 || !std::ranges::all_of(name, allowed)) {
    Fail(ErrorKind::kValue, who, ": name must be 1 to 200 letters, digits, '.', '-' or '_', got '",
         name, "'");
  }
}

FileDescriptor Open(const std::string& path, int flags = 0) {
  return FileDescriptor(
      open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | flags, 0600));
}

// Whether the name still leads to this file, and not to none or to a successor.
bool IsAt(const FileDescriptor& file, const std::string& path) {
  struct stat named{};
  return lstat(path.c_str(), &named) == 0 && named.st_ino == file.Stat().st_ino;
}

void RemoveIfUnheld(const std::string& path) noexcept {
  const FileDescriptor file = Open(path);
  if (file && flock(file.get(), LOCK_EX | LOCK_NB) == 0 && IsAt(file, path)) unlink(path.c_str());
}

// Returns false if the segment was removed before the lock was had.
bool Hold(const FileDescriptor& file, const std::string& path) {
  while (flock(file.get(), LOCK_SH) != 0) {
    if (errno != EINTR) FailOS(errno, Cat("cannot lock ", path));
  }
  return IsAt(file, path);
}

void RemoveAbandoned() {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(kFolder), closedir);
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    const std::string_view file = entry->d_name;
    if (file.starts_with(kPrefix)) RemoveIfUnheld(PathOf(file.substr(kPrefix.size())));
  }
}

class Segment;
struct LiveSegments : std::set<Segment*> {};

class Segment {
 public:
  Segment(const std::string& name, FileDescriptor held)
      : name_(name), path_(PathOf(name)), held_(std::move(held)) {
    Locked<LiveSegments>()->insert(this);
  }
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;
  ~Segment() {
    Locked<LiveSegments>()->erase(this);
    if (mapping_) munmap(mapping_, bytes_);
    LetGo();
  }

  static void Delete(void* segment) { delete static_cast<Segment*>(segment); }

  // The lock is closed and never unlocked, since forked processes share it.
  void LetGo() noexcept {
    held_ = FileDescriptor();
    RemoveIfUnheld(path_);
  }

  // Through a descriptor of its own: a mapping of the locked one would keep the lock until exit.
  char* Map(int64_t bytes) {
    const FileDescriptor file = Open(path_);
    void* mapped =
        file ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0) : MAP_FAILED;
    if (mapped == MAP_FAILED) FailOS(errno, Cat("cannot map ", path_));
    bytes_ = bytes;
    return static_cast<char*>(mapping_ = mapped);
  }

  const std::string& name() const { return name_; }
  const FileDescriptor& file() const { return held_; }

 private:
  std::string name_;
  std::string path_;
  FileDescriptor held_;
  void* mapping_ = nullptr;
  int64_t bytes_ = 0;
};

[[maybe_unused]] const int kExitHook = std::atexit([] {
  const Locked<LiveSegments> segments;
  for (Segment* segment : *segments) segment->LetGo();
});

NDArray MapArray(std::unique_ptr<Segment> segment, Header& header, int64_t bytes) {
  char* data = segment->Map(kHeaderBytes + bytes) + kHeaderBytes;
  NDArray array =
      NDArray::Wrap({data, kCpu, header.ndim, header.dtype, header.shape.data(), nullptr, 0},
                    segment.get(), Segment::Delete);
  static_cast<void>(segment.release());
  return array;
}

std::unique_ptr<Segment> CreateSegment(const std::string& name) {
  const std::string path = PathOf(name);
  while (true) {  // Another process's sweep may remove the file in the instant before it is locked.
    FileDescriptor file = Open(path, O_CREAT | O_EXCL);
    if (!file) FailOS(errno, Cat("shared_zeros: cannot create '", name, "'"));
    if (Hold(file, path)) return std::make_unique<Segment>(name, std::move(file));
  }
}

}  // namespace

NDArray SharedZeros(const Shape& shape, DType dtype, const std::optional<std::string>& name) {
  const int64_t bytes = BytesToAllocate("shared_zeros", shape, dtype);
  if (name) CheckName("shared_zeros", *name);
  if (static_cast<uint64_t>(bytes) > UsableMemory()) {
    Fail(ErrorKind::kMemory, "shared_zeros: ", bytes, " bytes are more than this process can use");
  }
  RemoveAbandoned();
  std::random_device random;
  std::unique_ptr<Segment> segment =
      CreateSegment(name.value_or(Cat(getpid(), "-", random(), random())));

  // Reserving the pages now turns a full /dev/shm into an error, and not a SIGBUS at some write.
  int code = EINTR;
  while (code == EINTR) code = posix_fallocate(segment->file().get(), 0, kHeaderBytes + bytes);
  if (code == ENOSPC || code == ENOMEM) {
    Fail(ErrorKind::kMemory, "shared_zeros: ", kFolder, " has no room for ", bytes, " bytes");
  }
  if (code != 0) FailOS(code, "shared_zeros: cannot size the segment");
  Header header{kMagic, dtype, static_cast<int32_t>(shape.size()), {}};
  std::ranges::copy(shape, header.shape.begin());
  if (pwrite(segment->file().get(), &header, sizeof header, 0) != sizeof header) {
    FailOS(errno, "shared_zeros: cannot write the header");
  }
  return MapArray(std::move(segment), header, bytes);
}

NDArray OpenShared(const std::string& name) {
  CheckName("open_shared", name);
  const std::string path = PathOf(name);
  RemoveIfUnheld(path);
  FileDescriptor file = Open(path);
  if (!file || !Hold(file, path)) {
    FailOS(file ? ENOENT : errno, Cat("open_shared: cannot open '", name, "'"));
  }
  auto segment = std::make_unique<Segment>(name, std::move(file));
  Header header{};
  if (!segment->file().ReadAt(0, header) || header.magic != kMagic || header.ndim < 0 ||
      header.ndim > kMaxDims) {
    Fail(ErrorKind::kValue, "open_shared: '", name, "' does not hold a graphrt array");
  }
  const ShapeView shape(header.shape.data(), header.ndim);
  const int64_t bytes = BytesToAllocate("open_shared", shape, header.dtype);
  if (segment->file().Stat().st_size - kHeaderBytes < bytes) {
    Fail(ErrorKind::kValue, "open_shared: '", name, "' is too short for its shape ", shape);
  }
  return MapArray(std::move(segment), header, bytes);
}

std::optional<std::string> SharedName(const NDArray& array) {
  const auto* segment = static_cast<const Segment*>(ArrayAccess::ContextOf(array, Segment::Delete));
  return segment ? std::optional(segment->name()) : std::nullopt;
}

GRT_REGISTER("runtime.shared_zeros(shape, dtype, name)", SharedZeros);
GRT_REGISTER("runtime.open_shared(name)", OpenShared);
GRT_REGISTER("runtime.shared_name(a)", SharedName);

}  // namespace graphrt
