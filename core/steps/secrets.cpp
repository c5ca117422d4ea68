#include <re2/re2.h>

#include <algorithm>

#include "core/job/placeholders.hpp"
#include "core/steps/steps.hpp"

namespace tenon {
namespace {

constexpr std::string_view kHidden = "***";

/// Every `database` setting of the steps, run together.
std::string addresses_in(const StepList& list) {
  std::string addresses;
  for (const JobStep& step : list.steps) {
    for (const std::string_view database : databases_of(step)) (addresses += database) += ' ';
  }
  return addresses;
}

/// To hide a harmless param costs little, so each test errs that way.
bool is_secret(const std::string& name, const Param& param, std::string_view addresses) {
  static const RE2 kName("(?i)pass|pwd|secret|token|credential|salt|pepper|key$", RE2::Latin1);
  static const RE2 kValue("(?i)://|^odbc:|(pwd|password)\\s*=", RE2::Latin1);
  return uses_param(addresses, name) || RE2::PartialMatch(name, kName) || RE2::PartialMatch(param.text, kValue);
}

Pairs without_secrets(const Params& params, const StepList& list) {
  Pairs shown;
  if (params.empty()) return shown;
  const std::string addresses = addresses_in(list);
  for (const auto& [name, param] : params) {
    shown.emplace_back(name, !param.text.empty() && is_secret(name, param, addresses) ? kHidden : param.text);
  }
  return shown;
}

}  // namespace

Ledger start_ledger(const StepList& list) {
  Ledger ledger{.job = list.file, .params = without_secrets(list.params, list)};
  if (!has_steps(list) && std::holds_alternative<MergeSpec>(list.steps.front().work)) ledger.merge.emplace();
  return ledger;
}

Ledger start_ledger(const StepList& list, const JobStep& step) {
  Ledger ledger{.step = step.name};
  if (std::holds_alternative<MergeSpec>(step.work)) ledger.merge.emplace();
  if (std::holds_alternative<SqlSpec>(step.work)) ledger.sql = SqlOutcome::failed;
  if (const auto* const job = std::get_if<Job>(&step.work)) {
    Params own = job->params;
    std::erase_if(
        own, [&](const auto& param) { return list.params.contains(param.first) || param.second.text == kTempFolder; });
    ledger.job = job->file;
    ledger.params = without_secrets(own, list);
  }
  return ledger;
}

}  // namespace tenon
