#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::talend {

/// The primitive numbers are in the order in which Java widens them. An `object` is held as text.
enum class JavaType : uint8_t {
  int32,
  int64,
  float32,
  float64,
  decimal,
  string,
  character,
  boolean,
  date,
  object,
  null
};

[[nodiscard]] constexpr bool is_whole(JavaType type) { return type <= JavaType::int64; }
[[nodiscard]] constexpr bool is_primitive_number(JavaType type) { return type <= JavaType::float64; }
[[nodiscard]] constexpr bool is_floating(JavaType type) { return is_primitive_number(type) && !is_whole(type); }

/// Reads `int`, `Integer` or `id_Integer`. A type that tenon lacks is an `object`.
[[nodiscard]] JavaType java_type(std::string_view name);
[[nodiscard]] std::string_view java_name(JavaType type);
/// The type of tenon's that holds it, which is also the name of the function that converts to it.
[[nodiscard]] std::string tenon_type(JavaType type);

/// `low <= high`, or `low < high`.
struct Ordering {
  std::string low;
  std::string high;
  bool strict = false;
};

/// A Java expression in tenon's language, with what is known of its value in Java.
struct Term {
  static constexpr const char* kNever = "false";

  std::string code;
  JavaType type = JavaType::null;
  /// A test for Java's null. Text needs one of its own, since tenon's null is also the empty text.
  std::string is_null = kNever;
  bool blurred = false;                ///< Whether `is_null` also holds for empty text, for want of a better test.
  bool is_copy = false;                ///< Whether it is a bare column, which an output would spell as it was read.
  bool varies = false;                 ///< Whether it depends on the row.
  std::optional<std::string> literal;  ///< The value of a literal.
  std::vector<Ordering> implies;       ///< Of a test: what holds wherever it passes.
  bool is_ordering = false;            ///< Whether the test is no more than the one thing that it implies.
  std::optional<Ordering> sign_of;     ///< Of `low.compareTo(high)`.
  bool is_interned = false;  ///< Whether it is always one of the job's String literals, which `==` compares by value.

  [[nodiscard]] bool nullable() const { return is_null != kNever; }
};

// These build code. Each adds parentheses only where they are needed, and drops a constant test.

[[nodiscard]] std::string infix(const std::string& left, std::string_view symbol, const std::string& right);
[[nodiscard]] std::string prefix(std::string_view symbol, const std::string& operand);
[[nodiscard]] std::string choice(const std::string& test, const std::string& chosen, const std::string& otherwise);
/// Replaces `{0}` to `{9}` in `pattern`.
[[nodiscard]] std::string fill(std::string_view pattern, const std::vector<std::string>& arguments);

[[nodiscard]] Term whole_term(int64_t value, JavaType type);
/// Reads one of Java's numeric literals. Throws JobError.
[[nodiscard]] Term number_term(std::string spelling);
[[nodiscard]] Term string_term(const std::string& text);

/// What assigning `term` to a variable of `type` gives. Throws JobError where Java would not compile it.
[[nodiscard]] Term assign(Term term, JavaType type);

/// The code for the text that Java writes for a value, which stays null if it is null. Throws JobError for a Date.
[[nodiscard]] std::string as_text(const Term& term);

/// Throws JobError for a date pattern that tenon accepts, but with another meaning than Java's.
void check_date_pattern(std::string_view pattern);

}  // namespace tenon::talend
