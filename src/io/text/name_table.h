// Numbers names in order of first appearance.
#ifndef GRAPHRT_SRC_IO_TEXT_NAME_TABLE_H_
#define GRAPHRT_SRC_IO_TEXT_NAME_TABLE_H_

#include <graphrt/graph/graph.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "array/core/prefetch.h"

namespace graphrt::io {

// Threads hash the names that one of them then looks up.
struct HashedName {
  explicit HashedName(std::string_view name)
      : text(name), hash(static_cast<uint32_t>(std::hash<std::string_view>()(name))) {}

  std::string_view text;
  uint32_t hash;
};

class NameTable {
 public:
  void Number(std::span<const HashedName> names, std::vector<int64_t>& ids) {
    constexpr size_t kAhead = 8;  // Two misses follow each other: the slot, and then its name.
    for (size_t i = 0; i < names.size(); ++i) {
      if (i + 2 * kAhead < names.size()) {
        FetchEarly(&slots_[Home(names[i + 2 * kAhead].hash)]);
        const int32_t soon = slots_[Home(names[i + kAhead].hash)].id;
        if (soon >= 0) FetchEarly(&names_[soon]);
      }
      ids.push_back(IdOf(names[i]));
    }
  }

  std::vector<std::string> Names() && { return std::move(names_); }

 private:
  struct Slot {
    uint32_t hash = 0;
    int32_t id = -1;
  };

  size_t Home(size_t hash) const { return hash & (slots_.size() - 1); }

  int32_t IdOf(const HashedName& name) {
    size_t at = Home(name.hash);
    for (; slots_[at].id >= 0; at = Home(at + 1)) {
      if (slots_[at].hash == name.hash && names_[slots_[at].id] == name.text) return slots_[at].id;
    }
    if (std::ssize(names_) == kMaxNodes) {
      Fail(ErrorKind::kValue, "read_graph: the file has more than ", kMaxNodes, " nodes");
    }
    const auto id = static_cast<int32_t>(names_.size());
    names_.emplace_back(name.text);
    slots_[at] = {name.hash, id};
    if (2 * names_.size() > slots_.size()) Double();
    return id;
  }

  void Double() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.id < 0) continue;
      size_t at = Home(slot.hash);
      while (slots_[at].id >= 0) at = Home(at + 1);
      slots_[at] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(64);
  std::vector<std::string> names_;
};

}  // namespace graphrt::io

#endif  // GRAPHRT_SRC_IO_TEXT_NAME_TABLE_H_
