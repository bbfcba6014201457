// Finds a text's header, and the kind of its ids. Nothing that could be an edge is skipped: where
// the first rows allow two readings, the error names the option that picks one.
#include "io/text/sniff/sniff.h"

#include <algorithm>

#include "io/text/numbers.h"

namespace graphrt::io {
namespace {

using std::ranges::all_of;
using std::ranges::count_if;

size_t Filled(const Record& row) {
  return count_if(row.fields, [](const Field& f) { return !f.text.empty(); });
}

size_t NumbersIn(const Record& row) { return count_if(row.fields, IsNumber, &Field::text); }

// Not what a row of numbers looks like when it is broken, or has another delimiter.
bool MayBeTitle(const Record& row) {
  const bool has_words =
      row.raw.find_first_not_of("0123456789+-.,;|\" \t\r\n") != std::string::npos;
  return !IsNumber(row[0]) && (has_words || std::ranges::none_of(row.raw, IsDigit));
}

// By vote, so that a broken row among numbers is an error and not a name.
template <class Test>
IdKind KindOfIds(const TextOptions& options, bool as_names, Rows data, const Test& is_numeric) {
  const size_t votes = 2 * count_if(data, is_numeric);
  const bool numeric =
      votes > data.size() || (votes == data.size() && (data.empty() || is_numeric(data[0])));
  if (options.relabel == true) return as_names || !numeric ? IdKind::kNames : IdKind::kIntegers;
  return numeric || options.relabel == false ? IdKind::kNodes : IdKind::kNames;
}

void AdvancePast(TextWindow& window, std::string_view text) {
  const char* const start = window.text().data();
  window.Advance(text.end() - start, std::count(start, text.end(), '\n'));
}

class Sniffer {
 public:
  Sniffer(TextWindow& window, const TextOptions& options, bool as_names)
      : window_(window), options_(options), as_names_(as_names) {}

  Table Run() {
    // R's write.table gives each row a name, and the header no field for it.
    if (rows_.size() > 1 && rows_[1].size() > 2 && rows_[0].size() + 1 == rows_[1].size() &&
        rows_[1].fields[0].quoted && all_of(rows_[0].fields, &Field::quoted) &&
        Filled(rows_[0]) > 1) {
      rows_[0].fields.insert(rows_[0].fields.begin(), Field());
    }
    const bool is_declared = table_.declared.is_konect && !rows_.empty() && IsNumber(rows_[0][0]);
    if (options_.header != false && !rows_.empty() && !is_declared && !FindNamedHeader())
      GuessHeader();
    if (header_ || !Data().empty())
      ChooseColumns(window_, options_, header_ ? *header_ : Data()[0], header_.has_value(), Data(),
                    table_);
    ChooseIds();
    CheckHeaderIsNoEdge();
    table_.dialect.decimal =
        options_.decimal ? *options_.decimal : DecimalMark(window_, Data(), table_);
    table_.doubts_comments = !options_.comments && MayBeNames();
    table_.may_be_triples =
        !header_ && Given().empty() && !Data().empty() && all_of(Data(), [](const Record& row) {
          return row.size() == 3 && IsNumber(row[0]) && !IsNumber(row[1]) &&
                 all_of(row[2], IsDigit);
        });
    table_.bipartite = options_.bipartite.value_or(table_.declared.bipartite);
    if (header_ || first_ > 0) AdvancePast(window_, header_ ? header_->raw : rows_[first_ - 1].raw);
    return table_;
  }

 private:
  Rows Data() const { return Rows(rows_).subspan(first_); }
  bool MayBeNames() const { return table_.ids == IdKind::kNames || (header_ && Data().empty()); }
  bool NamesColumns() const { return std::ranges::any_of(Given(), &Column::index); }

  std::vector<Column> Given() const {
    std::vector<Column> columns = options_.columns;
    if (options_.edge_type) columns.push_back(*options_.edge_type);
    return columns;
  }

  bool IsNamedHeader(const Record& row) const {
    if (!NamesColumns()) return NamesBothEnds(row) && NumbersIn(row) == 0;
    return all_of(Given(), [&](const Column& column) {
      return column.index() == 0 || !FieldsNamed(row, std::get<std::string>(column)).empty();
    });
  }

  // The most common among the rows, where later rows break a tie.
  size_t UsualWidth() const {
    const auto count = [&](const Record& row) {
      return std::ranges::count(rows_, row.size(), &Record::size);
    };
    return std::ranges::max_element(rows_.rbegin(), rows_.rend(), {}, count)->size();
  }

  // One of numbers names nothing: it counts the nodes or the edges, or numbers the columns.
  void TakeHeader(size_t row) {
    if (NumbersIn(rows_[row]) < rows_[row].size() || NamesColumns()) header_ = rows_[row];
    first_ = row + 1;
  }

  bool FindNamedHeader() {
    SampledRow header;  // As SNAP writes it. If it declares names, they may be any words.
    if (!rows_[0].comment_above.empty())
      header = {Uncommented(rows_[0].comment_above, table_.dialect)};
    if (header.fields.size() == rows_[0].size() + 1 && header[0].empty())
      header.fields.erase(header.fields.begin());
    const size_t most = DeclaresNames(header[0]) ? 0 : kMostTitles;
    for (size_t i = 0; i < std::min(rows_.size(), most); ++i) {
      const Record& row = rows_[i];
      if (NumbersIn(row) == Filled(row) && !NamesColumns()) break;
      // A sentence such as "Flights from A to B" is no header, though it has the words.
      const bool by_blanks = table_.dialect.delimiter == ' ' || row.lost_tabs;
      if (!IsNamedHeader(row) || (by_blanks && row.size() > UsualWidth())) continue;
      TakeHeader(i);
      return true;
    }
    if (header.size() != rows_[0].size()) return false;
    if (Lowered(header[0]).ends_with("id") && Lowered(header[1]).ends_with("id") &&
        options_.columns.empty())
      NoteEnds(header, {0, 1}, table_);
    if (!IsNamedHeader(header)) return false;
    header.line = window_.LineAt(header.raw.data() - window_.text().data());
    header_ = std::move(header);
    return true;
  }

  void GuessHeader() {
    const SampledRow& top = rows_[0];
    if (NamesColumns())
      window_.Fail(top.line, "no header has the names in ",
                   options_.edge_type ? "edge_type and " : "", "columns; this line is ",
                   Shown(top.raw));
    // What pandas writes for columns that have no names.
    const bool numbered = rows_.size() > 1 && top[0].empty() && top[1] == "0" && top[2] == "1" &&
                          !rows_[1][0].empty();
    if (numbered || (options_.header == true && NumbersIn(top) == top.size())) return TakeHeader(0);
    const auto wide = std::ranges::find_if(rows_, [width = UsualWidth()](const Record& row) {
      return row.size() >= width && Filled(row) > 1;
    });
    if (wide == rows_.end()) return;
    std::vector<size_t> ends = UsedFields(Rows(rows_).last(1));  // No header has said where.
    if (options_.edge_type)
      std::erase(ends, static_cast<size_t>(std::get<int64_t>(*options_.edge_type)));
    for (size_t end = 0; end < 2; ++end) {
      if (end == ends.size()) ends.push_back(end);
      if (!options_.columns.empty()) ends[end] = std::get<int64_t>(options_.columns[end]);
    }
    const auto is_numeric = [&](const Record& row) {
      return IsNumber(row[ends[0]]) && IsNumber(row[ends[1]]);
    };
    const size_t numeric = std::ranges::find_if(rows_, is_numeric) - rows_.begin();
    const size_t below = count_if(rows_, is_numeric);
    if (!as_names_ && numeric > 0 && numeric <= kMostTitles && below > 0 &&
        2 * below >= rows_.size() - numeric && SkipToNumbers(numeric, below)) {
      return;
    }
    if (options_.header == true || HeadsNames({wide, rows_.end()}))
      TakeHeader(wide - rows_.begin());
  }

  // Takes what lies above the first row of numbers as titles and a header, if it can be.
  bool SkipToNumbers(size_t numeric, size_t below) {
    std::vector<size_t> alike;
    for (size_t i = 0; i < numeric; ++i) {
      const bool same_width = rows_[i].size() == rows_[numeric].size() && Filled(rows_[i]) > 1;
      if (!MayBeTitle(rows_[i]) || (same_width && NumbersIn(rows_[i]) > 0)) return false;
      if (same_width) alike.push_back(i);
    }
    if (alike.size() > 1 && options_.header != true && !rows_[alike.back()].follows_gap) {
      if (below <= alike.size()) return false;
      window_.Fail(
          rows_[alike[0]].line, Shown(rows_[alike[0]].raw),
          " may be a title or an edge: pass header=True, or header=False and relabel=True");
    }
    first_ = numeric;
    if (options_.header == true && alike.empty() && Filled(rows_[numeric - 1]) < 2)
      TakeHeader(numeric);
    if (alike.empty()) return true;
    table_.guessed_header = rows_[alike.back()].line;
    if (alike.back() + 1 == numeric) TakeHeader(alike.back());
    return true;
  }

  void ChooseIds() {
    const std::array<size_t, 2> ends = table_.columns.ends;
    table_.ids = KindOfIds(options_, as_names_, Data(), [&](const Record& row) {
      return IsNumber(row[ends[0]]) && IsNumber(row[ends[1]]);
    });
    if (table_.declared.any_integers && !options_.relabel) table_.ids = IdKind::kIntegers;
    const auto has_code = [&](const Record& row) {
      return std::ranges::any_of(ends, [&](size_t end) {
        const std::string_view id = row[end];
        return id.size() > 1 && id[0] == '0' && IsDigit(id[1]);
      });
    };
    const bool exact_names = table_.declared.exact_names ||
                             (options_.keep_zeros && std::ranges::any_of(Data(), has_code));
    if (exact_names && options_.relabel != false) table_.ids = IdKind::kNames;
    // A space inside a name would shift the fields after it, which only their number can show.
    const bool may_shift =
        table_.ids == IdKind::kNames || options_.edge_type || options_.columns.empty();
    const char delimiter = table_.dialect.delimiter;
    if (may_shift && delimiter == ' ') table_.fewest_fields = table_.most_fields;
    if (!may_shift && !header_ && (delimiter == ' ' || delimiter == '\t'))
      table_.most_fields = SIZE_MAX;
  }

  // Among names, the header's words may be nodes, and a title may be an edge.
  void CheckHeaderIsNoEdge() const {
    if (!header_ || first_ == 0 || options_.header == true || NamesColumns() || !MayBeNames())
      return;
    const bool is_plain = IsPlainHeader(*header_);
    bool may_skip = is_plain;
    for (size_t i = first_ - 1; i > 0 && !(is_plain && rows_[i].follows_gap); --i) {
      if (Filled(rows_[i - 1]) != Filled(*header_) || std::exchange(may_skip, false)) continue;
      window_.Fail(rows_[i - 1].line, Shown(rows_[i - 1].raw),
                   " may be a title above the header on line ", header_->line,
                   ", or an edge: pass header");
    }
    for (const SampledRow& row : Data()) {
      const auto has = [&](std::string_view name) {
        return row[table_.columns.ends[0]] == name || row[table_.columns.ends[1]] == name;
      };
      if (is_plain || has(table_.header[0]) == has(table_.header[1])) continue;
      window_.Fail(header_->line, Shown(header_->raw), " may be a header, or an edge, since line ",
                   row.line, " has such a node: pass header");
    }
  }

  TextWindow& window_;
  const TextOptions& options_;
  bool as_names_;
  Table table_;
  std::vector<SampledRow> rows_ = TakeSample(window_, options_, table_);
  std::optional<SampledRow> header_;
  size_t first_ = 0;  // The first of rows_ that is an edge.
};

}  // namespace

Table SniffTable(TextWindow& window, const TextOptions& options, bool as_names) {
  return Sniffer(window, options, as_names).Run();
}

Table SniffLists(TextWindow& window, const TextOptions& options, bool as_names) {
  Table table{.columns = {.weight = 2},
              .fewest_fields = 1,
              .most_fields = SIZE_MAX,
              .lists_neighbors = true};
  const std::vector<SampledRow> rows = TakeSample(window, options, table);
  const size_t first = options.header == true && !rows.empty() ? 1 : 0;
  table.ids = KindOfIds(options, as_names, Rows(rows).subspan(first), [](const Record& row) {
    return IsNumber(row[0].substr(0, row[0].find(':')));
  });
  table.doubts_comments = !options.comments && table.ids == IdKind::kNames;
  // NetworkX starts with three comments: its command line, the time and a name.
  const size_t time = window.text().find("\n# GMT ");
  if (first > 0) {
    AdvancePast(window, rows[0].raw);
  } else if (time != std::string_view::npos && time == window.text().find('\n') &&
             window.text()[0] == '#') {
    window.Advance(time + 1, 1);
  }
  return table;
}

}  // namespace graphrt::io
