#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "storage/file/file.hpp"
#include "storage/source/reader.hpp"
#include "tenon/job.hpp"

namespace tenon {

/// The files that a source's paths name, with those of each glob or folder in byte order. They are as they will be
/// once `earlier` is committed.
/// Throws JobError for a path that leads to no file, unless the source is `optional`, and SystemError as soon as the
/// list is too long for the cap.
[[nodiscard]] std::vector<Part> find_parts(const SourceSpec& source, const Job& job, size_t memory_cap = SIZE_MAX,
                                           const Publication* earlier = nullptr);

/// What messages call the Delta, Iceberg or Hudi table that `folder` is in, or nothing. Only the log of such a table
/// says which of its files count.
[[nodiscard]] std::string table_around(const std::filesystem::path& folder);

/// What it takes to hold a list of parts and to read through it, apart from the one that is open.
[[nodiscard]] size_t list_bytes(std::span<const Part> parts);

/// Whether the source's paths would name `file`, a path as a job gives it, if that existed.
[[nodiscard]] bool would_name(const SourceSpec& source, const Job& job, const std::string& file);

/// Whether a folder that the source reads would have `file` among its data. `file` is absolute, and has no links.
[[nodiscard]] bool is_in_folder_of(const SourceSpec& source, const Job& job, const std::filesystem::path& file);

/// Opens a part's file, or standard input. Messages give its name, and not the place where it waits to be published.
[[nodiscard]] File open_part(const Part& part);

/// What messages call a part.
[[nodiscard]] std::string describe(const Part& part);

}  // namespace tenon
