#include "tools/talend/account.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>

#include "tenon/error.hpp"
#include "tools/talend/components.hpp"
#include "tools/talend/files.hpp"
#include "tools/talend/java.hpp"

namespace tenon::talend {
namespace {

/// Whether Java calls nothing but what prints, and what spells the values that it prints.
bool changes_nothing(const Java& java) {
  static const RE2 kQuietCall(
      R"(System\.(out|err)\.print(ln|f)?|System\.getProperty|globalMap\.get|TalendDate\.(get|format)\w+)"
      R"(|String\.(valueOf|format)|.*\.toString)");
  if (java.form == Java::Form::call) {
    const bool has_owner = java.text.starts_with('.') && java.parts[0].form == Java::Form::name;
    if (!RE2::FullMatch((has_owner ? java.parts[0].text : "") + java.text, kQuietCall)) return false;
  }
  return std::ranges::all_of(java.parts, changes_nothing);
}

bool only_prints(const Component& component) {
  try {
    return std::ranges::all_of(parse_statements(component.setting("CODE")), [](const Statement& statement) {
      return statement.target.empty() && changes_nothing(statement.value);
    });
  } catch (const JobError&) {
    return false;
  }
}

struct Absence {
  bool is_harmless = false;
  std::string reason;
};

Absence explain_absence(const Item& item, const Component& component, bool runs) {
  using Harmless = Translation::Harmless;
  const Translation& translation = translation_of(component);
  const bool has_rows = item.link_into(component) != nullptr || !item.links_out_of(component).empty();
  if (translation.harmless == Harmless::always) return {true, std::string(translation.reason)};
  if (translation.harmless == Harmless::if_it_only_prints && !has_rows && only_prints(component)) {
    return {true, "it only prints"};
  }
  if (!runs) return {translation.harmless == Harmless::after_failure, "it runs only after a failure or an event"};
  const bool needs_rows = component.maps || translation.rewrite != nullptr || translation.takes() ||
                          (translation.read != nullptr && !translation.calls);
  if (needs_rows && !has_rows) return {true, "no rows enter or leave it"};
  return {false, component.refusal.empty() ? std::string(translation.reason) : component.refusal};
}

}  // namespace

Account account_for(const Progress& progress, std::span<const Component> own, std::span<const Component* const> order) {
  const Item& item = progress.item;
  const auto runs = [&](const Component& component) { return std::ranges::count(order, &component) != 0; };
  Account account;
  for (const Component& component : own) {
    const std::string name = component.name.starts_with(component.kind)
                                 ? component.name
                                 : fmt::format("{} ({})", component.name, component.kind);
    if (const auto home = progress.homes.find(&component); home != progress.homes.end()) {
      account.placed.push_back(fmt::format("{}: {}", name, fmt::join(home->second, ", ")));
    } else if (const Absence absence = explain_absence(item, component, runs(component)); absence.is_harmless) {
      account.harmless.push_back(fmt::format("{}: {}", name, absence.reason));
    } else {
      account.lost.push_back(fmt::format("{}: it is left out; {}", name, absence.reason));
    }
  }
  for (const Trigger& trigger : item.triggers) {
    const Component& source = item.components[trigger.source];
    const Component& target = item.components[trigger.target];
    const bool loops = trigger.when == Trigger::When::each && file_list_of(item, target) != &source;
    if (!runs(source) || (!loops && trigger.when != Trigger::When::condition)) continue;
    account.lost.push_back(fmt::format("{}: Talend ran it {} {}, and steps run once each", target.name,
                                       loops ? "for each turn of" : "only on a condition from", source.name));
  }
  return account;
}

}  // namespace tenon::talend
