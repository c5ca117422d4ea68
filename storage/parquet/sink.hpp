#pragma once

#include <memory>

#include "storage/sink/sink.hpp"

namespace tenon {

[[nodiscard]] std::unique_ptr<Sink> open_parquet_sink(const OutputSpec& output, const Job& job, const Schema& schema,
                                                      const WriteLimits& limits);

}  // namespace tenon
