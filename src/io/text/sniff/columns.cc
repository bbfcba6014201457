#include "io/text/sniff/columns.h"

#include <algorithm>
#include <array>
#include <optional>

#include "io/text/sniff/header.h"

namespace graphrt::io {
namespace {

std::optional<size_t> Only(const TextWindow& window, const SampledRow& header,
                           const std::vector<size_t>& fields) {
  if (fields.size() > 1) {
    window.Fail(header.line, "the columns ", Shown(header[fields[0]]), " and ",
                Shown(header[fields[1]]), " mean the same: pass columns");
  }
  return fields.empty() ? std::nullopt : std::optional(fields[0]);
}

}  // namespace

std::vector<size_t> UsedFields(std::span<const SampledRow> rows) {
  std::vector<size_t> used;
  for (size_t i = 0; !rows.empty() && i < rows.front().fields.size(); ++i) {
    if (std::any_of(rows.begin(), rows.end(), [&](const Record& row) { return !row[i].empty(); }))
      used.push_back(i);
  }
  return used;
}

std::vector<size_t> GivenFields(const TextWindow& window, const SampledRow& top,
                                const std::vector<Column>& columns) {
  std::vector<size_t> fields;
  for (const Column& column : columns) {
    const auto* name = std::get_if<std::string>(&column);
    fields.push_back(name ? Only(window, top, FieldsNamed(top, *name)).value_or(0)
                          : std::get<int64_t>(column));
    if (fields.back() >= top.fields.size()) {
      window.Fail(top.line, "columns has the position ", fields.back(),
                  ", counted from 0, but there are ", top.fields.size(),
                  " fields: ", Shown(top.raw));
    }
    if (std::count(fields.begin(), fields.end(), fields.back()) > 1) {
      window.Fail(top.line, "columns has the field ", fields.back(), " twice");
    }
  }
  return fields;
}

std::vector<size_t> UsualFields(const TextWindow& window, const SampledRow& top, bool is_header,
                                std::span<const SampledRow> data) {
  std::array<std::optional<size_t>, 3> roles;
  std::vector<size_t> others = UsedFields(is_header ? std::span(&top, 1) : data);
  const bool has_u_and_v = !FieldsNamed(top, "u").empty() && !FieldsNamed(top, "v").empty();
  for (size_t role = 0; is_header && role < roles.size(); ++role) {
    roles[role] = Only(window, top, FieldsFor(top, static_cast<Role>(role)));
    if (role < 2 && !roles[role] && has_u_and_v)
      roles[role] = Only(window, top, FieldsNamed(top, role == 0 ? "u" : "v"));
    std::erase(others, roles[role]);
  }
  if (!roles[0] || !roles[1]) {
    const bool in_order = (!roles[0] || roles[0] == 0) && (!roles[1] || roles[1] == 1);
    for (size_t role = 0; role < (in_order ? 3 : 2) && !others.empty(); ++role) {
      if (roles[role]) continue;
      roles[role] = others.front();
      others.erase(others.begin());
    }
    if (!others.empty() || (is_header && (!roles[0] || !roles[1] ||
                                          (roles[2] && NamesNoNode(top[roles[0].value_or(0)]))))) {
      window.Fail(top.line, "it is not clear which of ", top.fields.size(),
                  " fields are the source, the target and the weight in ", Shown(top.raw),
                  ": pass columns, such as (0, 1) or (0, 1, 2)");
    }
  }
  std::vector<size_t> fields = {roles[0].value_or(0), roles[1].value_or(roles[0].value_or(0) + 1)};
  if (const std::optional<size_t> weight = roles[2]) fields.push_back(*weight);
  return fields;
}

}  // namespace graphrt::io
