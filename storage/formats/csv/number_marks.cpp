#include "storage/formats/csv/number_marks.hpp"

#include <algorithm>
#include <string>

#include "core/base/ascii.hpp"
#include "core/value/parse.hpp"
#include "core/value/parse_number.hpp"

namespace tenon {

NumberMarks::NumberMarks(const OutputSpec& output, const Schema& schema) : mark_(output.dialect.decimal_mark) {
  const auto shows = [&](char mark) {
    return std::ranges::any_of(schema.types, [mark](const Type& type) {
      const bool has_places = is_number(type.kind) && type.kind != Kind::integer;
      return is_number(type.kind) && type.decimal_mark == mark && (has_places || type.thousands_mark != 0);
    });
  };
  const bool mixes = output.catches.empty() && shows('.') && shows(',');
  if (!output.dialect.decimal_mark_is_set && mark_ == '.' && !mixes) return;
  for (size_t column = 0; column < schema.size(); ++column) {
    const Type& type = schema.types[column];
    if (!is_number(type.kind) || (type.decimal_mark == mark_ && type.thousands_mark == 0)) continue;
    columns_.resize(schema.size());
    columns_[column] = type;
  }
}

std::string_view NumberMarks::respell(std::string_view text, size_t column, Arena& arena) const {
  if (columns_.empty() || !columns_[column] || !parse_value(text, *columns_[column])) return text;
  const Type& type = *columns_[column];
  const char thousands_mark = type.thousands_mark == type.decimal_mark ? '\0' : type.thousands_mark;
  std::string plain = ungrouped(ascii::trim(text), thousands_mark).value_or(std::string(text));
  std::ranges::replace(plain, type.decimal_mark, mark_);
  return arena.copy(plain);
}

}  // namespace tenon
