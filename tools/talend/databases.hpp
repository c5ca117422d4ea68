#pragma once

#include "tools/talend/neighbours.hpp"

// The components that use a database. Each has its own address, or names a connection that has one.

namespace tenon::talend {

[[nodiscard]] Input read_query(Draft& draft, const Component& reader, const Link& link);

/// The key by which the target of `link` inserts or updates rows. Empty if it does something else with them.
[[nodiscard]] Fields upsert_key(const Item& item, const Link& link);

void write_table(Draft& draft, const Component& writer, Delivery rows);
/// Writes the rows to a file, and adds the step that merges it.
void write_dimension(Draft& draft, const Component& writer, Delivery rows);

void run_statement(Draft& draft, const Component& statement);

}  // namespace tenon::talend
