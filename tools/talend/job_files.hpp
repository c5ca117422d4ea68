#pragma once

#include <span>
#include <string>
#include <vector>

#include "tools/talend/account.hpp"
#include "tools/talend/draft.hpp"
#include "tools/talend/import.hpp"

// The files that an import writes. Each is checked as a run would check it, and says first what its reader must know.

namespace tenon::talend {

/// The steps of a Talend job, and of those that it calls.
struct Outline {
  Params params;
  std::vector<StepOutline> steps;
  Account account;
  std::vector<std::string> notes;
  std::map<std::string, std::string> wanted;  ///< As a Draft's, for all the steps.
};

/// `origin` says what it was imported from.
[[nodiscard]] ImportedFile job_file(Draft& draft, std::string name, const std::string& origin);

/// `jobs` are the files that its steps name.
[[nodiscard]] ImportedFile list_file(Outline outline, std::string name, const std::string& origin,
                                     std::span<const ImportedFile> jobs);

}  // namespace tenon::talend
