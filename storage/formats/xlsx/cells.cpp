#include "storage/formats/xlsx/cells.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/base/ascii.hpp"
#include "core/base/names.hpp"
#include "core/value/format.hpp"
#include "core/value/parse_number.hpp"

namespace tenon {
namespace {

constexpr uint32_t kLetters = 26;
constexpr uint32_t kMaxSheetColumns = 16'384;  // as in Excel

/// How many columns there are up to and with that of a cell such as `AB12`; 0 or too many if it is no such name.
uint32_t columns_through(std::string_view reference) {
  uint32_t count = 0;
  for (const char byte : reference) {
    if (!ascii::is_letter(byte) || count > kMaxSheetColumns) break;
    count = count * kLetters + static_cast<uint32_t>(ascii::to_lower(byte) - 'a') + 1;
  }
  return count;
}

std::optional<uint64_t> to_count(std::string_view digits) {
  uint64_t count = 0;
  const char* const end = digits.data() + digits.size();
  const auto [stop, fault] = std::from_chars(digits.data(), end, count);
  return fault == std::errc() && stop == end ? std::optional(count) : std::nullopt;
}

/// Such a number has no shorter spelling, and may have more digits than a float would keep.
bool is_plain_integer(std::string_view text) {
  ascii::consume(text, '-');
  return !text.starts_with('0') && !ascii::consume_digits(text).empty() && text.empty();
}

}  // namespace

std::string column_letters(uint32_t column) {
  std::string letters;
  for (uint32_t left = column + 1; left > 0; left = (left - 1) / kLetters) {
    letters.insert(letters.begin(), static_cast<char>('A' + (left - 1) % kLetters));
  }
  return letters;
}

std::string CellCursor::place() const { return fmt::format("{}, row {}", place_, row_); }

DataError CellCursor::too_long() const {
  return DataError(fmt::format("{}: the row is too long for the memory cap. Raise --memory.", place()));
}

void CellCursor::refuse(std::string_view cause) const { throw damaged_workbook(place(), cause); }

void CellCursor::start_row(std::span<char> xml, uint64_t number) {
  row_ = number;
  columns_ = 0;
  const pugi::xml_node row = parser_.parse(xml);
  if (!row) refuse("its XML is not well formed");
  next_ = row.first_child();
}

bool CellCursor::next() {
  while (next_ && without_prefix(next_.name()) != "c") next_ = next_.next_sibling();
  if (!next_) return false;
  cell_ = next_;
  next_ = cell_.next_sibling();
  type_ = style_ = {};
  uint32_t columns = columns_ + 1;
  for (pugi::xml_attribute attribute = cell_.first_attribute(); attribute; attribute = attribute.next_attribute()) {
    const char* const name = attribute.name();
    if (name[1] != '\0') continue;
    if (*name == 'r') columns = columns_through(attribute.value());
    if (*name == 't') type_ = attribute.value();
    if (*name == 's') style_ = attribute.value();
  }
  if (columns <= columns_ || columns > kMaxSheetColumns) refuse("its cells are out of order, or past the last column");
  columns_ = columns;
  return true;
}

CellValue CellCursor::value() {
  stored_.clear();
  has_formula_ = false;
  bool has_result = false;
  for (pugi::xml_node child = cell_.first_child(); child; child = child.next_sibling()) {
    const std::string_view name = without_prefix(child.name());
    if (name == "is") {
      stored_.clear();
      append_string(child, stored_);
      return {stored_.view()};
    }
    if (name == "v") append_text(child, stored_);
    has_result = has_result || name == "v";
    has_formula_ = has_formula_ || name == "f";
  }
  if (has_result && (type_ == "str" || type_ == "inlineStr")) {
    unescape(stored_, 0);
    return {stored_.view()};
  }
  if (stored_.empty()) return {.kind = has_formula_ ? CellValue::Kind::uncomputed : CellValue::Kind::text};
  if (type_.empty() || type_ == "n") return number();
  if (type_ == "s") return shared_string();
  if (type_ == "e") return {stored_.view(), CellValue::Kind::error};
  if (type_ == "d") return iso_time();
  if (type_ != "b") refuse("a cell has the type " + quote(type_));
  const std::string_view truth = ascii::trim(stored_.view());
  spelt_.clear();
  spelt_.append(truth == "0" || truth == "false" ? "false" : "true");
  return {spelt_.view()};
}

Shown CellCursor::shown() const {
  const uint64_t style = to_count(style_).value_or(0);
  return style < tables_.styles.size() ? tables_.styles[style] : Shown::number;
}

CellValue CellCursor::number() {
  const std::string_view text = ascii::trim(stored_.view());
  const Shown as = shown();
  if (text.empty() || (as == Shown::number && is_plain_integer(text))) return {text, CellValue::Kind::number};
  const std::optional<Value> value = parse_float(text, '.');
  if (!value) refuse(fmt::format("the number in column {} is {}", column_letters(column()), quote(text)));
  spelt_.clear();
  char* const out = spelt_.room(kMaxFormattedBytes);
  if (as != Shown::number) {
    if (const char* const end = write_days(out, value->floating(), as, tables_.dates)) return {{out, end}};
  }
  return {{out, format_value(out, *value, Kind::floating)}, CellValue::Kind::number};
}

CellValue CellCursor::iso_time() {
  const std::optional<WrittenTime> time = read_iso_time(stored_.view());
  if (!time || time->offset || !time->has_clock) return {stored_.view()};
  spelt_.clear();
  char* const out = spelt_.room(kMaxFormattedBytes);
  return {{out, write_time(out, *time, shown())}};
}

CellValue CellCursor::shared_string() {
  const std::optional<uint64_t> number = to_count(ascii::trim(stored_.view()));
  const std::optional<std::string_view> text = number ? strings_.text(*number) : std::nullopt;
  if (!text) refuse(fmt::format("column {} refers to a text that it lacks", column_letters(column())));
  return {*text};
}

}  // namespace tenon
