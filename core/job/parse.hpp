#pragma once

#include <string_view>

#include "core/job/setting.hpp"
#include "tenon/job_file.hpp"

// The steps of `parse_job`, for a caller whose settings need not come from TOML.

namespace tenon {

/// Reads a job's settings, and leaves `validate` to the caller, who may first add rows in memory. `text` is any
/// spelling of the document, in which to look for the uses of a param. `shared` are as for `read_params`.
/// Throws JobError.
[[nodiscard]] Job read_job(const Setting& document, std::string_view text, const JobContext& context,
                           const Params& shared = {});

/// Those of `[params]`, which may be null, with `shared` and then the context's laid over them. Each keeps its first
/// type.
[[nodiscard]] Params read_params(const Setting* table, const Params& shared, const JobContext& context);

/// Throws JobError if the context gives a param that `text` never uses, and whose name is nearly one of `declared`.
void refuse_near_misses(const Params& declared, std::string_view text, const JobContext& context);

/// Throws JobError for a file in which an import has marked parts that it could not translate.
void refuse_untranslated(const Setting& document);

/// The tables of `[[name]]`, which may be null.
[[nodiscard]] std::span<const Setting> repeated(const Setting* setting);

/// A param that has the type of its setting.
[[nodiscard]] Param read_param(const Setting& setting);

}  // namespace tenon
