#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/job/setting.hpp"
#include "tenon/job.hpp"
#include "tenon/job_file.hpp"

// What the other layers need of a job, beyond what the public headers give.

namespace tenon {

/// Checks a source that is read apart from any job, as `validate` would check it in one. Throws JobError.
void validate(const SourceSpec& source);

/// Throws JobError, which starts with `place`, for an address or anything else that is not a local path.
void check_local_path(std::string place, std::string path);

/// Reads a count, or a share such as `1%`. Throws JobError.
[[nodiscard]] MissLimit read_miss_limit(const Setting& setting);

/// Whether `count` of `total` is more than `limit` allows.
[[nodiscard]] inline bool exceeds(uint64_t count, uint64_t total, const MissLimit& limit) {
  const auto number = static_cast<double>(count);
  return limit.percent ? number * 100 > limit.amount * static_cast<double>(total) : number > limit.amount;
}

/// Reads `join` and `match`, either of which may be null. A cross join takes every row unless `match` is given.
void read_join_and_match(const Setting* join, const Setting* match, LookupSpec& lookup);

/// What a `${` in a job's paths is: part of a file's name, as after `parse_job`, or a placeholder yet to be filled.
enum class PathsHold : uint8_t { text, placeholders };

[[nodiscard]] std::string to_toml(const Job& job, PathsHold paths);

/// Only those settings of `dialect` that say how typed values are spelt, which any kind of source has.
[[nodiscard]] Dialect spelling_of_values(const Dialect& dialect);

/// Whether any setting says how text divides into rows and fields.
[[nodiscard]] bool divides_text(const Dialect& dialect);

/// Reads `missing_columns`: whether they are null.
[[nodiscard]] bool read_missing_columns(const Setting& setting);

/// One setting of a Dialect. Job files and command lines both read theirs through these.
struct DialectRule {
  std::string_view name;
  std::string_view value_name;  ///< What help calls its value.
  std::string_view help;
  bool for_sources = true;
  bool for_outputs = true;
  void (*read)(const Setting& setting, Dialect& dialect) = nullptr;  ///< Throws JobError.
};

[[nodiscard]] std::span<const DialectRule> dialect_rules();

}  // namespace tenon
