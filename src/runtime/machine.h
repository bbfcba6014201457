// What the operating system allows this process.
#ifndef GRAPHRT_SRC_RUNTIME_MACHINE_H_
#define GRAPHRT_SRC_RUNTIME_MACHINE_H_

#include <cstdint>
#include <optional>
#include <string>

namespace graphrt {

// The tightest limits on this process's cgroup and its ancestors, in either cgroup version.
struct CgroupLimits {
  std::optional<int> cpus;  // The quota, rounded up.
  std::optional<uint64_t> memory;
  std::optional<uint64_t> swap;
  std::optional<uint64_t> memory_and_swap;  // Version 1 limits the two together.
};

// `root` is prefixed to /proc and /sys, so that tests can supply their own.
CgroupLimits ReadCgroupLimits(const std::string& root = "");

// The smaller of the affinity mask and the quota.
int UsableCpus();

// Memory and swap, each within the cgroup's limit.
uint64_t UsableMemory();

// The size of the last cache that one core can use, or 0 if it is not known.
uint64_t LastCacheBytes();

// Whether this process came from a fork that no exec followed.
bool WasForkedWithoutExec();

}  // namespace graphrt

#endif  // GRAPHRT_SRC_RUNTIME_MACHINE_H_
