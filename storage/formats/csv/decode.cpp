#include <algorithm>
#include <bit>
#include <memory>
#include <utility>

#include "core/base/ascii.hpp"
#include "core/base/unicode.hpp"
#include "core/rows/cell.hpp"
#include "core/rows/scan.hpp"
#include "storage/formats/csv/layout.hpp"

namespace tenon {
namespace {

bool could_be_canonical(const Layout& layout) {
  return layout.syntax == Grammar{} && layout.nulls.empty() && layout.alignment.keeps_order() &&
         layout.width == layout.names.size();
}

/// Takes the raw text as the rows, if it is canonical.
bool adopt(const Layout& layout, Chunk& chunk) {
  Rows& rows = chunk.rows;
  const std::string_view text = chunk.raw.view();
  const std::optional<CanonicalScan> scan = scan_canonical(text, rows.starts);
  if (!scan || rows.starts.size() != scan->rows * rows.width + 1 || rows.starts.back() != text.size()) return false;
  // As many line ends as rows, each at the end of one, leaves none to be anywhere else.
  for (size_t cell = 0; cell + 1 < rows.starts.size(); cell += rows.width) {
    const size_t end = rows.starts[cell + rows.width];
    const std::string_view row(&text[rows.starts[cell]], end - rows.starts[cell]);
    const bool may_be_blank = static_cast<uint8_t>(row.front()) <= ',';  // as every byte of a blank line is
    if (row.back() != '\n' || (may_be_blank && starts_blank(row, layout.syntax))) return false;
  }
  if (!scan->ascii && !is_valid_utf8(text)) return false;
  rows.text.swap(chunk.raw);
  chunk.raw.clear();
  chunk.lines = scan->rows;
  return true;
}

/// As `without_padding`, for padded text. Its branches depend only on the size, which is the same in every row.
std::string_view trim_by_words(std::string_view text) {
  size_t begin = text.size();
  size_t end = 0;
  for (size_t at = 0; at < text.size(); at += ascii::kWordBytes) {
    const size_t excess = ascii::kWordBytes - std::min(text.size() - at, ascii::kWordBytes);
    const ascii::Word others = (ascii::load(&text[at]) ^ ascii::repeat(' ')) & (~ascii::Word{0} >> (8 * excess));
    const size_t if_any = size_t{0} - static_cast<size_t>(others != 0);
    begin = std::min(begin, (at + static_cast<size_t>(std::countr_zero(others)) / 8) | ~if_any);
    end = std::max(end, (at + ascii::kWordBytes - static_cast<size_t>(std::countl_zero(others)) / 8) & if_any);
  }
  return {text.data() + begin, std::max(begin, end) - begin};
}

/// Rewrites the raw text of one chunk as canonical rows, with the columns in the file's order.
class Rewriter {
 public:
  Rewriter(const Layout& layout, Chunk& chunk)
      : layout_(layout),
        chunk_(chunk),
        raw_(chunk.raw.view()),
        valid_text_(is_valid_utf8(raw_)),
        row_fields_(layout.syntax.widths.empty() ? layout.width : 1) {}

  void run() {
    const Grammar& syntax = layout_.syntax;
    if (!syntax.long_delimiter.empty()) {
      while (at_ < raw_.size()) split_one_row();
    } else if (!syntax.widths.empty()) {
      scan_rows<&Rewriter::copy_fixed_row>();
    } else if (syntax.escape) {
      scan_rows<&Rewriter::copy_row<Spelling::escaped>>();
    } else if (syntax.spaced || !layout_.nulls.empty()) {
      scan_rows<&Rewriter::copy_row<Spelling::spaces_or_nulls>>();
    } else {
      scan_rows<&Rewriter::copy_row<Spelling::plain>>();
    }
  }

 private:
  /// What a field may have besides quotes. Each may have what those before it may.
  enum class Spelling : uint8_t { plain, spaces_or_nulls, escaped };

  template <auto kCopyRow>
  void scan_rows() {
    while (at_ < raw_.size()) {
      window_ = at_;
      field_ = 0;
      inner_line_end_ = 0;
      scan_fields(raw_.substr(at_), layout_.syntax, *scan_);
      if (!has_scanned_row()) split_one_row();
      while (has_scanned_row()) {
        copy_regular_rows<kCopyRow>();
        if (!has_scanned_row()) break;
        split_one_row();
        pass_inner_line_ends(at_);
        while (field_ < scan_->fields && window_ + scan_->ends[field_] < at_) ++field_;
      }
    }
  }

  [[nodiscard]] bool has_scanned_row() const { return field_ + row_fields_ <= scan_->fields; }

  [[nodiscard]] bool is_null(std::string_view text) const {
    return std::ranges::find(layout_.nulls, text) != layout_.nulls.end();
  }

  /// Copies scanned rows until one needs a closer look.
  template <auto kCopyRow>
  void copy_regular_rows() {
    constexpr size_t kAddedPerCell = 3;  // two quotes, and a comma where there was no delimiter
    Rows& rows = chunk_.rows;
    const size_t fields = (scan_->fields - field_) / row_fields_ * layout_.width;
    const size_t bytes = window_ + scan_->ends[scan_->fields - 1] + 1 - at_;
    char* out = rows.text.room((layout_.syntax.escape ? 2 : 1) * bytes + kAddedPerCell * fields);
    size_t cells = rows.starts.size();
    rows.starts.resize(cells + fields);
    while (has_scanned_row() && !starts_blank(raw_.substr(at_), layout_.syntax)) {
      const size_t end = window_ + scan_->ends[field_ + row_fields_ - 1];
      char* const row_end = (this->*kCopyRow)(out, &rows.starts[cells]);
      if (row_end == nullptr || !(valid_text_ || is_valid_utf8(raw_.substr(at_, end - at_)))) break;
      if (window_ + scan_->inner_line_ends[inner_line_end_] < end && layout_.hides_rows(raw_.substr(at_, end - at_)))
        break;
      out = row_end;
      cells += rows.width;
      field_ += row_fields_;
      add_origin(end);
      chunk_.lines += 1 + pass_inner_line_ends(end);
      at_ = past_line_end(raw_, end);
    }
    rows.text.end_at(out);
    rows.starts.resize(cells);
  }

  /// Returns the end of the copy, or null if the next fields are not one row with nothing in its unnamed columns.
  template <Spelling kSpelling>
  char* copy_row(char* out, uint32_t* starts) {
    constexpr bool kPlain = kSpelling == Spelling::plain;
    // Locals, since the compiler must assume that writing a char changes any member.
    const FieldScan& scan = *scan_;
    const uint32_t* const ends = &scan.ends[field_];
    const char* const text = &raw_[window_];
    char* const base = chunk_.rows.text.data();
    const size_t width = layout_.width;
    const char delimiter = layout_.syntax.delimiter;
    const int quote = layout_.syntax.quote ? static_cast<uint8_t>(*layout_.syntax.quote) : -1;
    const size_t keeps_empty_text = layout_.keeps_empty_text ? 1 : 0;

    size_t delimiters = 0;
    size_t begin = at_ - window_;
    for (size_t field = 0; field < width; ++field) {
      const uint32_t end = ends[field];
      while (!kPlain && layout_.syntax.spaced && text[begin] == ' ') ++begin;
      const size_t had_quotes = static_cast<uint8_t>(text[begin]) == quote ? 1 : 0;
      const std::string_view inner(text + begin + had_quotes, end - begin - 2 * had_quotes);
      const bool null = !kPlain && is_null(inner);
      if (!null && kSpelling == Spelling::escaped && scan.needs_respelling(end)) {
        const Field spelt{.text = inner, .quoted = had_quotes != 0};
        if (layout_.doubts_escape(spelt)) return nullptr;
        out = write_cell(out, text_of(spelt));
      } else if (!null) {
        const size_t gets_quotes =
            (scan.needs_quotes(end) ? 1 : 0) | (inner.empty() ? had_quotes & keeps_empty_text : 0);
        *out = '"';
        out = copy_padded(out + gets_quotes, inner);
        *out = '"';
        out += gets_quotes;
      }
      *out++ = ',';
      starts[field] = static_cast<uint32_t>(out - base);
      delimiters += text[end] == delimiter ? 1 : 0;
      begin = end + 1;
    }

    const size_t named = layout_.names.size();
    char* const row_end = base + starts[named - 1];
    if (delimiters != width - 1 || text[begin - 1] == delimiter || row_end + (width - named) != out) return nullptr;
    row_end[-1] = '\n';
    return row_end;
  }

  /// As `copy_row`, for a line of fixed widths.
  char* copy_fixed_row(char* out, uint32_t* starts) {
    if (layout_.names.size() != layout_.width) return nullptr;
    const uint32_t end = scan_->ends[field_];
    std::string_view rest = raw_.substr(at_, window_ + end - at_);
    const char* const base = chunk_.rows.text.data();
    const bool has_commas = scan_->needs_quotes(end);
    const bool has_nulls = !layout_.nulls.empty();
    const bool is_ascii = ascii::is_ascii(rest);
    for (const size_t width : layout_.syntax.widths) {
      const size_t size = is_ascii ? std::min(width, rest.size()) : prefix_bytes(rest, width);
      const std::string_view text = trim_by_words({rest.data(), size});
      rest.remove_prefix(size);
      if (!has_nulls || !is_null(text)) out = has_commas ? write_cell(out, text) : copy_padded(out, text);
      *out++ = ',';
      *starts++ = static_cast<uint32_t>(out - base);
    }
    out[-1] = '\n';
    return without_padding(rest).empty() ? out : nullptr;
  }

  /// Lasts until the next call.
  std::string_view text_of(const Field& field) {
    if (!field.quoted && !layout_.syntax.escapes_anywhere()) return field.text;
    char* const start = unquoted_.room(field.text.size());
    return {start, write_field_text(start, field, layout_.syntax)};
  }

  void split_one_row() {
    split_row(raw_.substr(at_), layout_.syntax, row_);
    if (starts_blank(row_.text, layout_.syntax)) {
      ++chunk_.blank_lines;
    } else {
      add_origin(at_ + row_.text.size());
      if (layout_.fits(row_) && is_valid_utf8(row_.text)) {
        add_split_row();
      } else {
        chunk_.add_malformed_row();
      }
    }
    chunk_.lines += count_line_ends(raw_.substr(at_, row_.size), layout_.syntax);
    at_ += row_.size;
  }

  void add_split_row() {
    Rows& rows = chunk_.rows;
    for (size_t column = 0; column < rows.width; ++column) {
      const Field& field = row_.fields[column];
      const std::string_view text = is_null(field.text) ? std::string_view() : text_of(field);
      rows.text.end_at(write_cell(rows.text.room(max_cell_bytes(text.size())), text));
      if (field.quoted && field.text.empty() && layout_.keeps_empty_text) rows.text.append(kEmptyText);
      rows.end_cell(column);
    }
  }

  void add_origin(size_t end) {
    chunk_.origins.push_back(
        {.line = chunk_.lines, .begin = static_cast<uint32_t>(at_), .end = static_cast<uint32_t>(end)});
  }

  size_t pass_inner_line_ends(size_t end) {
    const size_t first = inner_line_end_;
    while (window_ + scan_->inner_line_ends[inner_line_end_] < end) ++inner_line_end_;
    return inner_line_end_ - first;
  }

  const Layout& layout_;
  Chunk& chunk_;
  std::string_view raw_;
  bool valid_text_;
  size_t row_fields_;  ///< How many the scan finds in a row.
  size_t at_ = 0;      ///< The next row.

  std::unique_ptr<FieldScan> scan_ = std::make_unique_for_overwrite<FieldScan>();
  size_t window_ = 0;          ///< Where the scan began.
  size_t field_ = 0;           ///< The scan's first field at or after `at_`.
  size_t inner_line_end_ = 0;  ///< Likewise.

  SplitRow row_;
  Bytes unquoted_;
};

}  // namespace

void decode_delimited(const Layout& layout, Chunk& chunk) {
  chunk.start_decoding();
  chunk.rows.width = layout.names.size();
  if (could_be_canonical(layout) && adopt(layout, chunk)) return;

  chunk.rows.reset(layout.names.size());
  Rewriter(layout, chunk).run();
  chunk.explain = [&layout, rows = chunk.malformed](const Chunk& decoded, size_t fault) {
    SplitRow row;
    split_row(decoded.raw.view().substr(decoded.origins[rows[fault]].begin), layout.syntax, row);
    return layout.explain_fault(row);
  };
}

}  // namespace tenon
