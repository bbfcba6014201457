// A struct crosses the packed ABI as the list of its members.
#ifndef GRAPHRT_SRC_RUNTIME_MEMBERS_H_
#define GRAPHRT_SRC_RUNTIME_MEMBERS_H_

#include <graphrt/runtime/registry.h>

#include <vector>

namespace graphrt {

inline std::vector<Value> Members(const Value& value, size_t count) {
  std::vector<Value> items = value.list();
  if (items.size() != count)
    Fail(ErrorKind::kValue, "must be ", count, " items long, got ", items.size());
  return items;
}

}  // namespace graphrt

#endif  // GRAPHRT_SRC_RUNTIME_MEMBERS_H_
