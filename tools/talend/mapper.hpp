#pragma once

#include "tools/talend/draft.hpp"

namespace tenon::talend {

/// Fills `draft` with the job that does what a component that maps does, along with its neighbours.
void import_mapper(Draft& draft, const Component& mapper);

}  // namespace tenon::talend
