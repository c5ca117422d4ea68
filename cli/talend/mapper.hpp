#pragma once

#include "cli/talend/draft.hpp"

namespace tenon::talend {

/// Fills `draft` with the job that does what a tMap or tJoin does.
void import_mapper(const Component& mapper, Draft& draft);

}  // namespace tenon::talend
