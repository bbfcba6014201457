#include <algorithm>

#include "runtime/cuda/hazards.h"

namespace graphrt::cuda {
namespace {

void AddIfPending(std::vector<OperationRef>& found, const OperationRef& operation,
                  const Timeline* ignored) {
  if (!operation || operation->timeline.get() == ignored) return;
  if (operation->timeline->KnownToHaveReached(operation->tick)) return;
  if (std::ranges::find(found, operation) == found.end()) found.push_back(operation);
}

// A reader stands for the closed ones before it on its stream.
void AddReader(std::vector<OperationRef>& readers, const OperationRef& user) {
  constexpr size_t kMany = 8;
  const bool many = readers.size() >= kMany;
  std::erase_if(readers, [&](const OperationRef& reader) {
    return reader == user || (reader->timeline == user->timeline && !reader->open) ||
           (many ? reader->IsOver() : reader->KnownToBeOver());
  });
  readers.push_back(user);
}

}  // namespace

// Gives the first region that begins at `address` or later.
Hazards::Regions::iterator Hazards::SplitAt(uintptr_t address) {
  const auto next = regions_.lower_bound(address);
  if (next == regions_.begin() || std::prev(next)->second.end <= address) return next;
  Region& whole = std::prev(next)->second;
  const auto rest = regions_.emplace_hint(next, address, whole);
  whole.end = address;
  return rest;
}

void Hazards::ForgetFinished() {
  constexpr size_t kLeast = 256;
  const auto over = [](const OperationRef& operation) { return !operation || operation->IsOver(); };
  std::erase_if(regions_, [&](const auto& entry) {
    return over(entry.second.writer) && std::ranges::all_of(entry.second.readers, over);
  });
  next_cleaning_ = std::max(2 * regions_.size(), kLeast);
}

std::vector<OperationRef> Hazards::Add(ByteRange range, Access access, const OperationRef& user) {
  std::vector<OperationRef> before;
  const std::lock_guard lock(mutex_);
  if (regions_.size() >= next_cleaning_) ForgetFinished();
  const auto first = SplitAt(range.begin);
  SplitAt(range.end);
  auto region = first;
  for (uintptr_t at = range.begin; at < range.end; at = region++->second.end) {
    if (region == regions_.end() || region->first > at) {
      const uintptr_t end =
          region == regions_.end() ? range.end : std::min(region->first, range.end);
      region = regions_.emplace_hint(region, at, Region{end});
    }
    Region& own = region->second;
    AddIfPending(before, own.writer, user->timeline.get());
    if (access == Access::kRead) {
      if (own.writer != user) AddReader(own.readers, user);
      continue;
    }
    for (const OperationRef& reader : own.readers)
      AddIfPending(before, reader, user->timeline.get());
  }
  if (access == Access::kWrite) {
    const auto merged = regions_.find(range.begin);
    regions_.erase(std::next(merged), region);
    merged->second = {range.end, user};
  }
  return before;
}

std::vector<OperationRef> Hazards::Users(ByteRange range, const Timeline* ignored) {
  std::vector<OperationRef> users;
  const std::lock_guard lock(mutex_);
  auto region = regions_.upper_bound(range.begin);
  if (region != regions_.begin() && std::prev(region)->second.end > range.begin) --region;
  for (; region != regions_.end() && region->first < range.end; ++region) {
    AddIfPending(users, region->second.writer, ignored);
    for (const OperationRef& reader : region->second.readers) AddIfPending(users, reader, ignored);
  }
  return users;
}

}  // namespace graphrt::cuda
