#pragma once

#include <memory>

#include "storage/sink/sink.hpp"

namespace tenon {

class TableLoad;

/// Writes an output's `table` in the transaction that `limits.transactions` has for its database. Others see the rows
/// once that commits, and the sink's own `commit` does nothing. Throws JobError if the output does not suit the table.
///
/// The table is not touched before the first `write`, so a query that has started by then reads the old rows. Of the
/// outputs that share a database, the first sends its rows as they come. The others keep theirs in scratch until
/// `prepare`, so they load whole and in turn.
[[nodiscard]] std::unique_ptr<Sink> open_database_sink(const OutputSpec& output, const Job& job, const Schema& schema,
                                                       const WriteLimits& limits);
/// The same, for a load that its caller has planned.
[[nodiscard]] std::unique_ptr<Sink> open_database_sink(TableLoad load, const Schema& schema, const WriteLimits& limits);

/// Checks the output and its values in the same way, but only reads from the database.
[[nodiscard]] std::unique_ptr<Sink> open_dry_database_sink(const OutputSpec& output, const Job& job,
                                                           const Schema& schema, const WriteLimits& limits);

}  // namespace tenon
