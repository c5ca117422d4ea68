#pragma once

#include <memory>
#include <span>
#include <vector>

#include "storage/sink/sink.hpp"
#include "storage/source/reader.hpp"

// The one place that knows every kind of source and output, above the folders that read and write them.

namespace tenon {

/// Opens a source of `job` and reads its header. Buffers for its rows come with `next`, and go when it ends.
/// A store gives its rows in no useful order: see `put_in_file_order`.
/// Throws JobError for a wrong path or setting, and DataError for a header that cannot be read.
[[nodiscard]] std::unique_ptr<Reader> open_reader(const SourceSpec& source, const Job& job, const ReadLimits& limits);

/// Creates a hidden file for the output and writes the header. Missing parent folders come with `publish`.
[[nodiscard]] std::unique_ptr<Sink> open_sink(const OutputSpec& output, const Job& job, const Schema& schema,
                                              const WriteLimits& limits);

/// A sink that refuses the settings and values that a run's would, but leaves the output's path alone.
[[nodiscard]] std::unique_ptr<Sink> open_dry_sink(const OutputSpec& output, const Job& job, const Schema& schema,
                                                  const WriteLimits& limits);

/// Throws JobError for an extension such as `.xlsx`: delimited text under that name would only mislead.
void refuse_other_format(const OutputSpec& output);

/// Throws JobError if an output of `job` names one of `inputs`, or the same file as another, by whatever path or link,
/// or if the folder of a partitioned output holds anything but its partitions.
void check_output_paths(const Job& job, const std::vector<std::span<const Part>>& inputs);

/// Whether the sink of an output would rather have typed columns than text.
[[nodiscard]] bool takes_columns(const OutputSpec& output);

}  // namespace tenon
