#pragma once

#include "storage/sink/sink.hpp"
#include "storage/source/reader.hpp"

namespace tenon {

/// Reads `parts` in turn as JSON Lines. At most one is open at a time, and none while idle, unless it is a pipe.
[[nodiscard]] std::unique_ptr<Reader> open_jsonl_reader(const SourceSpec& source, std::vector<Part> parts,
                                                        const ReadLimits& limits);

/// Writes an object for each row, compressed if the extension says so. Throws JobError for a setting of delimited text.
[[nodiscard]] std::unique_ptr<Sink> open_jsonl_sink(const OutputSpec& output, const Job& job, const Schema& schema,
                                                    const WriteLimits& limits);

}  // namespace tenon
