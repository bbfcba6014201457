// Loads plugins.
#include <dlfcn.h>
#include <fcntl.h>
#include <graphrt/runtime/registry.h>
#include <link.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <map>
#include <thread>

#include "runtime/file_descriptor.h"
#include "runtime/last_error.h"
#include "runtime/process_state.h"

namespace graphrt {
namespace {

// The loader maps segments without looking at the file's length, and a short file then kills the
// process with SIGBUS.
void CheckComplete(const std::string& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) FailOS(errno, Cat("load_library: cannot open '", path, "'"));
  ElfW(Ehdr) header{};
  if (!file.ReadAt(0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
    Fail(ErrorKind::kOS, "load_library: '", path, "' is not a shared library");
  }
  const auto size = static_cast<uint64_t>(file.Stat().st_size);
  for (uint64_t i = 0; i < header.e_phnum; ++i) {
    ElfW(Phdr) segment{};
    if (!file.ReadAt(static_cast<off_t>(header.e_phoff + i * sizeof segment), segment) ||
        segment.p_offset > size || segment.p_filesz > size - segment.p_offset) {
      Fail(ErrorKind::kOS, "load_library: '", path, "' is truncated, at ", size, " bytes");
    }
  }
}

struct Progress {
  bool done = false;
  pid_t process = 0;
  std::thread::id thread;
};
struct Plugins : std::map<void*, Progress> {};

// True if the caller is to run the plugin's entry point. Waits while another thread does.
bool Claim(void* library) {
  const Progress mine{false, getpid(), std::this_thread::get_id()};
  while (true) {
    {
      const Locked<Plugins> plugins;
      const auto [entry, added] = plugins->try_emplace(library, mine);
      Progress& progress = entry->second;
      if (added) return true;
      if (progress.done) return false;
      if (progress.process != mine.process) {  // Its thread did not survive a fork.
        progress = mine;
        return true;
      }
      if (progress.thread == mine.thread) return false;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

void LoadLibrary(const std::string& path) {
  if (path.find('\0') != std::string::npos) {
    Fail(ErrorKind::kValue, "load_library: path must not hold a zero byte");
  }
  CheckComplete(path);
  // Without a slash, dlopen would search the system's folders. Binding is lazy so that a plugin
  // that needs newer functions gets as far as the version check.
  const std::string file = path.find('/') == std::string::npos ? "./" + path : path;
  void* library = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (!library) Fail(ErrorKind::kOS, "load_library: ", dlerror());

  const auto version_of = reinterpret_cast<uint32_t (*)()>(dlsym(library, "GRTPluginAbiVersion"));
  const auto init = reinterpret_cast<int (*)()>(dlsym(library, "GRTPluginInit"));
  if (!version_of || !init) {
    Fail(ErrorKind::kOS, "load_library: '", path,
         "' is no graphrt plugin: it lacks GRT_PLUGIN_INIT");
  }
  const uint32_t major = version_of() >> 16;
  const uint32_t minor = version_of() & 0xffff;
  if (major != GRT_ABI_MAJOR || minor > GRT_ABI_MINOR) {
    dlclose(library);
    Fail(ErrorKind::kRuntime, "load_library: '", path, "' was built for ABI version ", major, ".",
         minor, ", but this graphrt has ", GRT_ABI_MAJOR, ".", GRT_ABI_MINOR);
  }
  if (!Claim(library)) return;
  try {
    CallForeign(path, init);
  } catch (...) {
    Locked<Plugins>()->erase(library);
    throw;
  }
  Locked<Plugins>()->at(library).done = true;
}

GRT_REGISTER("runtime.load_library(path)", [](const Bytes& path) { LoadLibrary(path.data); });

}  // namespace graphrt
