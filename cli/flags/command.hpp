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

/// Splits `NAME=VALUE` at its first `=`. Throws JobError that shows `form` where there is none.
[[nodiscard]] std::pair<std::string, std::string> split_assignment(const Setting& argument, std::string_view form);

struct Command {
  std::string name;  ///< One word, or two for one of a family such as `store info`.
  std::string summary;
  std::string footer;  ///< Examples and notes, for the end of its help.
  std::vector<Flag> flags;
  void (*run)(const Arguments& arguments) = nullptr;  ///< Throws Error.
};

inline constexpr const char* kProgramSummary = "Joins a main flow to lookups of any size, and accounts for every row.";

struct Invocation {
  const Command* command = nullptr;
  Arguments arguments;
};

/// Finds which of `commands` is meant, and its arguments. Returns nothing once it has printed help or the version.
/// Throws JobError.
[[nodiscard]] std::optional<Invocation> parse_command_line(std::span<const Command> commands, int argc,
                                                           const char* const* argv);

}  // namespace tenon
