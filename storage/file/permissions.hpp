#pragma once

#include <filesystem>

#include "storage/file/file.hpp"

namespace tenon {

/// Gives a new file or folder the owner, group, mode and access list of the one that it will replace, as far as this
/// user and file system allow, and never so that others could do more with it. Does nothing if `from` is missing.
void copy_permissions(const std::filesystem::path& from, const File& to);

}  // namespace tenon
