#pragma once

#include <vector>

#include "tools/talend/item.hpp"

namespace tenon::talend {

/// The components of a run in which nothing fails, each after those that give it rows or start it.
[[nodiscard]] std::vector<const Component*> running_order(const Item& item);

}  // namespace tenon::talend
