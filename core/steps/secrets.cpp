#include <algorithm>

#include "core/base/secrets.hpp"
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

Pairs without_secrets(const Params& params, const StepList& list) {
  Pairs shown;
  if (params.empty()) return shown;
  const std::string addresses = addresses_in(list);
  for (const auto& [name, param] : params) {
    const bool is_secret = uses_param(addresses, name) || looks_secret(name, param.text);
    shown.emplace_back(name, is_secret && !param.text.empty() ? kHidden : param.text);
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
