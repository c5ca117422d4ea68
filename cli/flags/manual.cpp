#include "cli/flags/manual.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

namespace tenon {
namespace {

constexpr std::string_view kEnding = R"(.SH EXIT STATUS
.TP
0
Done.
.TP
1
The data stopped the run.
.TP
2
The job or the command is wrong.
.TP
3
The system failed: disk, I/O, or a memory cap that is too small.
.SH ENVIRONMENT
.TP
.B TMPDIR
The folder for scratch files, where \-\-temp names none.
.TP
.B TZDIR
The folder of time zones.
.SH SEE ALSO
The manual in share/doc/tenon, under the folder in which tenon is installed. Start with its docs/guide.md.
)";

/// Text that roff shows as it is, so that an example can be copied from the page.
std::string roff(std::string_view text) {
  return (text.starts_with('.') ? "\\&" : "") +
         absl::StrReplaceAll(std::string(text),
                             {{"\n.", "\n\\&."}, {"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}});
}

std::string usage(const Command& command) {
  std::string line = fmt::format("\\fBtenon {}\\fR", roff(command.name));
  for (const Flag& flag : command.flags) {
    if (flag.is_positional()) line += fmt::format(" \\fI{}\\fR", roff(flag.name));
  }
  return line + " [\\fIOPTIONS\\fR]";
}

std::string entry(const Flag& flag) {
  if (flag.is_positional()) return fmt::format(".TP\n\\fI{}\\fR\n{}\n", roff(flag.name), roff(flag.help));
  const std::string alias = flag.alias.empty() ? "" : fmt::format("\\fB{}\\fR, ", roff(flag.alias));
  return fmt::format(".TP\n{}\\fB{}\\fR \\fI{}\\fR\n{}\n", alias, roff(flag.name), roff(flag.value_name),
                     roff(flag.help));
}

std::string section(const Command& command) {
  std::string text = fmt::format(".SS tenon {}\n{}.\n", roff(command.name), roff(command.summary));
  for (const Flag& flag : command.flags) {
    if (!flag.help.empty()) text += entry(flag);
  }
  if (command.footer.empty()) return text;
  return fmt::format("{}.PP\n.nf\n{}{}.fi\n", text, roff(command.footer), command.footer.ends_with('\n') ? "" : "\n");
}

// Each script matches the words so far, every one followed by a space, against its cases.

constexpr std::string_view kBash = R"(# Completion of tenon for bash, from `tenon generate bash`.
_tenon() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} words='' flags='' IFS=$' \t\n'
  case "${{COMP_WORDS[*]:1:COMP_CWORD-1}} " in
{}  esac
  [[ $current == -* ]] && words="$flags --help"
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _tenon tenon
)";

constexpr std::string_view kZsh = R"(#compdef tenon
# Completion of tenon for zsh, from `tenon generate zsh`.
case "${{words[2,CURRENT-1]}} " in
{}esac
)";

/// The words that may come next: after no word, and after the name of each family of commands.
std::map<std::string, std::set<std::string>> next_words(std::span<const Command> commands) {
  std::map<std::string, std::set<std::string>> words;
  for (const Command& command : commands) {
    const size_t space = command.name.find(' ');
    const std::string first = command.name.substr(0, space);
    words[""].insert(first);
    if (space != std::string::npos) words[first].insert(command.name.substr(space + 1));
  }
  return words;
}

/// For a part of one of `_arguments`' specifications, within single quotes.
std::string zsh_text(std::string_view text) {
  return absl::StrReplaceAll(std::string(text),
                             {{"[", "\\["}, {"]", "\\]"}, {":", "\\:"}, {"\\", "\\\\"}, {"'", "'\\''"}});
}

std::string zsh_specification(const Flag& flag, const std::string& name) {
  const std::string value = flag.arity == Arity::toggle ? "" : fmt::format(":{}:_files", zsh_text(flag.value_name));
  return fmt::format(" \\\n      '{}{}[{}]{}'", flag.arity == Arity::many ? "*" : "", name, zsh_text(flag.help), value);
}

/// Every spelling of the flags that help lists.
std::vector<std::pair<const Flag*, std::string>> spellings(const Command& command) {
  std::vector<std::pair<const Flag*, std::string>> all;
  for (const Flag& flag : command.flags) {
    if (flag.is_positional() || flag.help.empty()) continue;
    all.emplace_back(&flag, flag.name);
    if (!flag.alias.empty()) all.emplace_back(&flag, flag.alias);
  }
  return all;
}

}  // namespace

std::string man_page(std::span<const Command> commands) {
  std::string page = ".TH TENON 1 \"\" \"tenon " TENON_VERSION "\"\n.SH NAME\ntenon \\- look up, join and route rows\n";
  page += ".SH SYNOPSIS\n.nf\n";
  for (const Command& command : commands) page += usage(command) + '\n';
  page += fmt::format("\\fBtenon \\-\\-version\\fR\n.fi\n.SH DESCRIPTION\n{}\n.SH COMMANDS\n", roff(kProgramSummary));
  for (const Command& command : commands) page += section(command);
  return page.append(kEnding);
}

std::string bash_completion(std::span<const Command> commands) {
  std::string cases;
  for (const auto& [before, words] : next_words(commands)) {
    cases += fmt::format("    '{} ') words='{}'{} ;;\n", before, fmt::join(words, " "),
                         before.empty() ? " flags=--version" : "");
  }
  for (const Command& command : commands) {
    std::vector<std::string> names;
    for (const auto& [flag, name] : spellings(command)) names.push_back(name);
    cases += fmt::format("    '{} '*) flags='{}' ;;\n", command.name, fmt::join(names, " "));
  }
  return fmt::format(kBash, cases);
}

std::string zsh_completion(std::span<const Command> commands) {
  std::string cases;
  for (const auto& [before, words] : next_words(commands)) {
    cases += fmt::format("  '{} ') compadd -- {} ;;\n", before, fmt::join(words, " "));
  }
  for (const Command& command : commands) {
    cases += fmt::format("  '{} '*)\n    _arguments '*:file:_files'", command.name);
    for (const auto& [flag, name] : spellings(command)) cases += zsh_specification(*flag, name);
    cases += " ;;\n";
  }
  return fmt::format(kZsh, cases);
}

}  // namespace tenon
