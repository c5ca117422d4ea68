#pragma once

#include <span>
#include <string>
#include <vector>

#include "tools/talend/draft.hpp"

namespace tenon::talend {

/// What became of the components of one Talend job. Each has a line in one of the lists.
struct Account {
  std::vector<std::string> placed;    ///< The steps that it is the origin of.
  std::vector<std::string> harmless;  ///< Why it is left out, where that loses no data.
  std::vector<std::string> lost;      ///< The same, where it may. Each trigger that is not kept has a line here too.
};

/// `own` are the components that Talend's job has, and `order` those that run when nothing fails.
[[nodiscard]] Account account_for(const Progress& progress, std::span<const Component> own,
                                  std::span<const Component* const> order);

}  // namespace tenon::talend
