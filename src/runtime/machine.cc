#include "runtime/machine.h"

#include <sched.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <vector>

namespace graphrt {
namespace {

// The file's leading numbers; "max" and a missing file both give none.
std::vector<int64_t> ReadNumbers(const std::string& path) {
  std::vector<int64_t> numbers;
  std::ifstream file(path);
  for (int64_t number = 0; file >> number;) numbers.push_back(number);
  return numbers;
}

template <class T>
void Tighten(std::optional<T>& limit, T value) {
  limit = std::min(limit.value_or(value), value);
}

void ReadFolder(const std::string& folder, CgroupLimits& limits) {
  std::vector<int64_t> quota = ReadNumbers(folder + "/cpu.max");
  if (quota.empty()) {
    quota = ReadNumbers(folder + "/cpu.cfs_quota_us");
    for (const int64_t period : ReadNumbers(folder + "/cpu.cfs_period_us")) quota.push_back(period);
  }
  if (quota.size() == 2 && quota[0] > 0 && quota[1] > 0) {
    Tighten(limits.cpus,
            static_cast<int>(std::min<int64_t>((quota[0] - 1) / quota[1] + 1, 1 << 20)));
  }
  for (const char* name : {"/memory.max", "/memory.limit_in_bytes"}) {
    for (const int64_t bytes : ReadNumbers(folder + name)) {
      if (bytes > 0) Tighten<uint64_t>(limits.memory, bytes);
    }
  }
  for (const int64_t bytes : ReadNumbers(folder + "/memory.swap.max"))
    Tighten<uint64_t>(limits.swap, bytes);
  for (const int64_t bytes : ReadNumbers(folder + "/memory.memsw.limit_in_bytes"))
    Tighten<uint64_t>(limits.memory_and_swap, bytes);
}

}  // namespace

CgroupLimits ReadCgroupLimits(const std::string& root) {
  CgroupLimits limits;
  std::ifstream memberships(root + "/proc/self/cgroup");
  // Each line is "id:controllers:path", with no controllers in version 2.
  for (std::string line; std::getline(memberships, line);) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && !controllers.starts_with("cpu") && controllers != "memory")
      continue;
    std::string mount = root;
    mount.append("/sys/fs/cgroup/").append(controllers);
    for (std::string path = line.substr(second + 1);; path.resize(path.rfind('/'))) {
      ReadFolder(mount + path, limits);
      if (path.find('/') == std::string::npos) break;
    }
  }
  return limits;
}

int UsableCpus() {
  cpu_set_t mask;
  const int cpus = sched_getaffinity(0, sizeof mask, &mask) == 0
                       ? CPU_COUNT(&mask)
                       : static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
  return std::max(1, std::min(cpus, ReadCgroupLimits().cpus.value_or(cpus)));
}

uint64_t UsableMemory() {
  struct sysinfo info{};
  if (sysinfo(&info) != 0) return UINT64_MAX / 2;
  const uint64_t memory = uint64_t{info.totalram} * info.mem_unit;
  const uint64_t swap = uint64_t{info.totalswap} * info.mem_unit;
  const CgroupLimits limits = ReadCgroupLimits();
  const uint64_t both =
      std::min(memory, limits.memory.value_or(memory)) + std::min(swap, limits.swap.value_or(swap));
  return std::min(both, limits.memory_and_swap.value_or(both));
}

// sysconf gives the sum over a whole socket on some processors.
uint64_t LastCacheBytes() {
  uint64_t kilobytes = 0;
  std::ifstream("/sys/devices/system/cpu/cpu0/cache/index3/size") >> kilobytes;
  return kilobytes << 10;
}

bool WasForkedWithoutExec() {
  constexpr uint64_t kForkNoExec = 0x40;  // The kernel's PF_FORKNOEXEC.
  std::string line;
  std::ifstream file("/proc/self/stat");
  std::getline(file, line);
  // The flags are the seventh field after the command's name, which may itself hold spaces.
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string skipped;
  for (int i = 0; i < 6; ++i) fields >> skipped;
  uint64_t flags = 0;
  fields >> flags;
  return (flags & kForkNoExec) != 0;
}

}  // namespace graphrt
