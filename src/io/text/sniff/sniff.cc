// Finds an edge list's header, and the kind of its ids. Nothing that could be an edge
// is skipped: where the first rows allow two readings, the error names the option that picks one.
#include <algorithm>
#include <span>

#include "io/text/numbers.h"
#include "io/text/sniff/columns.h"
#include "io/text/sniff/header.h"
#include "io/text/sniff/sample.h"

namespace graphrt::io {
namespace {

size_t Filled(const Record& row) {
  return std::count_if(row.fields.begin(), row.fields.end(),
                       [](const Field& f) { return !f.text.empty(); });
}

size_t NumbersIn(const Record& row) {
  return std::count_if(row.fields.begin(), row.fields.end(),
                       [](const Field& f) { return IsNumber(f.text); });
}

// R's write.table gives each row a name, and the header no field for it.
bool LacksRowNames(const Record& header, const Record& row) {
  return row.fields.size() > 2 && header.fields.size() + 1 == row.fields.size() &&
         row.fields[0].quoted &&
         std::all_of(header.fields.begin(), header.fields.end(),
                     [](const Field& f) { return f.quoted; }) &&
         Filled(header) > 1;
}

// Not what a row of numbers looks like when it is broken, or has another delimiter.
bool MayBeTitle(const Record& row) {
  const bool has_words =
      row.raw.find_first_not_of("0123456789+-.,;|\" \t\r\n") != std::string_view::npos;
  return !IsNumber(row[0]) && (has_words || std::none_of(row.raw.begin(), row.raw.end(), IsDigit));
}

class Sniffer {
 public:
  Sniffer(TextWindow& window, const TextOptions& options, bool as_names)
      : window_(window),
        options_(options),
        as_names_(as_names),
        sample_(TakeSample(window, options)),
        rows_(sample_.rows) {
    table_.dialect = sample_.dialect;
    if (rows_.size() > 1 && LacksRowNames(rows_[0], rows_[1]))
      sample_.rows[0].fields.insert(sample_.rows[0].fields.begin(), Field());
  }

  Table Run() {
    if (rows_.empty() && !window_.is_last()) {
      window_.Fail(window_.line(), "no edge comes within ", kWindowBytes, " bytes");
    }
    if (options_.header != false && !FindNamedHeader() && !FindCommentedHeader()) GuessHeader();
    if (!rows_.empty()) ChooseColumns();
    ChooseIds();
    CheckHeaderIsNoEdge();

    std::vector<size_t> numeric;
    if (table_.columns.weight) numeric.push_back(*table_.columns.weight);
    if (table_.ids != IdKind::kNames)
      numeric.insert(numeric.end(), table_.columns.ends.begin(), table_.columns.ends.end());
    table_.dialect.decimal = options_.decimal
                                 ? *options_.decimal
                                 : DecimalMark(window_, Data(), numeric, table_.dialect.delimiter);
    table_.doubts_comments = !options_.comments && MayBeNames();

    const std::string_view above = header_      ? header_->raw
                                   : first_ > 0 ? rows_[first_ - 1].raw
                                                : window_.text().substr(0, 0);
    const char* const start = window_.text().data();
    const char* const end = above.data() + above.size();
    window_.Advance(end - start, std::count(start, end, '\n'));
    return table_;
  }

 private:
  std::span<const SampledRow> Data() const { return rows_.subspan(first_); }

  bool MayBeNames() const { return table_.ids == IdKind::kNames || (header_ && Data().empty()); }

  bool NamesColumns() const {
    return std::any_of(options_.columns.begin(), options_.columns.end(), [](const Column& column) {
      return std::holds_alternative<std::string>(column);
    });
  }

  bool IsNamedHeader(const Record& row) const {
    if (!NamesColumns()) return NamesBothEnds(row) && NumbersIn(row) == 0;
    return std::all_of(options_.columns.begin(), options_.columns.end(), [&](const Column& column) {
      const auto* name = std::get_if<std::string>(&column);
      return !name || !FieldsNamed(row, *name).empty();
    });
  }

  // The most common among the rows, where later rows break a tie.
  size_t UsualWidth() const {
    size_t usual = 0;
    int64_t most = 0;
    for (const SampledRow& row : rows_) {
      const int64_t count = std::count_if(rows_.begin(), rows_.end(), [&](const Record& other) {
        return other.fields.size() == row.fields.size();
      });
      if (count >= most) usual = row.fields.size();
      most = std::max(most, count);
    }
    return usual;
  }

  // A sentence such as "Flights from A to B" is no header, though it has the words.
  bool FitsRows(const Record& header) const {
    return (table_.dialect.delimiter != ' ' && !header.lost_tabs) ||
           header.fields.size() <= UsualWidth();
  }

  void TakeHeader(size_t row) {
    header_ = rows_[row];
    first_ = row + 1;
  }

  bool FindNamedHeader() {
    for (size_t i = 0; i < std::min(rows_.size(), kMostTitles); ++i) {
      if (NumbersIn(rows_[i]) == Filled(rows_[i]) && !NamesColumns()) break;
      if (!IsNamedHeader(rows_[i]) || !FitsRows(rows_[i])) continue;
      TakeHeader(i);
      return true;
    }
    return false;
  }

  // As SNAP and numpy.savetxt write it.
  bool FindCommentedHeader() {
    if (rows_.empty() || rows_[0].comment_above.empty()) return false;
    SampledRow header{Uncommented(rows_[0].comment_above, table_.dialect)};
    if (header.fields.size() != rows_[0].fields.size() || !IsNamedHeader(header)) return false;
    header.line = window_.LineAt(header.raw.data() - window_.text().data());
    header_ = std::move(header);
    return true;
  }

  // How many of the two ends are numbers, before any header has said where they are.
  int NumericEnds(const Record& row) const {
    const std::vector<size_t> used = UsedFields(rows_.last(1));
    int count = 0;
    for (size_t end = 0; end < 2; ++end) {
      const size_t field = !options_.columns.empty() ? std::get<int64_t>(options_.columns[end])
                           : end < used.size()       ? used[end]
                                                     : end;
      count += IsNumber(row[field]) ? 1 : 0;
    }
    return count;
  }

  void GuessHeader() {
    if (rows_.empty()) return;
    if (NamesColumns()) {
      window_.Fail(rows_[0].line, "no header has the names in columns; this line is ",
                   Shown(rows_[0].raw));
    }
    // What pandas writes for columns that have no names.
    if (rows_.size() > 1 && rows_[0][0].empty() && rows_[0][1] == "0" && rows_[0][2] == "1" &&
        !rows_[1][0].empty())
      return TakeHeader(0);
    const size_t width = UsualWidth();
    const auto is_wide = [&](const Record& row) {
      return row.fields.size() >= width && Filled(row) > 1;
    };
    const size_t wide = std::find_if(rows_.begin(), rows_.end(), is_wide) - rows_.begin();
    if (wide == rows_.size()) return;
    const auto is_numeric = [&](const Record& row) { return NumericEnds(row) == 2; };
    const size_t numeric = std::find_if(rows_.begin(), rows_.end(), is_numeric) - rows_.begin();
    const size_t below = std::count_if(rows_.begin(), rows_.end(), is_numeric);
    if (!as_names_ && numeric > 0 && numeric <= kMostTitles && below > 0 &&
        2 * below >= rows_.size() - numeric && SkipToNumbers(numeric, below)) {
      return;
    }
    if (options_.header == true || HeadsNames(rows_.subspan(wide))) TakeHeader(wide);
  }

  // Takes what lies above the first row of numbers as titles and a header, if it can be.
  bool SkipToNumbers(size_t numeric, size_t below) {
    const size_t width = rows_[numeric].fields.size();
    std::vector<size_t> alike;
    for (size_t i = 0; i < numeric; ++i) {
      const bool same_width = rows_[i].fields.size() == width && Filled(rows_[i]) > 1;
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

  // Whether the first of some rows of names differs in kind from the rest.
  static bool HeadsNames(std::span<const SampledRow> rows) {
    const Record& top = rows.front();
    const std::span<const SampledRow> rest = rows.subspan(1);
    if (rest.empty() || NumbersIn(top) > 0) return false;
    const auto names = [&](Role role) { return !FieldsFor(top, role).empty(); };
    if (names(Role::kWeight) && (names(Role::kSource) || names(Role::kTarget))) return true;
    const auto all = [&](const auto& test) { return std::all_of(rest.begin(), rest.end(), test); };
    for (size_t i = 2; i < top.fields.size(); ++i) {
      if (!top[i].empty() && !ParseReal(top[i], '.') &&
          all([&](const Record& row) { return IsNumber(row[i]); }))
        return true;
    }
    if (top[0] == "u" && top[1] == "v")
      return all([](const Record& row) { return row[0].size() > 1 && row[1].size() > 1; });
    const std::optional<std::string_view> stem = PairedStem(top);
    return stem && all([&](const Record& row) {
             return !row[0].starts_with(*stem) && !row[1].starts_with(*stem);
           });
  }

  void ChooseColumns() {
    const SampledRow& top = header_ ? *header_ : Data().front();
    const std::vector<size_t> fields = options_.columns.empty()
                                           ? UsualFields(window_, top, header_.has_value(), Data())
                                           : GivenFields(window_, top, options_.columns);
    table_.columns.ends = {fields[0], fields[1]};
    if (fields.size() == 3) table_.columns.weight = fields[2];
    if (header_) table_.header = {std::string(top[fields[0]]), std::string(top[fields[1]])};
    table_.fewest_fields = *std::max_element(fields.begin(), fields.end()) + 1;
    table_.most_fields = std::max(top.fields.size(), table_.fewest_fields);
  }

  // By vote, so that a broken row among numbers is an error and not a name.
  void ChooseIds() {
    const auto is_numeric = [&](const Record& row) {
      return IsNumber(row[table_.columns.ends[0]]) && IsNumber(row[table_.columns.ends[1]]);
    };
    const std::span<const SampledRow> data = Data();
    const size_t votes = 2 * std::count_if(data.begin(), data.end(), is_numeric);
    const bool numeric =
        votes > data.size() || (votes == data.size() && (data.empty() || is_numeric(data[0])));
    if (options_.relabel == true) {
      table_.ids = as_names_ || !numeric ? IdKind::kNames : IdKind::kIntegers;
    } else if (!numeric && options_.relabel != false) {
      table_.ids = IdKind::kNames;
    }
    // A space inside a name would shift the fields after it, which only their number can show.
    const bool may_shift = table_.ids == IdKind::kNames || options_.columns.empty();
    if (may_shift && table_.dialect.delimiter == ' ') table_.fewest_fields = table_.most_fields;
    if (!may_shift && !header_ &&
        (table_.dialect.delimiter == ' ' || table_.dialect.delimiter == '\t'))
      table_.most_fields = SIZE_MAX;
    if (rows_.empty() && !options_.comments) RefuseOnlyHashtags();
  }

  void RefuseOnlyHashtags() const {
    const std::string_view text = window_.text();
    for (const std::string_view second : {",#", ";#", "\t#"}) {
      const size_t at = text.find(second);
      if (at == std::string_view::npos) continue;
      window_.Fail(window_.LineAt(at),
                   "every line is a comment: if names start with #, pass comments=''");
    }
  }

  // Among names, the header's words may be nodes, and a title may be an edge.
  void CheckHeaderIsNoEdge() const {
    if (!header_ || first_ == 0 || options_.header == true || NamesColumns() || !MayBeNames())
      return;
    const bool is_plain = IsPlainHeader(*header_);
    bool may_skip = is_plain;
    for (size_t i = first_ - 1; i > 0; --i) {
      if (is_plain && rows_[i].follows_gap) break;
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
  Sample sample_;
  std::span<const SampledRow> rows_;
  std::optional<SampledRow> header_;
  size_t first_ = 0;  // The first of rows_ that is an edge.
  Table table_;
};

}  // namespace

Table SniffTable(TextWindow& window, const TextOptions& options, bool as_names) {
  return Sniffer(window, options, as_names).Run();
}

}  // namespace graphrt::io
