#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace tenon {

class TimePattern;
class Zone;

/// The exact type of a column from Parquet. Only the Parquet module reads it, so a store can keep it without Arrow.
struct StoredType {
  std::string footer;  ///< Of a Parquet file with one such column and no rows.
};

/// `null` is the kind of the bare literal, which fits any other.
enum class Kind : uint8_t { null, text, integer, decimal, floating, boolean, date, timestamp, instant, ip };

[[nodiscard]] constexpr bool is_number(Kind kind) {
  return kind == Kind::integer || kind == Kind::decimal || kind == Kind::floating;
}
[[nodiscard]] constexpr bool is_local_time(Kind kind) { return kind == Kind::date || kind == Kind::timestamp; }
[[nodiscard]] constexpr bool is_time(Kind kind) { return is_local_time(kind) || kind == Kind::instant; }

/// Whether values of the two kinds can be compared.
[[nodiscard]] constexpr bool comparable(Kind a, Kind b) {
  return a == b || a == Kind::null || b == Kind::null || (is_number(a) && is_number(b)) ||
         (is_local_time(a) && is_local_time(b));
}

/// A kind of value, and how a source spells it.
struct Type {
  Kind kind = Kind::text;
  bool declared = true;   ///< False for a column that is text only because `types` leaves it out.
  uint8_t precision = 0;  ///< With `scale`, from `decimal(p,s)`; 0 for a decimal of any size.
  uint8_t scale = 0;
  char decimal_mark = '.';
  char thousands_mark = 0;  ///< Zero for none.
  bool masked = false;      ///< An ip that is spelt `inet`: its text may end in a mask, which its value leaves out.
  /// For an int that is a duration, how many of its unit make a second; otherwise 0. It is no part of the spelling.
  uint32_t units_per_second = 0;
  std::shared_ptr<const TimePattern> pattern{};  ///< Null for ISO 8601.
  std::shared_ptr<const Zone> zone{};            ///< Where an instant with no offset is read; null requires one.
  /// The column's own type in a Parquet file, which a copy keeps. Its values are checked only if they are evaluated.
  std::shared_ptr<const StoredType> stored{};
  /// Whether the column is from JSON and its values are no strings there, so that a copy to JSON has no quotes either.
  bool bare_in_json = false;
  bool network = false;  ///< Text that is spelt `cidr`: it must be a network, and a key or a prefix compares it as one.
};

/// Whether some text is not of the type.
[[nodiscard]] inline bool needs_checking(const Type& type) { return type.kind != Kind::text || type.network; }

/// Reads a type as `types` spells it, such as `decimal(9,2)` or `date(M/d/yyyy)`. Throws JobError.
[[nodiscard]] Type parse_type(std::string_view spelling);

/// A type of `kind` whose numbers and instants are spelt as those of `column` are.
[[nodiscard]] inline Type spelt_like(Kind kind, const Type& column) {
  return {
      .kind = kind, .decimal_mark = column.decimal_mark, .thousands_mark = column.thousands_mark, .zone = column.zone};
}

[[nodiscard]] inline bool same_marks(const Type& a, const Type& b) {
  return a.decimal_mark == b.decimal_mark && a.thousands_mark == b.thousands_mark;
}

/// Whether both are durations whose counts would be wrong side by side.
[[nodiscard]] inline bool units_differ(const Type& a, const Type& b) {
  return a.units_per_second != 0 && b.units_per_second != 0 && a.units_per_second != b.units_per_second;
}

/// Where the user can convert a duration: in the expression that names it, or only in a copy of its file.
enum class Convert : uint8_t { in_expression, in_copy };

/// For durations whose units differ: what each counts, and how to bring them to one unit.
[[nodiscard]] std::string explain_units(std::string_view a_name, const Type& a, std::string_view b_name, const Type& b,
                                        Convert where);

/// Looks up an IANA zone name or a fixed offset. Throws JobError.
[[nodiscard]] std::shared_ptr<const Zone> find_zone(std::string_view name);

/// The spelling that `parse_type` reads.
[[nodiscard]] std::string to_string(const Type& type);

/// The name of a kind, as `types` spells it.
[[nodiscard]] std::string_view kind_name(Kind kind);

/// The same as a noun in a sentence: `an int`, `a date`, `text`.
[[nodiscard]] std::string kind_noun(Kind kind);

}  // namespace tenon
