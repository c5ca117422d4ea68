#include "storage/formats/database/column_rule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <vector>

#include "core/base/ascii.hpp"
#include "core/base/names.hpp"
#include "core/base/unicode.hpp"
#include "core/rows/cell.hpp"
#include "core/value/calendar.hpp"
#include "core/value/format.hpp"
#include "core/value/iso_time.hpp"
#include "core/value/parse.hpp"
#include "storage/formats/database/compound.hpp"
#include "storage/formats/database/numeral.hpp"

namespace tenon {
namespace {

using Holds = ColumnRule::Holds;

constexpr int kPostgresSecondPlaces = 6;
constexpr size_t kYearDigits = 4;           // MySQL guesses the century of fewer
constexpr int64_t kMostIntegerDigits = 20;  // of MySQL's unsigned BIGINT
constexpr int64_t kMysqlFloatDigits = 6;    // it gives back no more of a FLOAT
constexpr size_t kSafeIntegerDigits = std::numeric_limits<int64_t>::digits10;
constexpr size_t kSafeFloatDigits = std::numeric_limits<double>::digits10;

/// A type of PostgreSQL or MySQL, by the first word of its name.
struct KnownType {
  std::string_view word;
  Holds holds;
  size_t most_bytes = SIZE_MAX;
};

constexpr auto kKnownTypes = std::to_array<KnownType>({
    {"tinyint", Holds::integer},     {"smallint", Holds::integer},
    {"mediumint", Holds::integer},   {"int", Holds::integer},
    {"integer", Holds::integer},     {"bigint", Holds::integer},
    {"year", Holds::integer},        {"decimal", Holds::decimal},
    {"numeric", Holds::decimal},     {"real", Holds::float4},
    {"float", Holds::float4},        {"double", Holds::float8},
    {"boolean", Holds::boolean},     {"bool", Holds::boolean},
    {"date", Holds::date},           {"datetime", Holds::timestamp},
    {"timestamp", Holds::timestamp}, {"time", Holds::clock},
    {"interval", Holds::clock},      {"character", Holds::text},
    {"char", Holds::text},           {"varchar", Holds::text},
    {"text", Holds::text},           {"longtext", Holds::text},
    {"tinytext", Holds::text, 0xFF}, {"mediumtext", Holds::text, 0xFFFFFF},
    {"name", Holds::text, 63},       {R"("char")", Holds::text, 1},
    {"bytea", Holds::binary},        {"binary", Holds::binary},
    {"varbinary", Holds::binary},    {"tinyblob", Holds::binary},
    {"blob", Holds::binary},         {"mediumblob", Holds::binary},
    {"longblob", Holds::binary},
});
constexpr size_t kMysqlTextBytes = 0xFFFF;

/// The type of the bounds of one of PostgreSQL's ranges of time. Empty for any other type.
std::string_view bounds_of(std::string_view declared) {
  if (declared == "daterange" || declared == "datemultirange") return "date";
  if (declared == "tsrange" || declared == "tsmultirange") return "timestamp";
  return declared == "tstzrange" || declared == "tstzmultirange" ? "timestamp with time zone" : "";
}

/// The numbers in the parentheses of a type such as `numeric(9,2)`.
std::vector<int> sizes_of(std::string_view declared) {
  std::vector<int> sizes;
  for (size_t at = declared.find('('); at != std::string_view::npos; at = declared.find(',', at + 1)) {
    const std::string_view rest = ascii::trim_start(declared.substr(at + 1));
    if (int size = 0; std::from_chars(rest.data(), rest.data() + rest.size(), size).ec == std::errc{}) {
      sizes.push_back(size);
    }
  }
  return sizes;
}

/// By SQLite's rules of affinity. Within the numeric one, a known name says what is meant.
Holds held_by_sqlite(std::string_view declared, Holds by_name) {
  const auto has = [&](std::string_view part) { return declared.find(part) != std::string_view::npos; };
  if (has("int")) return Holds::integer;
  if (has("char") || has("clob") || has("text") || declared.empty()) return Holds::text;
  if (has("blob")) return Holds::binary;
  if (has("real") || has("floa") || has("doub")) return Holds::float8;
  return by_name == Holds::other || by_name == Holds::text ? Holds::numeric : by_name;
}

bool is_plain_integer(std::string_view text) {
  ascii::consume(text, '-');
  return !text.empty() && text.size() <= kSafeIntegerDigits && std::ranges::all_of(text, ascii::is_digit);
}

/// Whether it is the way in which its own value would be written.
bool is_spelt_as_integer(std::string_view text) {
  return text == "0" || (is_plain_integer(text) && !text.starts_with('0') && !text.starts_with("-0"));
}

/// Whether it is one of the words that PostgreSQL has for a number or a time beyond all others.
bool is_special(std::string_view text) {
  if (!ascii::consume(text, '-')) ascii::consume(text, '+');
  return std::ranges::any_of(std::array{"infinity", "inf", "nan"},
                             [&](std::string_view word) { return ascii::equal_ignoring_case(text, word); });
}

/// A server would drop a date or an offset from other text, and MySQL reads 1030 as 00:10:30.
bool is_clock(std::string_view text, std::string_view allowed) {
  ascii::consume(text, '-');  // MySQL's may be a span
  return !ascii::consume_digits(text).empty() && text.starts_with(':') &&
         text.find_first_not_of(allowed) == std::string_view::npos;
}

std::string_view formatted(const Value& value, Kind kind, Arena& arena) {
  std::array<char, kMaxFormattedBytes> text;  // NOLINT(cppcoreguidelines-pro-type-member-init): it is written next
  return arena.copy({text.data(), format_value(text.data(), value, kind)});
}

[[noreturn]] void refuse_as_not(std::string_view what) {
  throw Misfit{fmt::format("which is not {}. Give the source's column a type in `types`, or mend the value.", what)};
}

[[noreturn]] void refuse_as_changed(std::string_view verb) {
  throw Misfit{fmt::format("which it would {0}. Widen the column, or {0} the value in `columns`.", verb)};
}

/// MySQL keeps a number in JSON as a 64-bit integer, or else as a double.
void check_json_number(std::string_view text) {
  const std::optional<Numeral> numeral = Numeral::read(text);
  if (!numeral || parse_value(text, {Kind::integer}) || survives_as<double>(text, *numeral)) return;
  throw Misfit{
      fmt::format("since it would round {}. Put that number in quotes, or make the column text.", quote(text))};
}

}  // namespace

ColumnRule::ColumnRule(Type source, const TableColumn& column, Product product)
    : source_(std::move(source)), product_(product) {
  std::string_view declared = column.declared;
  is_array_ = product == Product::postgresql && declared.ends_with("[]");
  if (is_array_) declared.remove_suffix(2);
  const std::string_view bounds = product == Product::postgresql ? bounds_of(declared) : "";
  read_declared_type(bounds.empty() ? declared : bounds);
  has_members_ = (is_array_ || !bounds.empty()) && holds_ != Holds::other;
  is_unusable_ |= is_array_ && !bounds.empty();
  replaces_null_ = product == Product::mysql && holds_ == Holds::instant && column.not_null;
}

void ColumnRule::read_declared_type(std::string_view declared) {
  const std::string_view word = declared.substr(0, declared.find_first_of(" ("));
  const std::vector<int> sizes = sizes_of(declared);
  const bool mysql = product_ == Product::mysql;
  const auto* const known = std::ranges::find(kKnownTypes, word, &KnownType::word);
  if (known != kKnownTypes.end()) holds_ = known->holds;
  if (product_ == Product::sqlite) {
    holds_ = held_by_sqlite(declared, holds_);
    if (holds_ == Holds::decimal && sizes.size() > 1) places_ = sizes[1];
    return;
  }
  // The server reads money by its locale, and cuts an interval to its last field.
  is_unusable_ =
      word == "money" || (declared.starts_with("interval ") && declared.find("second") == std::string_view::npos);
  is_mysql_json_ = mysql && word == "json";
  if (mysql && word == "bit") holds_ = declared == "bit(1)" ? Holds::boolean : Holds::binary;
  if (word == "timestamp" && (mysql || declared.ends_with("with time zone"))) holds_ = Holds::instant;
  is_flag_ = declared == "tinyint(1)";
  is_year_ = word == "year";
  if (word == "time") clock_bytes_ = declared.ends_with("with time zone") ? "0123456789:.+-Z" : "0123456789:.";
  if (mysql && (word == "enum" || word == "set")) choices_ = declared;

  if (holds_ == Holds::text) {
    most_bytes_ = mysql && word == "text" ? kMysqlTextBytes : known->most_bytes;
    if (!sizes.empty()) most_characters_ = static_cast<size_t>(sizes.front());
  } else if (holds_ == Holds::timestamp || holds_ == Holds::instant || holds_ == Holds::clock) {
    places_ = !sizes.empty() ? sizes.front() : mysql ? 0 : kPostgresSecondPlaces;
  } else if (sizes.size() > 1 && holds_ != Holds::other) {
    places_ = sizes[1];
  }
}

bool ColumnRule::takes_type() const {
  const Kind kind = source_.kind;
  if (is_unusable_) return false;
  if (kind == Kind::text || kind == Kind::null) return true;
  if (has_members_) return false;
  switch (holds_) {
    case Holds::integer:
      return is_number(kind) || kind == Kind::boolean;
    case Holds::decimal:
    case Holds::float4:
    case Holds::float8:
      return is_number(kind);
    case Holds::boolean:
      return kind == Kind::boolean || kind == Kind::integer;
    case Holds::date:
    case Holds::timestamp:
    case Holds::instant:
      return is_time(kind);
    case Holds::binary:
    case Holds::clock:
      return false;
    case Holds::text:
    case Holds::numeric:
    case Holds::other:
      break;
  }
  return true;
}

Binding ColumnRule::binding() const {
  if (product_ == Product::postgresql) return Binding::text;
  if (holds_ == Holds::binary || (holds_ == Holds::boolean && product_ == Product::mysql)) return Binding::binary;
  // SQLite does not always read text as the nearest float.
  return holds_ == Holds::float8 && product_ == Product::sqlite ? Binding::floating : Binding::text;
}

std::optional<std::string_view> ColumnRule::spell(std::string_view cell, Arena& arena) const {
  if (has_members_ && !cell.empty()) {
    const auto spell_member = [&](std::string_view member) { return spell_value(member, arena).value_or(member); };
    return arena.copy(respell_members(cell_text(cell, arena), is_array_, spell_member));
  }
  const std::optional<std::string_view> value =
      cell.empty() ? std::nullopt : spell_value(cell_text(cell, arena), arena);
  if (!value && replaces_null_) throw Misfit{"and it is NOT NULL. Give it a value, or leave the column out."};
  return value;
}

std::optional<std::string_view> ColumnRule::spell_value(std::string_view text, Arena& arena) const {
  const bool is_typed = source_.kind != Kind::text;
  const bool keeps_spelling = holds_ == Holds::text || holds_ == Holds::other || holds_ == Holds::numeric;
  if (is_typed || (!keeps_spelling && holds_ != Holds::binary)) {
    if (ascii::trim(text).empty()) return std::nullopt;
    if (!keeps_spelling) text = ascii::trim(text);
  }
  if (is_typed && !keeps_spelling && !(is_number(source_.kind) && is_plain_integer(text))) {
    // A copy has its source's spelling, such as a pattern or a decimal comma.
    if (const std::optional<Value> value = parse_value(text, source_)) {
      if (value->is_null()) return std::nullopt;
      text = formatted(*value, source_.kind, arena);
    }
  }
  switch (holds_) {
    case Holds::binary:
      return spell_binary(text, arena);
    case Holds::integer:
    case Holds::decimal:
    case Holds::float4:
    case Holds::float8:
      return spell_number(text, arena);
    case Holds::boolean:
      return spell_bool(text);
    case Holds::date:
    case Holds::timestamp:
    case Holds::instant:
      return spell_time(text, arena);
    case Holds::clock:
      if (!clock_bytes_.empty() && !is_clock(text, clock_bytes_)) {
        throw Misfit{
            "which is not just a time of day in the form 23:59:59. Change the column's type, or mend the value."};
      }
      check_fraction(text);
      break;
    case Holds::numeric:
      if (!Numeral::read(ascii::trim(text)) || is_spelt_as_integer(text)) break;
      throw Misfit{"which SQLite would turn into a number. Declare the column as TEXT, or as a type of number."};
    case Holds::text:
    case Holds::other:
      break;
  }
  return spell_text(text);
}

std::string_view ColumnRule::spell_text(std::string_view text) const {
  // Servers refuse most text that is too long, but drop spaces from its end.
  if (text.size() > most_bytes_ || (text.size() > most_characters_ && count_characters(text) > most_characters_)) {
    refuse_as_changed("cut");
  }
  if (product_ != Product::mysql && text.find('\0') != std::string_view::npos) {
    throw Misfit{"since text there cannot hold a NUL byte. Replace that in `columns`."};
  }
  if (is_mysql_json_) for_each_json_number(text, check_json_number);
  if (!choices_.empty() && is_plain_integer(text) && choices_.find(fmt::format("'{}'", text)) == std::string::npos) {
    throw Misfit{"which it would take for the position of a choice. Give the choice itself."};
  }
  return text;
}

std::string_view ColumnRule::spell_binary(std::string_view text, Arena& arena) const {
  constexpr int kHex = 16;
  constexpr std::string_view kWanted = R"(bytes in the form \x00ff)";
  if (text.empty()) return text;
  if (!text.starts_with("\\x") || text.size() % 2 != 0) refuse_as_not(kWanted);
  if (product_ == Product::postgresql) return text;
  std::string bytes;
  for (const char* pair = text.data() + 2; pair != text.data() + text.size(); pair += 2) {
    uint8_t byte = 0;
    if (std::from_chars(pair, pair + 2, byte, kHex).ptr != pair + 2) refuse_as_not(kWanted);
    bytes += static_cast<char>(byte);
  }
  return arena.copy(bytes);
}

std::string_view ColumnRule::spell_number(std::string_view text, Arena& arena) const {
  if (is_year_ && (text.size() != kYearDigits || !is_plain_integer(text) || text.starts_with('0')))
    refuse_as_not("a year of four digits");
  if (holds_ == Holds::integer && is_plain_integer(text)) return text;
  const std::optional<Numeral> numeral = Numeral::read(text);
  if (!numeral) {
    if (holds_ == Holds::integer && (is_flag_ || source_.kind == Kind::boolean)) return spell_bool(text);
    if (product_ == Product::postgresql && is_special(text)) return text;
    refuse_as_not("a number that it can hold");
  }
  const int64_t count = std::ssize(numeral->digits);
  const std::optional<int> places = holds_ == Holds::integer ? 0 : places_;
  if (places && count != 0 && -numeral->exponent > *places) refuse_as_changed("round");
  if (holds_ == Holds::float4 && !survives_as<float>(text, *numeral)) refuse_as_changed("round");
  if (holds_ == Holds::float4 && product_ == Product::mysql && !places && count > kMysqlFloatDigits) {
    refuse_as_changed("round");
  }
  if (holds_ == Holds::float8 && !survives_as<double>(text, *numeral)) refuse_as_changed("round");
  if (binding() == Binding::floating) {
    const double number = parse_value(text, {Kind::floating}).value_or(Value()).floating();
    return arena.copy({reinterpret_cast<const char*>(&number), sizeof number});
  }

  // SQLite keeps a decimal, and an integer that is too large, as a float.
  const bool sqlite = product_ == Product::sqlite;
  const bool is_whole = numeral->exponent >= 0 && count + numeral->exponent <= kMostIntegerDigits;
  if (is_whole && (holds_ == Holds::integer || sqlite)) {
    const std::string_view digits = arena.copy(fmt::format("{}{:0<{}}", numeral->negative ? "-" : "", numeral->digits,
                                                           std::max<int64_t>(count + numeral->exponent, 1)));
    if (!sqlite || parse_value(digits, {Kind::integer})) return digits;
  }
  if (holds_ == Holds::integer) throw Misfit{"which is too large. Widen the column, or mend the value."};
  if (sqlite && (numeral->digits.size() > kSafeFloatDigits || !survives_as<double>(text, *numeral))) {
    throw Misfit{"of which SQLite would keep 15 digits. Declare the column as TEXT, or round the value in `columns`."};
  }
  return text;
}

std::string_view ColumnRule::spell_bool(std::string_view text) const {
  using std::operator""sv;
  const std::optional<Value> value = parse_value(text, {Kind::boolean});
  if (!value) refuse_as_not("true or false");
  if (binding() == Binding::binary) return value->is_true() ? "\1"sv : "\0"sv;
  return value->is_true() ? "1" : "0";
}

std::string_view ColumnRule::spell_time(std::string_view text, Arena& arena) const {
  const std::optional<WrittenTime> time = read_iso_time(text);
  if (!time) {
    if (product_ == Product::postgresql && is_special(text)) return text;
    refuse_as_not("a date or a time in the form 2027-01-31 23:59:59");
  }
  const Value value = Value::of_time(time->local - time->offset.value_or(0), time->nanos);
  if (value.seconds() < calendar::kFirstSecond || value.seconds() > calendar::kLastSecond) {
    throw Misfit{"which in UTC is outside the years 1 to 9999. Mend the value."};
  }
  if (holds_ == Holds::date) {
    if (value.seconds() % calendar::kSecondsPerDay != 0 || value.nanos() != 0) refuse_as_changed("cut");
    return text.size() == kIsoDateBytes ? text : formatted(value, Kind::date, arena);
  }
  // PostgreSQL is told the offset, in case a step has changed the session's zone.
  const bool with_offset = holds_ == Holds::instant && product_ == Product::postgresql;
  text = formatted(value, with_offset ? Kind::instant : Kind::timestamp, arena);
  if (value.nanos() != 0) check_fraction(text);
  return text;
}

void ColumnRule::check_fraction(std::string_view text) const {
  const size_t point = text.rfind('.');
  if (!places_ || point == std::string_view::npos) return;
  text.remove_prefix(point + 1);
  const size_t needed = ascii::consume_digits(text).find_last_not_of('0') + 1;
  if (needed > static_cast<size_t>(*places_)) refuse_as_changed("round");
}

}  // namespace tenon
