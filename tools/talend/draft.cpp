#include "tools/talend/draft.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "core/base/names.hpp"
#include "core/value/parse.hpp"
#include "tenon/error.hpp"

namespace tenon::talend {
namespace {

constexpr size_t kLongestName = 100;  // two of them and an extension fit in a file's name

void add_once(std::vector<std::string>& list, std::string_view place, std::string_view text) {
  std::string entry = fmt::format("{}: {}", place, text);
  if (std::ranges::find(list, entry) == list.end()) list.push_back(std::move(entry));
}

/// Nothing where the value is missing, or is not of its type.
std::optional<Param> param_of(const ContextValue& value) {
  const std::string type = tenon_type(java_type(value.type));
  if (!value.text) return std::nullopt;
  const std::string& text = *value.text;
  if (type != "text" && (text.empty() || !parse_value(text, parse_type(type)))) return std::nullopt;
  int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  if (type == "bool" && text != "true" && text != "false") return std::nullopt;
  // Only a spelling that is surely TOML goes without quotes.
  return Param{text, type == "bool" || (type == "int" && text == std::to_string(number)) ? type : "text"};
}

}  // namespace

std::string safe_name(std::string_view name) {
  std::string safe(name.empty() ? "_" : name.substr(0, kLongestName));
  std::ranges::replace_if(
      safe, [](unsigned char byte) { return std::isalnum(byte) == 0; }, '_');
  return safe;
}

void Draft::note(std::string_view place, std::string_view difference) { add_once(notes, place, difference); }

void Draft::fail(std::string_view place, std::string_view reason) { add_once(failures, place, reason); }

bool Draft::attempt(std::string_view place, const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const JobError& error) {
    fail(place, error.what());
    return false;
  }
}

std::string Names::claim(const std::string& origin, std::string_view preferred) {
  std::string name = safe_name(preferred);
  for (size_t count = 2; origins_.try_emplace(name, origin).first->second != origin; ++count) {
    name = fmt::format("{}_{}", safe_name(preferred), count);
  }
  return name;
}

std::string Names::claim_new(std::string_view preferred) {
  return claim(fmt::format("number {}", origins_.size()), preferred);
}

void Draft::use(const Component& component) { progress.homes[&component].insert(step); }

const ContextValue& Draft::context_value(std::string_view variable) const {
  const auto found = item.context.find(variable);
  if (found == item.context.end()) throw JobError("the default context has no variable " + quote(variable));
  return found->second;
}

std::string Draft::context_param(std::string_view variable) {
  const ContextValue& value = context_value(variable);
  const std::string origin = "the context variable " + quote(value.name);
  // Jobs that call each other share a param only where they agree on its value.
  std::string name = progress.params.claim(origin + value.type + (value.text ? "=" + *value.text : ""), value.name);
  if (const std::optional<Param> param = param_of(value)) {
    job.params[name] = *param;
  } else {
    wanted[name] = origin + ", which is a secret or has no usable value";
  }
  return name;
}

std::string Draft::global_param(const std::string& key) {
  const std::string origin = fmt::format("globalMap.get({})", quote(key));
  for (const Trigger& trigger : item.triggers) {
    if (trigger.when == Trigger::When::each && key.starts_with(item.components[trigger.source].name + "_")) {
      throw JobError(origin + " changes with each turn of a loop");
    }
  }
  std::string name = progress.params.claim(origin, key);
  wanted[name] = origin + ", which must be the same for every row";
  return name;
}

std::string Draft::zone_param() {
  std::string name = progress.params.claim("the zone", "time_zone");
  job.params[name] = {"UTC"};
  note("param " + name, "the current date is the start of the run, in this zone; Talend used its machine's");
  return name;
}

std::string Draft::run_param(const std::string& variable) {
  const std::string origin = "Talend's own variable " + variable;
  std::string name = progress.params.claim(origin, variable);
  wanted[name] = origin;
  return name;
}

std::string Draft::text_param(const std::string& preferred, const std::string& text) {
  const std::string name = progress.params.claim(fmt::format("{} = {}", preferred, text), preferred);
  job.params[name] = {text};
  return "${" + name + "}";
}

std::string Draft::path_param(const std::string& flow, const std::string& path) {
  const std::string preferred = safe_name(flow + "_path");
  const std::string name =
      path.empty() ? progress.params.claim_new(preferred) : progress.params.claim("the path " + path, preferred);
  // The number that made the param's name unique does the same for the file's.
  job.params[name] = {
      path.empty() ? fmt::format("{}.{}{}.csv", progress.stem, safe_name(flow), name.substr(preferred.size())) : path};
  return "${" + name + "}";
}

std::string Draft::temp_path(const std::string& flow) {
  job.params[kTempParam] = {progress.stem + ".temp"};
  return fmt::format("${{{}}}/{}.csv", kTempParam, progress.temps.claim_new(flow));
}

}  // namespace tenon::talend
