#include "cli/flags/flag_terms.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/ascii.hpp"
#include "core/job/job.hpp"
#include "storage/file/format.hpp"

namespace tenon {
namespace {

using Term = std::pair<std::string_view, std::string_view>;

/// Each argument that names a file, and how the dialect flags for that file alone begin.
constexpr Term kInputs[] = {
    {"MAIN", "main"}, {"LOOKUP", "lookup"}, {"DIMENSION", "dimension"}, {"CHANGES", "changes"}, {"SOURCE", "source"}};

/// The settings that are not those of a dialect, or that read badly word for word.
constexpr Term kPhrases[] = {
    {"a type in `types`", "a type with --type COLUMN=TYPE"},
    {"in `types`", "with --type"},
    {"its entry in `types`", "its --type"},
    {"the pattern in `types`", "the pattern of its --type"},
    {"`types`", "--type"},
    {"list it under `null`", "give it as --null"},
    {"add it to the lookup's `null`", "give it as --null"},
    {R"(set malformed = "skip" on the lookup)", "pass --skip-malformed"},
    {R"(Set match to "first", "last" or "all")", "Pass --match first, last or all"},
    {R"(plan = "memory")", "--plan memory"},
    {"add an output with catch = ", "start a job file with --print-job, and add an output with catch = "},
    {R"(output "joined", columns)", "--select"},
    {R"(output "joined", where)", "--where"},
    {R"(lookup "lookup", condition)", "--condition"},
    {R"(lookup "lookup", order_by)", "--order-by"},
    {R"(match can only be "all")", "--match can only be all"},
    {R"(set join to "inner")", "pass --join inner"},
    {"with `where`", "with --where"},
    {"`replace_where`", "--replace-where"},
    {"replace_where is", "--replace-where is"},
    {"Mend `table`, or set create = true", "Mend -o, or pass --create"},
    {"for its `key`", "for --output-key"},
    {"since it is in the `key`", "since it is an --output-key"},
    {"Add to `key`, or", "Add an --output-key, or in a job file"},
    {R"(key is only for mode = "upsert")", "--output-key is only for --output-mode upsert"},
    {R"(table, mode = "upsert", key, replace_where and create need a database)",
     "--output-mode upsert, --output-key, --replace-where and --create need --output-database"},
    {R"(a mode: "append", "replace" or "upsert")", "--output-mode append, replace or upsert"},
    {"an upsert needs a key", "an upsert needs --output-key"},
    {R"(mode = "upsert")", "--output-mode upsert"},
    {R"(mode = "replace")", "--output-mode replace"},
    {"`columns`", "columns"},
    {"`path`", "path"},
};

/// The size of the quoted value with which `text` begins.
size_t quoted_size(std::string_view text) {
  size_t at = 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

/// Where `message` first names a file of `path`, which may be a glob or a folder.
size_t find_file(std::string_view message, std::string_view path) {
  if (path == kStandardStream) return message.starts_with("- line ") ? 0 : message.find("standard input");
  const size_t wildcard = path.find_first_of("*?[");
  const std::string_view head = path.substr(0, wildcard);
  for (size_t at = message.find(head); at != std::string_view::npos; at = message.find(head, at + 1)) {
    const std::string_view rest = message.substr(at + head.size());
    const bool ends =
        rest.empty() || head.ends_with('/') || std::string_view(" ,:/").find(rest.front()) != std::string_view::npos;
    if ((at == 0 || message[at - 1] == ' ') && (ends || wildcard != std::string_view::npos))
      return head.empty() ? message.size() : at;
  }
  return std::string_view::npos;
}

/// How the dialect flags begin for the file that the message names first. Empty if it names none, or one that is both.
std::string_view owner_of(std::string_view message, const Arguments& arguments) {
  std::string_view owner;
  size_t first = std::string_view::npos;
  for (const auto& [argument, name] : kInputs) {
    if (!arguments.has(argument)) continue;
    const size_t at = find_file(message, arguments.find(argument)->text);
    if (at <= first) owner = at < first ? name : "";
    first = std::min(first, at);
  }
  for (const std::string_view flag : {"--output", "--rejects"}) {
    const Setting* const path = arguments.find(flag);
    if (path != nullptr && path->text != kStandardStream && find_file(message, path->text) < first) return "output";
  }
  return message.starts_with("-: ") ? "output" : owner;
}

/// A TOML value as a shell takes it.
std::string shell_word(std::string_view value) {
  if (value.starts_with('"') || value.starts_with('\'')) value = value.substr(1, value.size() - 2);
  const auto is_plain = [](char byte) { return ascii::is_letter(byte) || ascii::is_digit(byte) || byte == '-'; };
  if (std::ranges::all_of(value, is_plain)) return std::string(value);
  return fmt::format("{0}{1}{0}", value.find('\'') == std::string_view::npos ? '\'' : '"', value);
}

/// The flag for `name` or `name = value`, if that is a setting of a file.
std::optional<std::string> flag_for(std::string_view setting, std::string_view owner) {
  constexpr std::string_view kEquals = " = ";
  const std::string_view name = setting.substr(0, setting.find(kEquals));
  const auto rule = std::ranges::find(dialect_rules(), name, &DialectRule::name);
  const bool is_of_source = name == "format" || name == "missing_columns" || name == "optional";
  if (rule == dialect_rules().end() && !is_of_source) return std::nullopt;
  const std::string flag = setting_flag(owner, name);
  return name == setting ? flag : flag + ' ' + shell_word(setting.substr(name.size() + kEquals.size()));
}

}  // namespace

std::string in_flag_terms(std::string_view message, const Arguments& arguments) {
  const auto is_given = [&](const Term& input) {
    return arguments.has(input.first) || arguments.source(input.first) != nullptr;
  };
  if (std::ranges::none_of(kInputs, is_given)) return std::string(message);
  const std::string_view owner = owner_of(message, arguments);
  std::string text;
  const auto replace = [&](size_t size, std::string_view with) {
    text += with;
    message.remove_prefix(size);
  };
  const auto keep = [&](size_t size) { replace(size, message.substr(0, size)); };
  while (!message.empty()) {
    const auto* const phrase =
        std::ranges::find_if(kPhrases, [&](const Term& term) { return message.starts_with(term.first); });
    const size_t closing = message.starts_with('`') ? message.find('`', 1) : std::string_view::npos;
    if (phrase != std::end(kPhrases)) {
      replace(phrase->first.size(), phrase->second);
    } else if (closing != std::string_view::npos) {
      replace(closing + 1,
              flag_for(message.substr(1, closing - 1), owner).value_or(std::string(message.substr(0, closing + 1))));
    } else if (message.starts_with("\n  ")) {
      keep(std::min(message.find('\n', 1), message.size()));  // the user's own expression
    } else {
      keep(message.starts_with('"') ? quoted_size(message) : 1);
    }
  }
  return text;
}

}  // namespace tenon
