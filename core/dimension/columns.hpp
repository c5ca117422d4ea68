#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/rows/rows.hpp"
#include "tenon/merge.hpp"

// Which columns a merge's settings name, and which it gives a dimension that is new or lacks them.

namespace tenon {

/// The name of each column of the key in the dimension, and in the changes.
[[nodiscard]] Pairs key_names(const MergeSpec& spec, const Schema& changes);
/// The column of the versions' ends, inclusive or not.
[[nodiscard]] std::string end_name(const MergeSpec& spec);
/// The column for the time of a key's newest overwrite; empty under `--changed-at none`.
[[nodiscard]] std::string changed_at_name(const MergeSpec& spec);
/// Whether the settings ask for that column, and do not merely allow it.
[[nodiscard]] bool wants_changed_at(const MergeSpec& spec);

/// `type`, in the way that the source of `column` spells values.
[[nodiscard]] Type spelt_as(Type type, const Type& column);
/// The flag for what makes a cell mean something else once it is copied from one column to the other; empty if nothing.
[[nodiscard]] std::string_view spelling_difference(const Type& a, const Type& b);

/// The columns of a dimension that `--create` makes for these changes.
[[nodiscard]] Schema new_dimension(const MergeSpec& spec, const Schema& changes);

/// Appends the columns that `--add-columns` does. `has_use` marks those of the changes that need go nowhere.
void add_columns(const MergeSpec& spec, const Schema& changes, const std::vector<bool>& has_use, Schema& dimension);

/// Throws JobError unless the flags of `spec` would read a new file of these columns as it is written.
void check_reads_back(const MergeSpec& spec, const Schema& schema, Format format);

}  // namespace tenon
