#pragma once

#include <vector>

#include "tools/talend/item.hpp"

namespace tenon::talend {

/// The components of a run in which nothing fails, each after those that give it rows or start it.
[[nodiscard]] std::vector<const Component*> running_order(const Item& item);

/// Whether rows or a loop connect two components, so that Talend runs them at the same time.
[[nodiscard]] bool share_subjob(const Item& item, const Component& one, const Component& other);

}  // namespace tenon::talend
