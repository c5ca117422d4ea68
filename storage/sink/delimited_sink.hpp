#pragma once

#include <memory>

#include "storage/sink/sink.hpp"

namespace tenon {

/// Writes delimited text in the output's dialect, compressed if its extension says so.
[[nodiscard]] std::unique_ptr<Sink> open_delimited_sink(const OutputSpec& output, const Job& job, const Schema& schema,
                                                        const WriteLimits& limits);

}  // namespace tenon
