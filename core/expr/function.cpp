#include "core/expr/function.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/ascii.hpp"
#include "core/base/names.hpp"
#include "core/expr/kernels/kernels.hpp"

namespace tenon {
namespace {

/// What Java, Talend and SQL call things, where no likeness of spelling would lead to the name used here.
constexpr std::pair<std::string_view, std::string_view> kOtherNames[] = {
    {"concat", "+"},
    {"equals", "=="},
    {"if", "?:"},
    {"ifnull", "coalesce"},
    {"isEmpty", "== null"},
    {"isnull", "== null"},
    {"len", "length"},
    {"lpad", "pad_left"},
    {"max", "greatest"},
    {"min", "least"},
    {"nvl", "coalesce"},
    {"parseDate", "date"},
    {"parseInt", "int"},
    {"replaceAll", "regex_replace"},
    {"rpad", "pad_right"},
    {"split", "split_part"},
    {"substr", "substring"},
    {"toLowerCase", "lower"},
    {"toString", "text"},
    {"toUpperCase", "upper"},
};

/// Where several tables have forms of one name, those of the earlier table are tried first.
std::vector<Function> gather_functions() {
  std::vector<Function> all;
  for (const auto table :
       {kernels::logic_functions, kernels::compare_functions, kernels::convert_functions,
        kernels::number_pattern_functions, kernels::number_functions, kernels::text_functions,
        kernels::search_functions, kernels::regex_functions, kernels::time_functions, kernels::digest_functions}) {
    for (const Function& form : table()) {
      const auto last = std::ranges::find(all.rbegin(), all.rend(), form.name, &Function::name);
      all.insert(last == all.rend() ? all.end() : last.base(), form);
    }
  }
  return all;
}

std::string signature(const Function& function) {
  std::string list;
  for (const Parameter& parameter : function.parameters) {
    list += fmt::format("{}{}{}{}", list.empty() ? "" : ", ", parameter.name, parameter.fallback ? "?" : "",
                        parameter.repeats ? "..." : "");
  }
  return fmt::format("{}({})", function.name, list);
}

}  // namespace

std::span<const Function> all_functions() {
  static const std::vector<Function> kFunctions = gather_functions();
  return kFunctions;
}

std::span<const Function> find_function(std::string_view name) {
  const std::span<const Function> functions = all_functions();
  const auto is_named = [name](const Function& function) { return function.name == name; };
  const auto first = std::ranges::find_if(functions, is_named);
  return {first, std::find_if_not(first, functions.end(), is_named)};
}

std::string function_usage(std::span<const Function> forms) {
  std::string text;
  for (const Function& form : forms) text += (text.empty() ? " Write " : " or ") + signature(form);
  return text + ".";
}

std::string suggest_function(std::string_view unknown) {
  for (const auto& [other, ours] : kOtherNames) {
    if (ascii::equal_ignoring_case(unknown, other)) return fmt::format("Did you mean {}?", quote(ours));
  }
  std::vector<std::string> names;
  for (const Function& function : all_functions()) {
    const bool is_new = names.empty() || names.back() != function.name;
    if (is_new && is_plain_name(function.name)) names.emplace_back(function.name);
  }
  return suggest(unknown, names);
}

}  // namespace tenon
