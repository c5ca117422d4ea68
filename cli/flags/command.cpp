#include "cli/flags/command.hpp"

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <algorithm>

#include "cli/output/terminal.hpp"
#include "core/base/names.hpp"
#include "core/base/secrets.hpp"

namespace tenon {
namespace {

/// Shows a footer as it was written. Newer versions of CLI11 would refill its examples as paragraphs.
class HelpFormatter : public CLI::Formatter {
 public:
  explicit HelpFormatter(std::string footer) : footer_(std::move(footer)) { column_width(kFlagColumnWidth); }

  std::string make_help(const CLI::App* app, std::string name, CLI::AppFormatMode mode) const override {
    std::string help = CLI::Formatter::make_help(app, std::move(name), mode);
    help.erase(help.find_last_not_of('\n') + 1);
    return help + "\n\n" + footer_;
  }

 private:
  static constexpr size_t kFlagColumnWidth = 34;  // the longest flag and its value fit
  std::string footer_;
};

void declare(CLI::App& app, const Flag& flag) {
  const std::string names = flag.alias.empty() ? flag.name : flag.alias + "," + flag.name;
  CLI::Option* option = nullptr;
  if (flag.arity == Arity::toggle) {
    option = app.add_flag(names)->disable_flag_override();
  } else {
    option = app.add_option(names)->type_name(flag.value_name)->required(flag.is_positional());
    if (flag.arity == Arity::many) option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }
  option->description(flag.help)->group(flag.help.empty() ? "" : flag.group);
}

/// The command, or family of commands, with this name; null for none.
CLI::App* find_command(CLI::App& program, const std::string& name) {
  const size_t space = name.find(' ');
  const auto found = program.get_subcommands([&](CLI::App* app) { return app->get_name() == name.substr(0, space); });
  if (found.empty()) return nullptr;
  return space == std::string::npos ? found.front() : found.front()->get_subcommand(name.substr(space + 1));
}

CLI::App& add_command(CLI::App& program, const Command& command) {
  const size_t space = command.name.find(' ');
  if (space == std::string::npos) return *program.add_subcommand(command.name, command.summary);
  const std::string word = command.name.substr(space + 1);
  CLI::App* family = find_command(program, command.name.substr(0, space));
  if (family == nullptr) family = program.add_subcommand(command.name.substr(0, space))->require_subcommand(0, 1);
  const std::string before = family->get_description();
  family->description(fmt::format("{}{}", before.empty() ? "One of: " : before + ", ", word));
  return *family->add_subcommand(word, command.summary);
}

void declare(CLI::App& program, const Command& command) {
  CLI::App& app = add_command(program, command);
  app.formatter(std::make_shared<HelpFormatter>(command.footer));
  app.get_help_ptr()->group(Flag{}.group);
  for (const Flag& flag : command.flags) declare(app, flag);
}

template <typename Named>
JobError unknown(std::string_view kind, const std::string& word, std::span<const Named> known) {
  std::vector<std::string> names;
  names.reserve(known.size());
  for (const Named& item : known) names.push_back(item.name);
  return JobError(fmt::format("unknown {} {}. {}", kind, quote(word), suggest(word, names)));
}

Invocation collect(const CLI::App& app, const Command& command) {
  for (const std::string& extra : app.remaining()) {
    if (extra == "--") continue;
    if (extra.starts_with("--")) throw unknown<Flag>("flag", extra.substr(0, extra.find('=')), command.flags);
    throw JobError(
        fmt::format("unexpected argument {}. See tenon {} --help.", quote_unless_secret(extra), command.name));
  }
  Invocation invocation{.command = &command};
  for (const Flag& flag : command.flags) invocation.arguments.add(flag, app.get_option(flag.name)->results());
  return invocation;
}

}  // namespace

std::optional<Invocation> parse_command_line(std::span<const Command> commands, int argc, const char* const* argv) {
  CLI::App program(kProgramSummary, "tenon");
  program.set_version_flag("--version", "tenon " TENON_VERSION);
  program.formatter(std::make_shared<HelpFormatter>("Each command has its own --help, with examples.\n"));
  program.allow_extras();  // so that they get a suggestion
  program.require_subcommand(0, 1);
  for (const Command& command : commands) declare(program, command);

  try {
    program.parse(argc, argv);
  } catch (const CLI::CallForVersion& version) {
    print_result(fmt::format("{}\n", version.what()));
    return std::nullopt;
  } catch (const CLI::CallForHelp&) {
    print_result(program.help());
    return std::nullopt;
  } catch (const CLI::ParseError& fault) {
    throw JobError(fmt::format("{}. See --help.", fault.what()));
  }

  if (const auto extras = program.remaining(); !extras.empty()) throw unknown("command", extras.front(), commands);
  for (const Command& command : commands) {
    if (const CLI::App& app = *find_command(program, command.name); app.parsed()) return collect(app, command);
  }
  throw JobError("a command is needed.\n\n" + program.help());
}

}  // namespace tenon
