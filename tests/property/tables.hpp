#pragma once

#include "tests/property/random.hpp"
#include "tests/property/scenario.hpp"

namespace tenon::test {

/// What the range columns of a scenario hold.
enum class Axis : uint8_t { number, time, ip };

/// Every table has the same columns, in a random order, so that any can be joined to any other:
///
/// - `k` and `j`: text keys. `k` varies in spaces, case and composition.
/// - `n`: a number with several spellings, of any numeric type or none.
/// - `v`: a small int for expressions, often zero.
/// - `t`, `lo` and `hi`: places on the axis, typed or not.
/// - `code` and `net`: text and networks, of which many are prefixes of others.
/// - `note`, which needs quoting, and an id whose column is named after the table.
///
/// Sets the path, types and dialect of `source`.
[[nodiscard]] Table generate_table(Random& random, SourceSpec& source, Axis axis, size_t rows, bool with_malformed);

/// The type that `source` gives a column; empty where it gives none.
[[nodiscard]] std::string type_of(const SourceSpec& source, const std::string& column);

/// `text` as a field of a CSV file, quoted only where it has to be.
[[nodiscard]] std::string csv_field(const std::string& text, char delimiter = ',', char quote = '"');

}  // namespace tenon::test
