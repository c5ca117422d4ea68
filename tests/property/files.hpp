#pragma once

#include "tests/property/random.hpp"
#include "tests/property/scenario.hpp"
#include "tests/support/folder.hpp"

namespace tenon::test {

/// Writes each table to `folder` as a random kind of file: plain, titled, in another encoding, compressed, JSON Lines,
/// a workbook, or Parquet where the build has that. It brings `scenario` into line with what a reader should find in
/// those files.
///
/// Returns the job to run. That is the scenario's, less the types that a file itself gives.
[[nodiscard]] Job write_tables(Scenario& scenario, const Folder& folder, Random& random);

/// Requires JSON Lines to hold the values of `csv`.
void check_jsonl(const std::string& lines, const std::string& csv);

/// Requires a Parquet file to hold the values of `csv`, each read with the type that its column has in that file.
void check_parquet(const Folder& folder, const std::string& path, const std::string& csv);

}  // namespace tenon::test
