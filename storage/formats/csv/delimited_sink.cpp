#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/arena.hpp"
#include "core/base/names.hpp"
#include "core/base/unicode.hpp"
#include "core/rows/cell.hpp"
#include "core/rows/rows.hpp"
#include "storage/file/format.hpp"
#include "storage/file/transcoder.hpp"
#include "storage/formats/csv/append.hpp"
#include "storage/formats/csv/csv.hpp"
#include "storage/formats/csv/number_marks.hpp"
#include "storage/formats/csv/split.hpp"
#include "storage/sink/text_sink.hpp"
#include "tenon/error.hpp"
#include "tenon/job.hpp"

namespace tenon {
namespace {

/// Microsoft and the JIS standard give these few Japanese signs different code points, and iconv may return either.
std::string in_jis_forms(std::string_view text) {
  return absl::StrReplaceAll(absl::string_view(text.data(), text.size()), {{"\uff0d", "\u2212"},
                                                                           {"\uff5e", "\u301c"},
                                                                           {"\u2225", "\u2016"},
                                                                           {"\u2015", "\u2014"},
                                                                           {"\uffe0", "\u00a2"},
                                                                           {"\uffe1", "\u00a3"},
                                                                           {"\uffe2", "\u00ac"}});
}

/// The forms of Unicode lose nothing, and a suffix such as `//TRANSLIT` asks for what is lost.
bool must_read_back(const std::string& encoding) {
  constexpr std::string_view kUnicode = "UTF";
  return ::strncasecmp(encoding.c_str(), kUnicode.data(), kUnicode.size()) != 0 &&
         (encoding.find("//") == std::string::npos || encoding.ends_with("//"));
}

/// What a reader would make of `encoded`, if it came after `before`.
Bytes read_back(std::string_view before, std::string_view encoded, const std::string& encoding) {
  Transcoder decoder(encoding, kUtf8);
  Bytes text;
  decoder.convert(before, text);
  text.clear();
  decoder.convert(encoded, text);
  decoder.finish(text);
  return text;
}

/// Rewrites canonical rows in an output's dialect. Immutable, so any number of threads may use it.
class DialectWriter {
 public:
  /// Throws JobError for settings that contradict each other.
  DialectWriter(const OutputSpec& output, const Schema& schema, bool spaced)
      : path_(output.path),
        dialect_(output.dialect),
        names_(schema.names),
        syntax_(grammar_of(dialect_, format_of(output.path).delimiter)),
        marks_(output, schema),
        null_(nulls_of(dialect_).empty() ? std::string() : nulls_of(dialect_).front()),
        changes_cells_(!null_.empty() || marks_.changes_any() || !syntax_.long_delimiter.empty() || spaced),
        rewrites_(changes_cells_ || syntax_ != Grammar{} || dialect_.line_end != "\n") {
    syntax_.spaced = spaced;
    const char delimiter = syntax_.delimiter;
    for (const char byte :
         {delimiter, syntax_.quote.value_or(delimiter), syntax_.escape.value_or(delimiter), '\r', '\n'}) {
      special_[static_cast<uint8_t>(byte)] = true;
    }
    if (syntax_.quote == delimiter) {
      throw JobError(fmt::format("the `quote` of {} is also its delimiter. Change either.", output.name));
    }
    Grammar unescaped = syntax_;
    unescaped.escape.reset();
    if (needs_protection(null_, unescaped)) {
      throw JobError(fmt::format("the `null` of {} cannot hold its delimiter, its quote or a line end.", output.name));
    }
  }

  /// What comes before the rows: the header, and the byte-order mark of an encoding that has one.
  [[nodiscard]] Bytes preamble() const {
    Bytes text;
    if (dialect_.header) rewrite(header_row(names_), text);
    if (is_utf8(dialect_.encoding)) return text;
    Bytes encoded;
    transcode(text.view(), true, encoded);
    return encoded;
  }

  [[nodiscard]] Bytes line_end() const {
    Bytes encoded;
    encoded.append(dialect_.line_end);
    if (!is_utf8(dialect_.encoding)) transcode(dialect_.line_end, false, encoded);
    return encoded;
  }

  /// Does the work of a `Sink::Encoder`. Throws DataError for a value that the dialect cannot hold.
  void encode(Bytes& rows, Rows& work) const {
    if (rewrites_) {
      work.width = names_.size();
      work.text.swap(rows);
      work.find_cells();
      rewrite(work, rows);
    }
    if (!is_utf8(dialect_.encoding)) {
      work.text.swap(rows);
      transcode(work.text.view(), false, rows);
    }
  }

 private:
  void rewrite(const Rows& rows, Bytes& out) const {
    out.clear();
    Arena arena;
    const std::string_view delimiter = syntax_.whole_delimiter();
    const size_t fixed_bytes =
        rows.width * (max_cell_bytes(0) + null_.size() + delimiter.size()) + dialect_.line_end.size();
    for (size_t row = 0, count = rows.size(); row < count; ++row) {
      char* end = out.room(max_cell_bytes(rows.row(row).size()) + fixed_bytes);
      if (!changes_cells_ && write_plain_row(end, rows.row(row))) {
        out.end_at(end + rows.row(row).size());
      } else {
        const size_t begin = out.size();
        for (size_t column = 0; column < rows.width; ++column) {
          end = write_field(end, rows.cell(row, column), column, arena);
          for (const char byte : delimiter) *end++ = byte;
        }
        out.end_at(end - delimiter.size());
        const bool has_quotes = may_have_stray_quotes(syntax_) && rows.row(row).find('"') != std::string_view::npos;
        if (has_quotes && could_be_several_rows(out.view().substr(begin), syntax_, rows.width, rows.width)) {
          quote_throughout(out, begin, syntax_);
        }
      }
      out.append(dialect_.line_end);
      arena.clear();
    }
  }

  /// Changes only the delimiters, a vector at a time. Returns false if some cell has quotes or would need them.
  [[nodiscard]] bool write_plain_row(char* out, std::string_view row) const {
    using Vector = signed char __attribute__((vector_size(16)));
    constexpr Vector kLanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const Vector delimiter = Vector{} + static_cast<signed char>(syntax_.delimiter);
    const Vector quote = Vector{} + static_cast<signed char>(dialect_.quote.value_or('"'));
    const Vector escape = Vector{} + static_cast<signed char>(syntax_.escape.value_or('"'));
    Vector special{};
    for (size_t at = 0; at < row.size(); at += sizeof(Vector)) {
      Vector bytes;
      std::memcpy(&bytes, row.data() + at, sizeof bytes);
      const Vector commas = bytes == ',';
      const Vector inside = kLanes < static_cast<signed char>(std::min(row.size() - at, sizeof bytes));
      special |= ((bytes == '"') | (bytes == quote) | (bytes == escape) | (bytes == delimiter)) & ~commas & inside;
      bytes = (delimiter & commas) | (bytes & ~commas);
      std::memcpy(out + at, &bytes, sizeof bytes);
    }
    const auto halves = std::bit_cast<std::array<uint64_t, 2>>(special);
    return (halves[0] | halves[1]) == 0;
  }

  char* write_field(char* out, std::string_view cell, size_t column, Arena& arena) const {
    if (cell.empty()) return std::ranges::copy(null_, out).out;
    const std::string_view text = marks_.respell(cell_text(cell, arena), column, arena);
    const bool reads_as_null = !null_.empty() && text == null_;
    if (text.empty() ? !dialect_.quote : !reads_as_null && !needs_quotes(text)) return copy_padded(out, text);
    if (dialect_.quote || (dialect_.escape && needs_quotes(text))) return write_protected(out, text, syntax_);
    throw DataError(fmt::format("{}: column {} holds {}, which needs quotes. Remove `quote = false`, or {}.", path_,
                                quote(names_[column]), quote(text),
                                reads_as_null ? "choose another `null`" : "replace its delimiters and line ends"));
  }

  [[nodiscard]] bool needs_quotes(std::string_view text) const {
    bool found = syntax_.spaced && text.starts_with(' ');
    for (const char byte : text) found |= special_[static_cast<uint8_t>(byte)];
    return found && (syntax_.long_delimiter.empty() || needs_protection(text, syntax_));
  }

  void transcode(std::string_view text, bool with_mark, Bytes& out) const {
    // A new converter writes its mark before the first character, so two line feeds show how long the mark is.
    Transcoder transcoder(kUtf8, dialect_.encoding);
    out.clear();
    std::array<size_t, 2> sizes{};
    for (size_t& size : sizes) {
      std::string_view feed = "\n";
      transcoder.convert(feed, out);
      size = out.size();
    }
    const std::string feeds(out.view());
    out.resize(with_mark ? 2 * sizes[0] - sizes[1] : 0);

    const auto refuse = [&](std::string_view all, size_t at) {
      while (at > 0 && at < all.size() && is_continuation(all[at])) --at;
      const size_t row = all.substr(0, at).rfind('\n') + 1;
      throw DataError(fmt::format("{}: {} has no character {}, in the row {}. Choose another `encoding`.", path_,
                                  dialect_.encoding, quote(all.substr(at, prefix_bytes(all.substr(at), 1))),
                                  quote(all.substr(row, all.find('\n', at) - row))));
    };
    const size_t begin = out.size();
    std::string_view left = text;
    if (!transcoder.convert(left, out) || !left.empty()) refuse(text, text.size() - left.size());
    transcoder.finish(out);
    if (!must_read_back(dialect_.encoding)) return;

    // iconv writes some characters as others without saying so, such as ¥ as a backslash in EUC-JP.
    const Bytes read = read_back(feeds, out.view().substr(begin), dialect_.encoding);
    if (read.view() == text) return;
    // A letter and its accent may come back as one character, which is the same text.
    Arena arena;
    const std::string_view given = arena.copy(in_jis_forms(compose(text, arena)));
    const std::string got = in_jis_forms(compose(read.view(), arena));
    if (given != got) refuse(given, static_cast<size_t>(std::ranges::mismatch(given, got).in1 - given.begin()));
  }

  std::string path_;
  Dialect dialect_;
  std::vector<std::string> names_;
  Grammar syntax_;
  NumberMarks marks_;
  std::string null_;
  std::array<bool, 256> special_{};  ///< The bytes that a field may be unable to hold as they are.
  bool changes_cells_;               ///< Whether even a row with no special byte needs more than another delimiter.
  bool rewrites_;
};

class DelimitedSink final : public TextSink {
 public:
  DelimitedSink(DialectWriter dialect, const OutputSpec& output, const Job& job, const WriteLimits& limits,
                std::unique_ptr<OldText> old)
      : TextSink(output, job, limits, std::move(old), dialect.line_end().view()), dialect_(std::move(dialect)) {
    const Bytes preamble = dialect_.preamble();
    Deferred deferred;
    if (!continues()) put(preamble.view(), deferred);
    run_now(deferred);
  }

  [[nodiscard]] Encoder make_encoder() const override {
    return [this, work = std::make_shared<Rows>()](Parcel& rows) { dialect_.encode(rows.text, *work); };
  }

 private:
  DialectWriter dialect_;
};

}  // namespace

std::unique_ptr<Sink> open_delimited_sink(const OutputSpec& output, const Job& job, const Schema& schema,
                                          const WriteLimits& limits) {
  std::unique_ptr<OldText> old = OldText::find(output, job, limits);
  const std::optional<Following> followed = old ? follow(old->text(), output, schema, limits) : std::nullopt;
  if (!followed) old.reset();
  OutputSpec spelt = output;
  if (followed) spelt.dialect = followed->dialect;
  return std::make_unique<DelimitedSink>(DialectWriter(spelt, schema, followed && followed->spaced), output, job,
                                         limits, std::move(old));
}

}  // namespace tenon
