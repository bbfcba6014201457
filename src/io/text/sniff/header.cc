// What the names in a header mean, and so which fields are the source, the target and the weight.
#include <algorithm>
#include <initializer_list>

#include "io/text/numbers.h"
#include "io/text/sniff/sniff.h"

namespace graphrt::io {
namespace {

using Words = std::initializer_list<std::string_view>;
using Fields = std::vector<size_t>;

// The more usual come first: a table with source and target may use start and end for times.
const Words kSources = {"source", "src", "from", "origin", "sender", "start"};
const Words kTargets = {"target", "dst",      "destination", "dest", "tgt",
                        "to",     "receiver", "recipient",   "end"};
const Words kWeights = {"weight", "w",     "value",    "cost",     "distance", "length",
                        "score",  "count", "strength", "capacity", "amount",   "rating"};
const Words kNoNodes = {"id",   "index",     "row",  "edge", "edge_id",
                        "time", "timestamp", "date", "year", "unnamed: 0"};

// Alone, "head" may be either end of an arc. Beside a relation, it is the subject of a triple.
const Words kRelations = {"relation", "predicate", "rel", "pred", "r", "p", "type", "label"};
const Words kSubjects = {"head", "subject", "subj", "h", "s"};
const Words kObjects = {"tail", "object", "obj", "o", "t"};  // Beside "o", "t" is a time.

bool IsAnyOf(std::string_view word, Words words) {
  return std::ranges::count(words, Lowered(word)) > 0;
}

// FromNodeId becomes "from", and "Edge weights (km)" becomes "weight".
std::string Essence(std::string_view name) {
  std::string word = Lowered(name.substr(0, name.find_first_of("([:", 1)));
  std::erase_if(word, [](uint8_t c) { return c < 0x80 && !IsDigit(c) && (c < 'a' || c > 'z'); });
  for (const std::string_view end : {"s", "id", "idx", "index", "name", "node", "vertex"}) {
    if (word.size() > end.size() && word.ends_with(end)) word.resize(word.size() - end.size());
  }
  for (const std::string_view start : {"edge", "node", "id"}) {
    if (word.starts_with(start)) word.erase(0, start.size());
  }
  return word;
}

template <class Test>
Fields FieldsWhere(const Record& header, const Test& test) {
  Fields found;
  for (size_t i = 0; i < header.size(); ++i) {
    if (test(i)) found.push_back(i);
  }
  return found;
}

// Those that have the first of some words that any has. More than one is a tie.
Fields FieldsWith(const Record& header, Words words) {
  for (const std::string_view word : words) {
    Fields found = FieldsNamed(header, word);
    if (found.empty())
      found = FieldsWhere(header, [&](size_t i) { return Essence(header[i]) == word; });
    if (!found.empty()) return found;
  }
  return {};
}

// What is left of a name without one of some words, as "_ip" is of src_ip.
std::optional<std::string> Without(Words words, std::string_view name) {
  const std::string low = Lowered(name);
  const auto parts = [&](size_t at) {
    return IsAnyOf({&name[at], 1}, {"_", " ", "."}) || low[at] != name[at];
  };
  for (const std::string_view word : words) {
    if (low.size() <= word.size()) continue;
    const size_t rest = low.size() - word.size();
    if (low.starts_with(word) && parts(word.size())) return low.substr(word.size());
    if (low.ends_with(word) && (parts(rest - 1) || parts(rest))) return low.substr(0, rest);
  }
  return std::nullopt;
}

// For end 0 or 1: by its own name, as one of two that differ only in such a name, or in a triple.
Fields FieldsOfEnd(const Record& header, size_t end) {
  if (Fields named = FieldsWith(header, end == 0 ? kSources : kTargets); !named.empty())
    return named;
  const size_t count = std::min<size_t>(header.size(), 64);  // Every pair is tried.
  for (size_t src = 0; src < count; ++src) {
    const std::optional<std::string> rest = Without(kSources, header[src]);
    for (size_t dst = 0; rest && dst < count; ++dst) {
      if (dst != src && rest == Without(kTargets, header[dst])) return {end == 0 ? src : dst};
    }
  }
  const auto has = [&](Words words) { return !FieldsWith(header, words).empty(); };
  if (has(kRelations) && has(kSubjects) && has(kObjects))
    return FieldsWith(header, end == 0 ? kSubjects : kObjects);
  const bool is_triple = header.size() == 3 && IsAnyOf(header[1], {"relation", "predicate", "rel"});
  return is_triple ? Fields{2 * end} : Fields{};
}

// What two names share, if they go on to count: as gene_a and gene_b do, V1 and V2, or u and v.
std::optional<std::string_view> SharedStem(std::string_view a, std::string_view b) {
  const std::string_view stem = a.substr(0, a.size() - 1);
  const bool paired =
      !a.empty() && a.size() == b.size() && b.starts_with(stem) && b.back() == a.back() + 1;
  return paired ? std::optional(stem) : std::nullopt;
}

std::optional<size_t> Only(const TextWindow& window, const SampledRow& header,
                           const Fields& fields) {
  if (fields.size() < 2) return fields.empty() ? std::nullopt : std::optional(fields[0]);
  window.Fail(header.line, "the columns ", Shown(header[fields[0]]), " and ",
              Shown(header[fields[1]]), " mean the same: pass columns");
}

Fields GivenFields(const TextWindow& window, const SampledRow& top,
                   const std::vector<Column>& columns, std::string_view option) {
  Fields fields;
  for (const Column& column : columns) {
    const auto* name = std::get_if<std::string>(&column);
    const size_t field =
        name ? Only(window, top, FieldsNamed(top, *name)).value_or(0) : std::get<int64_t>(column);
    if (field >= top.size()) {
      window.Fail(top.line, option, " has the position ", field, ", counted from 0, but there are ",
                  top.size(), " fields: ", Shown(top.raw));
    }
    if (std::ranges::count(fields, field) > 0)
      window.Fail(top.line, "columns has the field ", field, " twice");
    fields.push_back(field);
  }
  return fields;
}

bool HasAnotherUse(std::string_view name) {
  return IsAnyOf(name, kNoNodes) || (name.size() > 1 && IsAnyOf(Essence(name), kRelations));
}

[[noreturn]] void FailUnclear(const TextWindow& window, const SampledRow& top, bool is_header,
                              Rows data) {
  const bool ragged =
      std::ranges::any_of(data, [&](const Record& row) { return row.size() != top.size(); });
  Fields likely = FieldsWhere(top, [&](size_t i) { return !HasAnotherUse(top[i]); });
  if (likely.size() < 2) likely = {0, 1};
  const std::string advice =
      is_header
          ? Cat("columns, with the names of two or three of them, such as (", Shown(top[likely[0]]),
                ", ", Shown(top[likely[1]]), "), and bipartite=True if those are two sets of nodes")
      : ragged
          ? "format='adjlist' if each line lists a node and its neighbours, or else columns"
          : "columns, such as (0, 1) or (0, 1, 2), or format='adjlist' for lists of neighbours";
  window.Fail(top.line, "it is not clear which of ", top.size(),
              " fields are the source, the target and the weight in ", Shown(top.raw), ": pass ",
              advice);
}

// Roles that the header does not name go to the other fields in order, if that uses them all.
Fields UsualFields(const TextWindow& window, const SampledRow& top, bool is_header, Rows data,
                   std::optional<size_t> relation) {
  std::array<std::optional<size_t>, 3> roles;
  Fields others = UsedFields(is_header ? Rows(&top, 1) : data);
  std::erase(others, relation);
  const bool has_u_and_v = !FieldsNamed(top, "u").empty() && !FieldsNamed(top, "v").empty();
  for (size_t role = 0; is_header && role < roles.size(); ++role) {
    roles[role] = Only(window, top, role < 2 ? FieldsOfEnd(top, role) : FieldsWith(top, kWeights));
    if (role < 2 && !roles[role] && has_u_and_v)
      roles[role] = FieldsNamed(top, role == 0 ? "u" : "v")[0];
    if (roles[role] == relation) roles[role].reset();
    std::erase(others, roles[role]);
  }
  const size_t second = relation == 1 ? 2 : 1;
  const bool in_order = roles[0].value_or(0) == 0 && roles[1].value_or(second) == second;
  const bool has_a_choice = is_header && (others.size() > 2 || roles[2]);
  const bool named = roles[0] && roles[1];
  for (size_t role = 0; !named && role < (in_order ? 3 : 2) && !others.empty(); ++role) {
    if (roles[role]) continue;
    const bool has_another_use = HasAnotherUse(top[others.front()]);
    if (has_a_choice && has_another_use && role < 2) FailUnclear(window, top, is_header, data);
    if (!is_header || !has_another_use || role < 2) roles[role] = others.front();
    others.erase(others.begin());
  }
  if (!named && (!others.empty() || (is_header && (!roles[0] || !roles[1]))))
    FailUnclear(window, top, is_header, data);
  Fields fields = {roles[0].value_or(0), roles[1].value_or(roles[0].value_or(0) + 1)};
  if (const std::optional<size_t> weight = roles[2]) fields.push_back(*weight);
  return fields;
}

}  // namespace

Fields FieldsNamed(const Record& header, std::string_view name) {
  Fields exact =
      FieldsWhere(header, [&](size_t i) { return header.fields[i].Unescaped() == name; });
  if (!exact.empty()) return exact;
  return FieldsWhere(header, [&](size_t i) { return Lowered(header[i]) == Lowered(name); });
}

Fields UsedFields(Rows rows) {
  return FieldsWhere(rows.front(), [&](size_t i) {
    return std::ranges::any_of(rows, [&](const Record& row) { return !row[i].empty(); });
  });
}

bool NamesBothEnds(const Record& row) {
  return !FieldsOfEnd(row, 0).empty() && !FieldsOfEnd(row, 1).empty();
}

bool IsPlainHeader(const Record& row) {
  const auto has = [&](std::string_view name) { return !FieldsWith(row, {name}).empty(); };
  return (has("source") && has("target")) || (has("src") && has("dst"));
}

bool HeadsNames(Rows rows) {
  const Record& top = rows.front();
  const auto all = [&](const auto& test) { return std::ranges::all_of(rows.subspan(1), test); };
  if (rows.size() == 1 || std::ranges::any_of(top.fields, IsNumber, &Field::text)) return false;
  if (!FieldsWith(top, kWeights).empty() &&
      FieldsOfEnd(top, 0).size() + FieldsOfEnd(top, 1).size() > 0)
    return true;
  for (size_t i = 2; i < top.size(); ++i) {
    if (!top[i].empty() && !ParseReal(top[i], '.') &&
        all([&](const Record& row) { return IsNumber(row[i]); }))
      return true;
  }
  if (top[0] == "u" && top[1] == "v")
    return all([](const Record& row) { return row[0].size() > 1 && row[1].size() > 1; });
  const std::string_view stem = SharedStem(top[0], top[1]).value_or("");
  const std::string_view word = stem.substr(0, stem.find_last_not_of("_ .") + 1);
  return (stem == "V" ||
          IsAnyOf(word, {"node", "vertex", "id", "name", "user", "person", "gene", "protein"})) &&
         IsAnyOf(top[0].substr(stem.size()), {"1", "a", "u"}) && all([&](const Record& row) {
           return !row[0].starts_with(stem) && !row[1].starts_with(stem);
         });
}

void ChooseColumns(const TextWindow& window, const TextOptions& options, const SampledRow& top,
                   bool is_header, Rows data, Table& table) {
  std::optional<size_t>& relation = table.columns.relation;
  if (options.edge_type) relation = GivenFields(window, top, {*options.edge_type}, "edge_type")[0];
  const bool has_time =
      table.declared.is_konect && top.size() == 4 && options.columns.empty() && !relation;
  const Fields fields = has_time ? Fields{0, 1, 2, 3}
                        : options.columns.empty()
                            ? UsualFields(window, top, is_header, data, relation)
                            : GivenFields(window, top, options.columns, "columns");
  if (std::ranges::count(fields, relation) > 0) {
    window.Fail(top.line, "edge_type is field ", relation.value_or(0),
                ", which is also the source, the target or the weight in ", Shown(top.raw));
  }
  table.columns.ends = {fields[0], fields[1]};
  if (fields.size() > 2) table.columns.weight = fields[2];
  if (fields.size() > 3) table.columns.time = fields[3];
  table.fewest_fields = std::max(std::ranges::max(fields), relation.value_or(0)) + 1;
  table.most_fields = std::max(top.size(), table.fewest_fields);
  if (is_header) NoteEnds(top, table.columns.ends, table);
}

void NoteEnds(const Record& header, std::array<size_t, 2> ends, Table& table) {
  const auto [source, target] =
      table.header = {std::string(header[ends[0]]), std::string(header[ends[1]])};
  ReadAnnotations(source, table.declared);
  const auto group = [](std::string_view name) {
    return name.substr(std::min(name.find("_ID("), name.size()));
  };
  const bool known =
      NamesBothEnds(header) && group(source) == group(target);  // As in :END_ID(Film).
  table.may_be_two_sets =
      !known && Lowered(source) != Lowered(target) && !SharedStem(source, target);
}

}  // namespace graphrt::io
