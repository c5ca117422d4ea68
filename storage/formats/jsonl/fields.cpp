#include "storage/formats/jsonl/fields.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "core/base/names.hpp"
#include "core/rows/cell.hpp"
#include "storage/file/transcoder.hpp"
#include "storage/formats/jsonl/walker.hpp"
#include "storage/source/number_cell.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

// Beyond these, the keys of some object are surely data, such as ids, and the columns would never end.
constexpr size_t kMaxFields = 10'000;
constexpr size_t kMaxFieldNameBytes = kMiB;

/// Removes the first line from `lines`, and returns it without its line end.
std::string_view take_line(std::string_view& lines) {
  std::string_view line = lines.substr(0, lines.find('\n'));
  lines.remove_prefix(line.size() + 1);
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

bool is_blank_line(std::string_view line) { return ascii::trim_start(line).empty(); }

bool has_value(JsonShape shape) { return shape != JsonShape::null && shape != JsonShape::empty_object; }

}  // namespace

class FieldSampler::Visitor {
 public:
  Visitor(FieldSampler& sampler, const std::string& file) : sampler_(sampler), file_(file) {}

  [[nodiscard]] bool keeps_whole(std::string_view name) const { return std::ranges::count(sampler_.named_, name) != 0; }

  void take(std::string_view name, std::string_view /*text*/, JsonShape shape) {
    const std::optional<uint32_t> known = sampler_.index_.find(name);
    Seen& seen = sampler_.seen_[known ? *known : add(name)];
    if (has_value(shape)) (shape == JsonShape::string ? seen.string : seen.bare) = true;
  }

 private:
  uint32_t add(std::string_view name) {
    sampler_.name_bytes_ += name.size();
    if (sampler_.seen_.size() == kMaxFields || sampler_.name_bytes_ > kMaxFieldNameBytes) {
      throw DataError(
          fmt::format("{} has more than {} fields or {} MiB of their names, as at {}. If the keys of a nested object "
                      "are data, list that object in `names`, which keeps it as one column of JSON.",
                      file_, kMaxFields, kMaxFieldNameBytes / kMiB, quote(name)));
    }
    sampler_.seen_.emplace_back();
    return sampler_.index_.add(name);
  }

  FieldSampler& sampler_;
  const std::string& file_;
};

void FieldSampler::add(std::string_view lines, const std::string& file) {
  /// Checks a line first, so that a malformed one gives no column.
  struct Checker {
    [[nodiscard]] static bool keeps_whole(std::string_view /*name*/) { return true; }
    static void take(std::string_view /*name*/, std::string_view /*text*/, JsonShape /*shape*/) {}
  } checker;
  JsonWalker walker;
  Visitor visitor(*this, file);
  for (uint64_t number = 1; !lines.empty(); ++number) {
    const std::string_view line = take_line(lines);
    if (is_blank_line(line)) continue;
    JsonWalker::Fault fault = walker.walk(line, checker);
    if (fault == simdjson::SUCCESS) fault = walker.walk(line, visitor);
    if (fault != simdjson::SUCCESS && first_fault_.empty()) {
      first_fault_ = fmt::format("{} line {}: {}", file, number, explain_json_fault(fault, line));
    }
  }
}

std::vector<JsonField> FieldSampler::finish(const std::string& first_file) const {
  std::vector<std::string_view> sorted(index_.names().begin(), index_.names().end());
  sorted.insert(sorted.end(), named_.begin(), named_.end());
  std::ranges::sort(sorted);
  const auto is_object = [&](const std::string& name) {
    const std::string prefix = name + '.';
    const auto inner = std::ranges::lower_bound(sorted, std::string_view(prefix));
    return inner != sorted.end() && inner->starts_with(prefix);
  };
  std::vector<JsonField> fields;
  for (size_t field = 0; field < seen_.size(); ++field) {
    const std::string& name = index_.names()[field];
    const Seen& seen = seen_[field];
    const bool stands_for_null_object = !seen.string && !seen.bare && is_object(name);
    if (!stands_for_null_object) fields.push_back({name, seen.bare && !seen.string, !is_object(name)});
  }
  for (const std::string& name : named_) {
    const auto found = std::ranges::find(fields, name, &JsonField::name);
    (found != fields.end() ? *found : fields.emplace_back(JsonField{name})).whole = true;
  }
  if (!fields.empty()) return fields;
  if (!first_fault_.empty()) throw DataError(first_fault_);
  throw DataError(
      fmt::format("{} is empty: it has no field to name a column. Check what wrote it, or list the fields "
                  "in `names`.",
                  first_file));
}

/// Gathers the fields of one line, which may come in any order.
class JsonDecoder::RowBuilder {
 public:
  explicit RowBuilder(const JsonDecoder& decoder)
      : decoder_(decoder), cells_(decoder.names_.size()), followers_(cells_.size() + 1) {}

  /// Reads the usual line, in a fraction of the time: a flat object of valid text, with no escapes, whose fields come
  /// in the order that they last did. Returns false for any other.
  [[nodiscard]] bool read_usual(std::string_view line) {
    start_line();
    if (!ascii::consume(line, '{')) return false;
    do {
      previous_ = followers_[previous_];
      const std::string_view key = decoder_.keys_[previous_];
      Cell& cell = cells_[previous_];
      ascii::consume(line, ' ');
      if (!line.starts_with(key) || std::exchange(cell.line, line_) == line_) return false;
      line.remove_prefix(key.size());
      ascii::consume(line, ' ');
      if (!consume_usual_value(line, cell)) return false;
    } while (ascii::consume(line, ','));
    return line == "}";
  }

  /// Reads any line, and returns whether it is a sound row.
  [[nodiscard]] bool read(std::string_view line) {
    start_line();
    repeated_.reset();
    unknown_.clear();
    fault_ = walker_.walk(line, *this);
    return fault_ == simdjson::SUCCESS && !repeated_ && unknown_.empty();
  }

  /// Appends the row that was read.
  void write(Rows& rows) const {
    const Dialect& dialect = decoder_.dialect_;
    for (size_t column = 0; column < cells_.size(); ++column) {
      const Cell& cell = cells_[column];
      if (cell.line == line_ && cell.shape != JsonShape::null && decoder_.used_[column] != 0) {
        rows.text.end_at(write_value(rows.text.room(max_cell_bytes(cell.text.size())), cell, dialect));
      }
      rows.end_cell(column);
    }
  }

  [[nodiscard]] std::string explain(std::string_view line) const {
    if (fault_ != simdjson::SUCCESS) return explain_json_fault(fault_, line);
    if (repeated_) {
      return fmt::format("the line has the field {} twice. Remove or rename one.", quote(decoder_.names_[*repeated_]));
    }
    if (unknown_.size() == 1) {
      return fmt::format("the field {} is in none of the first lines, so it is not a column. Add it to `names`.",
                         unknown_.front());
    }
    return fmt::format("the fields {} are in none of the first lines, so they are not columns. Add them to `names`.",
                       fmt::join(unknown_, ", "));
  }

  [[nodiscard]] bool keeps_whole(std::string_view name) const {
    const std::optional<uint32_t> column = decoder_.index_.find(name);
    return column && decoder_.whole_[*column] != 0;
  }

  void take(std::string_view name, std::string_view text, JsonShape shape) {
    uint32_t& column = followers_[previous_];
    if (decoder_.names_[column] != name) {
      const std::optional<uint32_t> found = decoder_.index_.find(name);
      if (!found && has_value(shape) && !decoder_.ignores_unknown_ && unknown_.size() < kMostListedFields) {
        unknown_.push_back(quote(name));
      }
      if (!found) return;
      column = *found;
    }
    if (cells_[column].line == line_ && !repeated_) repeated_ = column;
    cells_[column] = {.text = text, .line = line_, .shape = shape};
    previous_ = column;
  }

 private:
  struct Cell {
    std::string_view text;
    uint32_t line = 0;  ///< The last that had this field.
    JsonShape shape = JsonShape::null;
  };
  static constexpr size_t kMostListedFields = 20;  // a longer list is not read

  void start_line() {
    ++line_;
    previous_ = static_cast<uint32_t>(cells_.size());
  }

  static bool consume_usual_value(std::string_view& line, Cell& cell) {
    const bool quoted = ascii::consume(line, '"');
    size_t size = quoted ? json_plain_size(line) : 0;
    while (!quoted && size < line.size() && line[size] != ',' && line[size] != '}') ++size;
    cell.text = {line.data(), size};
    cell.shape = JsonShape::string;
    line.remove_prefix(size);
    return quoted ? ascii::consume(line, '"') : classify_json(cell.text, cell.shape);
  }

  static char* write_value(char* out, const Cell& cell, const Dialect& dialect) {
    if (!dialect.nulls.empty() && std::ranges::count(dialect.nulls, cell.text) != 0) return out;
    if (cell.shape == JsonShape::number) return write_number_cell(out, cell.text, dialect.decimal_mark);
    return cell.text.empty() ? write_quoted(out, cell.text, '"') : write_cell(out, cell.text);
  }

  const JsonDecoder& decoder_;
  JsonWalker walker_;
  std::vector<Cell> cells_;
  /// The column that came after each the last time, and then the one that came first. It spares nearly every search.
  std::vector<uint32_t> followers_;
  uint32_t previous_ = 0;
  uint32_t line_ = 0;
  JsonWalker::Fault fault_ = simdjson::SUCCESS;
  std::optional<uint32_t> repeated_;  ///< The first column that the line has twice.
  std::vector<std::string> unknown_;  ///< Its fields that are not columns, quoted.
};

JsonDecoder::JsonDecoder(const std::vector<JsonField>& fields, Dialect dialect)
    : dialect_(std::move(dialect)), used_(fields.size(), 1) {
  for (const JsonField& field : fields) {
    index_.add(names_.emplace_back(field.name));
    whole_.push_back(field.whole ? 1 : 0);
    put_json_string(field.name, keys_.emplace_back());
    keys_.back() += ':';
  }
}

void JsonDecoder::use_columns(const std::vector<bool>& used) { std::copy_n(used.begin(), used_.size(), used_.begin()); }

void JsonDecoder::decode(Chunk& chunk) const {
  chunk.start_decoding();
  chunk.rows.reset(names_.size());
  RowBuilder builder(*this);
  const bool valid_text = is_valid_utf8(chunk.raw.view());
  for (std::string_view lines = chunk.raw.view(); !lines.empty(); ++chunk.lines) {
    const std::string_view line = take_line(lines);
    if (is_blank_line(line)) {
      ++chunk.blank_lines;
      continue;
    }
    const auto begin = static_cast<uint32_t>(line.data() - chunk.raw.data());
    chunk.origins.push_back({.line = chunk.lines, .begin = begin, .end = begin + static_cast<uint32_t>(line.size())});
    if ((valid_text && builder.read_usual(line)) || builder.read(line)) {
      builder.write(chunk.rows);
    } else {
      chunk.add_malformed_row();
    }
  }
  chunk.explain = [this, rows = chunk.malformed](const Chunk& decoded, size_t fault) {
    RowBuilder again(*this);
    static_cast<void>(again.read(decoded.raw_row(rows[fault])));
    return again.explain(decoded.raw_row(rows[fault]));
  };
}

}  // namespace tenon
