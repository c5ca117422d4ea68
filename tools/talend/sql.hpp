#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/talend/settings.hpp"

namespace tenon::talend {

/// SQL that Talend joins from text and variables. No variable ever becomes SQL: each must stand for one whole value.
class Sql {
 public:
  /// Throws JobError for a variable that is part of a name, a comment or a longer text.
  explicit Sql(const std::vector<Piece>& pieces);

  /// The name of each column that the query gives, or nothing unless it lists one for each of `fields`. A column with
  /// no name, or with that of an earlier one, is given its field's.
  [[nodiscard]] std::vector<std::string> name_columns(const Fields& fields);

  /// Finds each `COLUMN = value` whose value is `globalMap`'s for `key`, and makes it `COLUMN IN (${keys.NAME})`.
  /// `name_of` gives NAME for COLUMN. Throws JobError where asking for many values at once could give other rows.
  void ask_for_keys(const std::string& key, const std::function<std::string(const std::string& column)>& name_of);

  /// With a param for each variable. Throws JobError for one that may hold SQL rather than a value.
  [[nodiscard]] std::string bind(Draft& draft) const;

 private:
  struct Token {
    enum class Sort : uint8_t { word, quoted_name, text, symbol, variable, quoted_variable, placeholder };

    Sort sort = Sort::symbol;
    std::string lead;  ///< The blanks and comments before it.
    std::string spelling;
    int depth = 0;  ///< In parentheses.
    Piece variable;

    /// Whether it is one of `words`, which have spaces between them, in any case.
    [[nodiscard]] bool is(std::string_view words) const;
    [[nodiscard]] bool is_variable() const { return sort == Sort::variable || sort == Sort::quoted_variable; }
    /// Empty unless it can be a name.
    [[nodiscard]] std::string name() const;
  };

  /// Whether the variable at `at` is a value, given what is around it.
  [[nodiscard]] bool is_value(size_t at, const Draft& draft) const;
  /// The position of the last token of each item that the outer SELECT lists.
  [[nodiscard]] std::vector<size_t> ends_of_items() const;

  std::vector<Token> tokens_;  // the first and the last are empty, so every other has neighbours
};

}  // namespace tenon::talend
