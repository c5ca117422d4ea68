#pragma once

#include <cstddef>

#include "tools/talend/item.hpp"

// Only a tMap becomes a job. So each other component that changes rows is first rewritten as the tMaps that do the
// same.

namespace tenon::talend {

/// Rewrites all that can be, and adds a tMap that copies rows wherever they would meet none. The item's own components
/// keep their positions.
void rewrite_as_maps(Item& item);

// Each of these is a `Translation::rewrite`.

void rewrite_join(Item& item, size_t position);
void rewrite_filter(Item& item, size_t position);
void rewrite_projection(Item& item, size_t position);
void rewrite_unique(Item& item, size_t position);
void rewrite_upsert(Item& item, size_t position);
void rewrite_java_row(Item& item, size_t position);

}  // namespace tenon::talend
