#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/job/setting.hpp"
#include "tenon/job.hpp"

// The flags of a command, apart from any command line. Python's keywords and the keys of a step are flags too.

namespace tenon {

/// How many values a flag takes.
enum class Arity : uint8_t { toggle, one, many };

/// One flag or positional argument of a command.
struct Flag {
  std::string name;        ///< `--key`; or, with no dashes, a positional argument, which is required.
  std::string value_name;  ///< What help calls its value.
  std::string help;        ///< Empty to leave it out of the help.
  Arity arity = Arity::one;
  std::string alias;              ///< Such as `-o`.
  std::string group = "Options";  ///< Its heading in the help.

  [[nodiscard]] bool is_positional() const { return !name.starts_with('-'); }
};

/// What the command line gave one command. Each value is a Setting, so that it is read by a job file's rules.
class Arguments {
 public:
  /// Throws JobError if the flag takes a FILE or a DIR, and a value is no path.
  void add(const Flag& flag, const std::vector<std::string>& values);

  /// Puts rows in memory, or a snapshot, in the place of a positional FILE. Only another language's binding can.
  void add(const std::string& name, SourceSpec source) { sources_[name] = std::move(source); }

  [[nodiscard]] std::span<const Setting> all() const { return settings_; }
  /// Null where the flag was not given. A flag that may be repeated is a list.
  [[nodiscard]] const Setting* find(std::string_view name) const;
  [[nodiscard]] bool has(std::string_view name) const { return find(name) != nullptr; }
  /// Throws JobError where the flag was given as empty text.
  [[nodiscard]] std::string text(std::string_view name, std::string_view if_absent = {}) const;
  /// The values of a flag that may be repeated. Both are empty where it was not given.
  [[nodiscard]] std::vector<std::string> texts(std::string_view name) const;
  [[nodiscard]] std::span<const Setting> list(std::string_view name) const;
  /// What was put in the place of a FILE, or null.
  [[nodiscard]] const SourceSpec* source(std::string_view name) const;

 private:
  std::vector<Setting> settings_;
  std::map<std::string, SourceSpec, std::less<>> sources_;
};

/// Splits `NAME[=VALUE]` at its first `=`. A name that has one of its own goes in backquotes, as in an expression.
[[nodiscard]] std::pair<std::string, std::optional<std::string>> split_name(const std::string& text);

/// The same for `NAME=VALUE`. Throws JobError that shows `form` where there is no name or no `=`.
[[nodiscard]] std::pair<std::string, std::string> split_assignment(const Setting& argument, std::string_view form);

/// Flags under their keywords: their names with `_` for `-`.
class KeywordFlags {
 public:
  explicit KeywordFlags(std::vector<Flag> flags);

  /// Gives `arguments` the values of one. A toggle takes `true` or `false`. Throws JobError.
  void read(const std::string& keyword, const std::vector<std::string>& values, Arguments& arguments) const;

 private:
  std::vector<Flag> flags_;
  std::vector<std::string> keywords_;
};

/// The flag for a setting of the source or output called `owner`, or of every input if that is empty.
[[nodiscard]] std::string setting_flag(std::string_view owner, std::string_view setting);

/// Adds a flag for each dialect setting in three forms: `--delimiter` for every input, `--SOURCE-delimiter` for one
/// of `sources`, and `--output-delimiter`. Help lists only the first.
void add_dialect_flags(std::vector<Flag>& flags, std::span<const std::string_view> sources);

/// Adds `--SOURCE-database`.
void add_database_flag(std::vector<Flag>& flags, std::string_view source, std::string help);

/// The source called `name`, with its dialect. The positional `argument` is its path, or its query if it has a
/// database. Throws JobError.
[[nodiscard]] SourceSpec read_source(const Arguments& arguments, std::string_view name, std::string_view argument);

/// Throws JobError.
[[nodiscard]] Dialect read_output_dialect(const Arguments& arguments);

/// The column and the type of one `--type COLUMN=TYPE`. Throws JobError for a type that is not known.
[[nodiscard]] std::pair<std::string, std::string> split_type_flag(const Setting& argument);

}  // namespace tenon
