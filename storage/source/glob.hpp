#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

// Globs as a shell reads them, with `**` for any number of folders. It enters neither hidden folders nor links.

namespace tenon {

[[nodiscard]] bool has_wildcards(std::string_view text);

/// A glob that matches only `text`.
[[nodiscard]] std::string escape_wildcards(std::string_view text);

/// Gives `visit` each match that is not a folder, spelt as `pattern` is: relative to `folder`, unless it is absolute.
/// They come in no order, and maybe twice. Throws SystemError for a folder that may hold one but cannot be listed.
void expand_glob(const std::filesystem::path& pattern, const std::filesystem::path& folder,
                 const std::function<void(const std::string&)>& visit);

/// Gives `visit` the data files at any depth of `folder`, relative to it and in no order. It follows links, and leaves
/// out what `is_data_path` does. Throws as `expand_glob` does.
void list_data_files(const std::filesystem::path& folder, const std::function<void(const std::string&)>& visit);

/// Whether no name in a relative path starts with `.` or `_`, apart from a partition such as `_key=value`.
[[nodiscard]] bool is_data_path(const std::filesystem::path& path);

/// How much of `match` is the folders above the first wildcard of `pattern`.
[[nodiscard]] size_t fixed_bytes(const std::filesystem::path& pattern, const std::filesystem::path& match);

/// Whether `pattern` would match `path`, if that existed. It looks only at their text.
[[nodiscard]] bool glob_matches(const std::filesystem::path& pattern, const std::filesystem::path& path);

}  // namespace tenon
