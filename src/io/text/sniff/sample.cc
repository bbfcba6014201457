#include "io/text/sniff/sample.h"

#include <algorithm>
#include <utility>

#include "io/text/numbers.h"
#include "io/text/sniff/header.h"

namespace graphrt::io {
namespace {

// Enough to outvote titles and a few broken rows.
constexpr size_t kSampleRows = 200;

// The rarer a character is inside a field, the earlier it comes.
constexpr std::string_view kDelimiters = "\t;,| ";

Sample SampleWith(const TextWindow& window, const Dialect& dialect) {
  Sample sample{dialect};
  SampledRow row;
  int64_t line = window.line();
  for (std::string_view rest = window.text(); !rest.empty() && sample.rows.size() < kSampleRows;) {
    Split(rest, dialect, row);
    rest.remove_prefix(row.raw.size());
    row.line = std::exchange(line, line + row.lines);
    if (!row.comment.empty()) {
      row.comment_above = row.comment;
    } else if (row.fields.empty() && row.flaw == Record::kNone) {
      row.follows_gap = true;
    } else {
      sample.rows.push_back(std::exchange(row, {}));
    }
  }
  return sample;
}

template <class Test>
double ShareOf(const Sample& sample, const Test& test) {
  const auto count = std::count_if(sample.rows.begin(), sample.rows.end(), test);
  return count == 0 ? 0 : static_cast<double>(count) / static_cast<double>(sample.rows.size());
}

bool StartsWithNumbers(const Record& row) { return IsNumber(row[0]) && IsNumber(row[1]); }

Sample ChooseDelimiter(const TextWindow& window, Dialect dialect) {
  std::vector<Sample> all;
  for (const char delimiter : kDelimiters) {
    dialect.delimiter = delimiter;
    all.push_back(SampleWith(window, dialect));
  }
  const auto splits = [](const Sample& sample) {
    return ShareOf(sample,
                   [](const Record& row) { return row.fields.size() > 1 && !row.lost_tabs; });
  };
  const Sample& by_blanks = all.back();
  auto chosen =
      std::find_if(all.begin(), all.end(), [&](const Sample& s) { return splits(s) >= 0.5; });
  if (chosen == all.end()) {
    chosen = std::max_element(all.begin(), all.end(), [&](const Sample& a, const Sample& b) {
      return splits(a) < splits(b);
    });
  }
  if (ShareOf(by_blanks, [](const Record& row) { return EndsInAttributes(row.raw); }) >= 0.5)
    return by_blanks;
  const auto names_ends = [](const Sample& sample) {
    const auto top = std::span(sample.rows).first(std::min(sample.rows.size(), kMostTitles));
    return std::any_of(top.begin(), top.end(), NamesBothEnds);
  };
  // A header outweighs that order. Not so under tabs or blanks, which also split a sentence.
  for (const Sample& sample : std::span(all).subspan(1, all.size() - 2)) {
    if (splits(sample) >= 0.5 && names_ends(sample)) return sample;
  }

  // As in "1 2 0,5", or in columns lined up with tabs.
  const double numeric = ShareOf(by_blanks, StartsWithNumbers);
  const auto is_whole_numbers = [](const Record& row) {
    return std::all_of(row.fields.begin(), row.fields.end(),
                       [](const Field& f) { return IsNumber(f.text); });
  };
  const bool gaps_only = chosen->dialect.delimiter == '\t' &&
                         ShareOf(*chosen, [](const Record& row) { return row[0].empty(); }) == 1;
  if (numeric >= 0.5 && numeric > ShareOf(*chosen, StartsWithNumbers) && !gaps_only &&
      ShareOf(by_blanks, is_whole_numbers) >= 0.5) {
    return by_blanks;
  }
  const auto has_comma_weight = [](const Record& row) {
    return row.fields.size() == 3 && IsNumber(row[2]) && row[2].find(',') != std::string_view::npos;
  };
  if (chosen->dialect.delimiter == ',' && ShareOf(by_blanks, has_comma_weight) >= 0.5) {
    window.Fail(by_blanks.rows.back().line, "commas or spaces may separate the fields of ",
                Shown(by_blanks.rows.back().raw), ": pass delimiter");
  }
  return *chosen;
}

}  // namespace

Sample TakeSample(TextWindow& window, const TextOptions& options) {
  Dialect dialect;
  if (options.comments) dialect.comments = *options.comments;
  std::optional<char> delimiter = options.delimiter;
  Record first;
  if (!window.text().empty()) Split(window.text(), {.delimiter = '\r'}, first);
  if (first.fields.size() == 1 && first[0].size() == 5 && first[0].starts_with("sep=") &&
      kDelimiters.find(first[0].back()) != std::string_view::npos) {
    delimiter = delimiter.value_or(first[0].back());
    window.Advance(first.raw.size(), first.lines);
  }
  dialect.delimiter = delimiter.value_or(' ');
  return delimiter ? SampleWith(window, dialect) : ChooseDelimiter(window, dialect);
}

char DecimalMark(const TextWindow& window, std::span<const SampledRow> rows,
                 std::span<const size_t> fields, char delimiter) {
  const char usual = delimiter == ';' ? ',' : '.';
  std::optional<std::pair<int64_t, std::string_view>> doubtful;
  for (const SampledRow& row : rows) {
    for (const size_t field : fields) {
      const size_t mark = row[field].find_first_of(".,");
      if (mark == std::string_view::npos || !IsNumber(row[field])) continue;
      if (!MayBeGrouped(row[field])) return row[field][mark];
      if (row[field][mark] != usual && !doubtful) doubtful = {row.line, row[field]};
    }
  }
  if (!doubtful) return usual;
  window.Fail(doubtful->first, Shown(doubtful->second),
              " may have a decimal mark or a separator of thousands: pass decimal, or remove the "
              "separators");
}

}  // namespace graphrt::io
