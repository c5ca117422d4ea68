#include "core/job/placeholders.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "core/base/names.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

constexpr std::string_view kOpen = "${";
constexpr std::string_view kEscapedOpen = "$${";
constexpr std::string_view kEnvironmentPrefix = "env.";

}  // namespace

std::string fill_placeholders(std::string_view text, const std::function<std::string(const std::string&)>& value_of) {
  std::string filled;
  while (!text.empty()) {
    if (text.starts_with(kEscapedOpen)) {
      filled += kOpen;
      text.remove_prefix(kEscapedOpen.size());
    } else if (text.starts_with(kOpen)) {
      const size_t close = text.find('}');
      if (close == std::string_view::npos) throw JobError("a ${ has no closing }. Write $${ for the characters ${.");
      filled += value_of(std::string(text.substr(kOpen.size(), close - kOpen.size())));
      text.remove_prefix(close + 1);
    } else {
      filled += text.front();
      text.remove_prefix(1);
    }
  }
  return filled;
}

std::string escape_placeholders(std::string_view text) {
  std::string escaped;
  for (; !text.empty(); text.remove_prefix(1)) {
    if (text.starts_with(kOpen)) escaped += '$';
    escaped += text.front();
  }
  return escaped;
}

const Param* sole_param(std::string_view text, const Params& params) {
  if (!text.starts_with(kOpen) || !text.ends_with('}')) return nullptr;
  const auto found = params.find(text.substr(kOpen.size(), text.size() - kOpen.size() - 1));
  return found == params.end() ? nullptr : &found->second;
}

std::vector<std::string> key_placeholders(std::string_view query) {
  std::vector<std::string> columns;
  // An unclosed placeholder is reported, with its place, when the query is read.
  static_cast<void>(fill_placeholders(query.substr(0, query.rfind('}') + 1), [&](const std::string& name) {
    if (name.starts_with(kKeysPrefix)) columns.push_back(name.substr(kKeysPrefix.size()));
    return std::string();
  }));
  return columns;
}

bool uses_param(std::string_view job_text, const std::string& name) {
  const RE2 use(fmt::format(R"(\$\{{{0}\}}|params`?\s*\.\s*`?{0}([^\w\x80-\xff]|$))", RE2::QuoteMeta(name)),
                RE2::Latin1);
  return RE2::PartialMatch({job_text.data(), job_text.size()}, use);
}

std::string placeholder_value(const std::string& name, const Job& job, const Environment& environment) {
  if (name.starts_with(kEnvironmentPrefix)) {
    const std::string variable = name.substr(kEnvironmentPrefix.size());
    std::optional<std::string> value = environment ? environment(variable) : std::nullopt;
    if (!value) throw JobError(fmt::format("the environment variable {} is not set", quote(variable)));
    return *std::move(value);
  }
  if (const auto found = job.params.find(name); found != job.params.end()) return found->second.text;

  std::vector<std::string> names;
  names.reserve(job.params.size());
  for (const auto& [known, param] : job.params) names.push_back(known);
  throw JobError(fmt::format("unknown param {}; give it in [params] or with --set.{}", quote(name),
                             names.empty() ? "" : " " + suggest(name, names)));
}

}  // namespace tenon
