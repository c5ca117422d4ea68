#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/arena.hpp"
#include "core/value/type.hpp"
#include "storage/formats/database/table.hpp"

namespace tenon {

/// Why a column cannot hold a value as it is, as the end of a sentence, with the remedy.
struct Misfit {
  std::string reason;
};

/// Spells the values of an output's column for a table's, and refuses any that the database would round, cut or take
/// for another value without a word. Those that it refuses itself, such as a number that is too large, are left to it.
///
/// Immutable, so any number of threads may use it.
class ColumnRule {
 public:
  /// The kinds of column, by what must be checked.
  enum class Holds : uint8_t {
    text,
    binary,
    integer,
    decimal,
    float4,
    float8,
    boolean,
    date,
    timestamp,
    instant,
    clock,    ///< A time of day, or an interval.
    numeric,  ///< In SQLite, anything else that turns text into a number where it can.
    other,    ///< Such as a uuid or JSON, which the database reads.
  };

  ColumnRule(Type source, const TableColumn& column, Product product);

  /// Whether values of the source's type belong in such a column at all.
  [[nodiscard]] bool takes_type() const;
  [[nodiscard]] Binding binding() const;

  /// What to send for a canonical cell, or nothing for null. It lies in the cell or in `arena`. Throws Misfit.
  [[nodiscard]] std::optional<std::string_view> spell(std::string_view cell, Arena& arena) const;

 private:
  void read_declared_type(std::string_view declared);
  [[nodiscard]] std::optional<std::string_view> spell_value(std::string_view text, Arena& arena) const;
  [[nodiscard]] std::string_view spell_text(std::string_view text) const;
  [[nodiscard]] std::string_view spell_binary(std::string_view text, Arena& arena) const;
  [[nodiscard]] std::string_view spell_number(std::string_view text, Arena& arena) const;
  [[nodiscard]] std::string_view spell_bool(std::string_view text) const;
  [[nodiscard]] std::string_view spell_time(std::string_view text, Arena& arena) const;
  void check_fraction(std::string_view text) const;

  Type source_;
  Product product_;
  Holds holds_ = Holds::other;
  std::optional<int> places_;  ///< The most that it keeps, of a number or of a second.
  size_t most_characters_ = SIZE_MAX;
  size_t most_bytes_ = SIZE_MAX;
  std::string choices_;   ///< The declared type, if that is an ENUM or a SET.
  bool is_flag_ = false;  ///< An integer that stands for a bool, as MySQL's BOOLEAN does.
  bool is_year_ = false;
  bool is_mysql_json_ = false;
  bool is_array_ = false;
  bool has_members_ = false;      ///< Whether it is an array or a range, to whose members the rest applies.
  std::string_view clock_bytes_;  ///< All that a value may have, if the column holds a time of day.
  bool is_unusable_ = false;      ///< Whether the database reads every value in a way that cannot be foreseen.
  bool replaces_null_ = false;    ///< Whether the database would put something else in the place of a null.
};

}  // namespace tenon
