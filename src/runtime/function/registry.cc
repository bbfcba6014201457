#include <graphrt/runtime/registry.h>

#include <map>

#include "runtime/process_state.h"

namespace graphrt {
namespace {

struct Table : std::map<std::string, PackedFunc, std::less<>> {};

[[noreturn]] void FailUnknown(std::string_view who, std::string_view name) {
  Fail(ErrorKind::kValue, who, ": no function is registered as '", name, "'");
}

}  // namespace

// A displaced function may have a foreign deleter, so here and below it outlives the lock.
void RegisterFunc(std::string_view name, PackedFunc function, bool replace) {
  if (name.empty() || name.find('\0') != std::string_view::npos) {
    Fail(ErrorKind::kValue, "register_func: name must not be empty or hold a zero byte");
  }
  const Locked<Table> table;
  const auto [entry, added] = table->try_emplace(std::string(name), function);
  if (added) return;
  if (!replace) {
    Fail(ErrorKind::kValue, "register_func: '", name,
         "' is already registered; pass override=True to replace it");
  }
  std::swap(entry->second, function);
}

void RegisterFunc(const PackedFunc& function) { RegisterFunc(function.object()->name(), function); }

void RemoveFunc(std::string_view name) {
  Table::node_type removed;
  const Locked<Table> table;
  const auto entry = table->find(name);
  if (entry == table->end()) FailUnknown("remove_func", name);
  removed = table->extract(entry);
}

std::optional<PackedFunc> FindFunc(std::string_view name) {
  const Locked<Table> table;
  const auto entry = table->find(name);
  if (entry == table->end()) return std::nullopt;
  return entry->second;
}

PackedFunc GetFunc(std::string_view name) {
  std::optional<PackedFunc> function = FindFunc(name);
  if (!function) FailUnknown("get_func", name);
  return *std::move(function);
}

std::vector<std::string> ListFuncs() {
  std::vector<std::string> names;
  const Locked<Table> table;
  for (const auto& entry : *table) names.push_back(entry.first);
  return names;
}

GRT_REGISTER("runtime.get_func(name)", GetFunc);
GRT_REGISTER("runtime.remove_func(name)", RemoveFunc);
GRT_REGISTER("runtime.list_funcs()", ListFuncs);
GRT_REGISTER("runtime.register_func(name, fn, override)",
             [](std::string_view name, const PackedFunc& function, bool replace) {
               RegisterFunc(name, function, replace);
             });

}  // namespace graphrt
