// The first rows of a text, and the delimiter and decimal mark that they show.
#include <algorithm>
#include <utility>

#include "io/text/numbers.h"
#include "io/text/sniff/sniff.h"

namespace graphrt::io {
namespace {

// Enough to outvote titles and a few broken rows.
constexpr size_t kSampleRows = 200;

struct Sample {
  char delimiter;
  std::vector<SampledRow> rows = {};
};

Sample SampleWith(const TextWindow& window, Dialect dialect, char delimiter) {
  Sample sample{dialect.delimiter = delimiter};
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
  const auto count = std::ranges::count_if(sample.rows, test);
  return count == 0 ? 0 : static_cast<double>(count) / static_cast<double>(sample.rows.size());
}

bool StartsWithNumbers(const Record& row) { return IsNumber(row[0]) && IsNumber(row[1]); }

double Splits(const Sample& sample) {
  return ShareOf(sample, [](const Record& row) { return row.size() > 1 && !row.lost_tabs; });
}

Sample ChooseDelimiter(const TextWindow& window, const Dialect& dialect) {
  std::vector<Sample> all;
  for (const char delimiter : kDelimiters) all.push_back(SampleWith(window, dialect, delimiter));
  const Sample& blanks = all.back();
  const auto most = [](const Sample& sample, const auto& test) {
    return ShareOf(sample, test) >= 0.5;
  };
  if (most(blanks, [](const Record& row) { return EndsInAttributes(row.raw); })) return blanks;
  // A header outweighs their order. Not so under tabs or blanks, which also split a sentence.
  for (const Sample& sample : std::span(all).subspan(1, all.size() - 2)) {
    const Rows top = Rows(sample.rows).first(std::min(sample.rows.size(), kMostTitles));
    if (Splits(sample) >= 0.5 && std::ranges::any_of(top, NamesBothEnds)) return sample;
  }
  const Sample& chosen =
      *std::ranges::max_element(all, {}, [](const Sample& s) { return std::min(Splits(s), 0.5); });

  // As in "1 2 0,5", or in columns lined up with tabs.
  const double numeric = ShareOf(blanks, StartsWithNumbers);
  const bool gaps_only = chosen.delimiter == '\t' &&
                         ShareOf(chosen, [](const Record& row) { return row[0].empty(); }) == 1;
  if (numeric >= 0.5 && numeric > ShareOf(chosen, StartsWithNumbers) && !gaps_only &&
      most(blanks, [](const Record& row) {
        return std::ranges::all_of(row.fields, IsNumber, &Field::text);
      })) {
    return blanks;
  }
  const auto has_comma_weight = [](const Record& row) {
    return row.size() == 3 && IsNumber(row[2]) && row[2].find(',') != std::string_view::npos;
  };
  if (chosen.delimiter != ',' || !most(blanks, has_comma_weight)) return chosen;
  window.Fail(blanks.rows.back().line, "commas or spaces may separate the fields of ",
              Shown(blanks.rows.back().raw), ": pass delimiter");
}

// Prose has a space after its mark.
void RefuseOnlyHashtags(const TextWindow& window) {
  for (const SampledRow& row : ChooseDelimiter(window, {.comments = ""}).rows) {
    if (row.size() < 2 || row[0].find_first_not_of("#%") != 1 || row[0][1] == ' ') continue;
    window.Fail(row.line, "every line is a comment: if names start with ", row[0].substr(0, 1),
                ", pass comments=''; or else comments='#%'");
  }
}

}  // namespace

std::vector<SampledRow> TakeSample(TextWindow& window, const TextOptions& options, Table& table) {
  table.declared = ReadDeclarations(window, options);
  Dialect& dialect = table.dialect;
  dialect.comments = options.comments.value_or(dialect.comments);
  const std::optional<char> given =
      options.delimiter ? options.delimiter : table.declared.delimiter;
  Sample sample = given ? SampleWith(window, dialect, *given) : ChooseDelimiter(window, dialect);
  dialect.delimiter = sample.delimiter;
  if (sample.rows.empty() && !window.is_last())
    window.Fail(window.line(), "no edge comes within ", kWindowBytes, " bytes");
  if (sample.rows.empty() && !options.comments) RefuseOnlyHashtags(window);
  return std::move(sample.rows);
}

char DecimalMark(const TextWindow& window, Rows rows, const Table& table) {
  const char usual = table.dialect.delimiter == ';' ? ',' : '.';
  const Columns& columns = table.columns;
  std::vector<size_t> fields = {columns.weight.value_or(SIZE_MAX)};
  if (table.ids != IdKind::kNames) fields.insert(fields.end(), {columns.ends[0], columns.ends[1]});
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
