#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/flags/command.hpp"
#include "tenon/job.hpp"

// The flags that describe sources and lookups, for the commands that have no job file.

namespace tenon {

/// The `NAME=EXPR` of each use of `flag`. Throws JobError.
[[nodiscard]] Pairs read_computed(const Arguments& arguments, std::string_view flag);

/// The columns of `--from`, `--next` or `--nearest`, and of `--until` or `--through`; nothing where none is given.
/// Throws JobError.
[[nodiscard]] std::optional<RangeSpec> read_bound_flags(const Arguments& arguments);

/// Reads `--compare`, `--nulls-match` and `--skip-malformed`. Throws JobError.
void read_row_flags(const Arguments& arguments, LookupSpec& lookup);

/// A source that `--type` may be about.
struct TypeTarget {
  SourceSpec* source = nullptr;
  std::vector<std::string> named_columns;  ///< Those that other flags say it has.
};

/// Adds each `--type COLUMN=TYPE` to the `types` of every target that has the column, or for `SOURCE.COLUMN=TYPE` to
/// that one. It reads the header of a file to find out. A pipe can be read only once, so it gets the types of its
/// named columns and those that no file claims. Throws Error.
void read_type_flags(const Arguments& arguments, const Job& job, std::span<const TypeTarget> targets);

}  // namespace tenon
