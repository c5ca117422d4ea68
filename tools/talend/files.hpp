#pragma once

#include "tools/talend/neighbours.hpp"

// The components that read and write files.

namespace tenon::talend {

[[nodiscard]] Input read_delimited(Draft& draft, const Component& file, const Link& link);
[[nodiscard]] Input read_positional(Draft& draft, const Component& file, const Link& link);
[[nodiscard]] Input read_workbook(Draft& draft, const Component& file, const Link& link);

void write_delimited(Draft& draft, const Component& file, Delivery rows);
void write_log(Draft& draft, const Component& log, Delivery rows);

/// The tFileList that starts `file` for each of its files, where that is the one that `file` reads; or else null.
[[nodiscard]] const Component* file_list_of(const Item& item, const Component& file);

/// Whether it reads only its first rows. Only a main flow can do that.
[[nodiscard]] bool has_limit(const Component& file);

}  // namespace tenon::talend
