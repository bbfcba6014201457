#include "io/header.h"

#include <algorithm>
#include <array>
#include <span>
#include <string>

#include "io/numbers.h"

namespace graphrt::io {
namespace {

using namespace std::string_view_literals;

// The more usual come first: a table with source and target may use start and end for times.
constexpr std::array kSources = {"source"sv, "src"sv, "from"sv, "origin"sv, "sender"sv, "start"sv};
constexpr std::array kTargets = {"target"sv, "dst"sv,      "destination"sv, "dest"sv, "tgt"sv,
                                 "to"sv,     "receiver"sv, "recipient"sv,   "end"sv};
constexpr std::array kWeights = {"weight"sv,   "w"sv,        "value"sv, "cost"sv,
                                 "distance"sv, "length"sv,   "score"sv, "count"sv,
                                 "strength"sv, "capacity"sv, "amount"sv};
constexpr std::array kFillers = {"s"sv, "id"sv, "idx"sv, "index"sv, "name"sv, "node"sv, "vertex"sv};

// FromNodeId becomes "from", and "Edge weights (km)" becomes "weight".
std::string Essence(std::string_view name) {
  std::string word = Lowered(name.substr(0, name.find_first_of("([")));
  std::erase_if(word, [](char c) {
    return static_cast<uint8_t>(c) < 0x80 && !IsDigit(c) && (c < 'a' || c > 'z');
  });
  for (const std::string_view filler : kFillers) {
    if (word.size() > filler.size() && word.ends_with(filler))
      word.resize(word.size() - filler.size());
  }
  for (const std::string_view filler : {"edge"sv, "node"sv, "id"sv}) {
    if (word.starts_with(filler)) word.erase(0, filler.size());
  }
  return word;
}

template <class Test>
std::vector<size_t> FieldsWhere(const Record& header, const Test& test) {
  std::vector<size_t> found;
  for (size_t i = 0; i < header.fields.size(); ++i) {
    if (test(header.fields[i])) found.push_back(i);
  }
  return found;
}

}  // namespace

std::vector<size_t> FieldsFor(const Record& header, Role role) {
  const std::array<std::span<const std::string_view>, 3> all = {kSources, kTargets, kWeights};
  for (const std::string_view word : all[static_cast<size_t>(role)]) {
    std::vector<size_t> found = FieldsNamed(header, word);
    if (found.empty())
      found = FieldsWhere(header, [&](const Field& field) { return Essence(field.text) == word; });
    if (!found.empty()) return found;
  }
  return {};
}

std::vector<size_t> FieldsNamed(const Record& header, std::string_view name) {
  const std::string lowered = Lowered(name);
  const std::vector<size_t> exact =
      FieldsWhere(header, [&](const Field& field) { return field.Unescaped() == name; });
  return !exact.empty() ? exact : FieldsWhere(header, [&](const Field& field) {
    return Lowered(field.text) == lowered;
  });
}

std::optional<std::string_view> PairedStem(const Record& record) {
  const std::string_view a = record[0];
  const std::string_view b = record[1];
  if (a.size() < 3 || a.size() != b.size() || !b.starts_with(a.substr(0, a.size() - 1)))
    return std::nullopt;
  const std::string ends = {a.back(), b.back()};
  const char before = a[a.size() - 2];
  const bool paired = (ends == "12" && !IsDigit(before)) || ends == "AB" ||
                      ((ends == "ab" || ends == "uv") && (before == '_' || before == ' '));
  return paired ? std::optional(a.substr(0, a.size() - 1)) : std::nullopt;
}

}  // namespace graphrt::io
