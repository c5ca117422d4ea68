#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tools/talend/draft.hpp"

namespace tenon::talend {

/// One part of a text that Java joins together.
struct Piece {
  enum class Sort : uint8_t { text, context, global };

  Sort sort = Sort::text;
  std::string text;  ///< Or the name of the variable, or the key in `globalMap`.
};

/// The placeholder of the param that stands for a variable. Throws JobError.
[[nodiscard]] std::string placeholder_for(Draft& draft, const Piece& variable);

/// The value of a literal such as a schema's default, as `type`. Throws JobError.
[[nodiscard]] Term constant_term(std::string_view java, JavaType type);

/// Reads the settings of one component, which are Java. Unless it says otherwise, a function throws JobError.
class Settings {
 public:
  Settings(Draft& draft, const Component& component) : draft_(draft), component_(component) {}

  [[nodiscard]] std::string place(std::string_view part) const;
  /// Whether the setting is there, and is not false, zero or empty text.
  [[nodiscard]] bool is_set(std::string_view key) const;
  /// Records a failure if it is set.
  void refuse(std::string_view key, std::string_view reason);

  /// No two pieces of text are next to each other.
  [[nodiscard]] std::vector<Piece> pieces(std::string_view java) const;
  /// The text, with a param for each variable.
  [[nodiscard]] std::string with_placeholders(const std::vector<Piece>& parts);
  /// The text as it is now. A note at `part` says so where that fixes a variable.
  [[nodiscard]] std::string constant(std::string_view java, std::string_view part);

  /// A path, which is a param if it is plain text. A fault is recorded, and gives a param too.
  [[nodiscard]] std::string path(std::string_view key, const std::string& flow);
  /// Sets `rule` of the dialect from the setting `key`, if the component has it. A fault is recorded.
  void read(std::string_view key, std::string_view rule, Dialect& dialect);
  [[nodiscard]] std::string date_pattern(const Field& field);

 private:
  Draft& draft_;
  const Component& component_;
};

}  // namespace tenon::talend
