#include "io/text/sniff/header.h"

#include <algorithm>
#include <array>
#include <span>
#include <string>

#include "io/text/numbers.h"

namespace graphrt::io {
namespace {

using namespace std::string_view_literals;

// The more usual come first: a table with source and target may use start and end for times.
constexpr std::array kSources = {"source"sv, "src"sv, "from"sv, "origin"sv, "sender"sv, "start"sv};
constexpr std::array kTargets = {"target"sv, "dst"sv,      "destination"sv, "dest"sv, "tgt"sv,
                                 "to"sv,     "receiver"sv, "recipient"sv,   "end"sv};
constexpr std::array kWeights = {"weight"sv,   "w"sv,        "value"sv,  "cost"sv,
                                 "distance"sv, "length"sv,   "score"sv,  "count"sv,
                                 "strength"sv, "capacity"sv, "amount"sv, "rating"sv};
constexpr std::array kFillers = {"s"sv, "id"sv, "idx"sv, "index"sv, "name"sv, "node"sv, "vertex"sv};

// FromNodeId becomes "from", and "Edge weights (km)" becomes "weight".
std::string Essence(std::string_view name) {
  std::string word = Lowered(name.substr(0, name.find_first_of("([:", 1)));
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

// What is left of a name without one of some words, as "_ip" is of src_ip.
std::optional<std::string> Without(std::span<const std::string_view> words, std::string_view name) {
  const std::string lowered = Lowered(name);
  const auto parts = [&](size_t at) {
    return lowered[at] == '_' || lowered[at] == ' ' || lowered[at] == '.' ||
           lowered[at] != name[at];
  };
  for (const std::string_view word : words) {
    if (lowered.size() <= word.size()) continue;
    const size_t rest = lowered.size() - word.size();
    if (lowered.starts_with(word) && parts(word.size())) return lowered.substr(word.size());
    if (lowered.ends_with(word) && (parts(rest - 1) || parts(rest))) return lowered.substr(0, rest);
  }
  return std::nullopt;
}

// The first two fields that differ only in a word for the source and one for the target.
std::optional<std::array<size_t, 2>> MatchingEnds(const Record& header) {
  constexpr size_t kMostFields = 64;  // Every pair is tried.
  const size_t count = std::min(header.fields.size(), kMostFields);
  for (size_t src = 0; src < count; ++src) {
    const std::optional<std::string> rest = Without(kSources, header[src]);
    for (size_t dst = 0; rest && dst < count; ++dst) {
      if (dst != src && rest == Without(kTargets, header[dst])) return std::array{src, dst};
    }
  }
  return std::nullopt;
}

bool IsAnyOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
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
  const auto ends = role == Role::kWeight ? std::nullopt : MatchingEnds(header);
  return ends ? std::vector{(*ends)[static_cast<size_t>(role)]} : std::vector<size_t>();
}

bool IsPlainHeader(const Record& row) {
  const auto has = [&](std::string_view name) { return !FieldsNamed(row, name).empty(); };
  return (has("source") && has("target")) || (has("src") && has("dst"));
}

bool NamesNoNode(std::string_view name) {
  return IsAnyOf(Lowered(name), {"id", "index", "row", "edge", "edge_id", "time", "timestamp",
                                 "date", "year", "unnamed: 0"});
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
  if (a.size() < 2 || a.size() != b.size() || !b.starts_with(a.substr(0, a.size() - 1)))
    return std::nullopt;
  const std::string_view stem = a.substr(0, a.size() - 1);
  const std::string word = Lowered(stem.substr(0, stem.find_last_not_of("_ .") + 1));
  const bool paired = IsAnyOf(Lowered(std::string{a.back(), b.back()}), {"12", "ab", "uv"}) &&
                      (stem == "V" || IsAnyOf(word, {"node", "vertex", "id", "name", "user",
                                                     "person", "gene", "protein"}));
  return paired ? std::optional(stem) : std::nullopt;
}

}  // namespace graphrt::io
