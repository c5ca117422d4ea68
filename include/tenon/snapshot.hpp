#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "tenon/job.hpp"
#include "tenon/ledger.hpp"
#include "tenon/rows.hpp"
#include "tenon/run.hpp"

namespace tenon {

/// What a store has for a batch of probes.
struct Answers {
  /// For one probe: `count` of `rows`, from `first` on, or else why there are none.
  struct Answer {
    size_t first = 0;
    size_t count = 0;
    Miss miss = Miss::none;
  };

  std::vector<Answer> probes;  ///< In the order asked.
  Table rows;                  ///< With every column of the store.
};

/// A store as it was when opened, whatever is built or merged into it later.
///
/// Copies share one open store. Any number of threads may use it.
class Snapshot {
 public:
  /// Throws JobError where the folder holds no store, and SystemError for a damaged one.
  explicit Snapshot(const std::filesystem::path& folder);

  [[nodiscard]] uint64_t size() const;
  [[nodiscard]] std::vector<std::string> columns() const;
  [[nodiscard]] std::vector<std::string> key_columns() const;
  [[nodiscard]] bool has_range() const;

  /// Finds each probe's rows by the rules of a lookup, and reads only the pages that can hold them.
  ///
  /// A probe has a cell for each of `key_columns`, spelt as in the store, and then one for `at` if it has a range.
  /// A call has the fixed cost of a small run, so ask for many at once. Throws as `run` does.
  [[nodiscard]] Answers probe(const RowSource& probes, Match match = Match::all, const RunOptions& options = {}) const;

  /// The job behind `probe`, for the caller to give outputs. Its main flow is `probes`, and its lookup is `store`.
  [[nodiscard]] Job probe_job(std::shared_ptr<const RowSource> probes, Match match = Match::all) const;

  /// A source that reads this snapshot, for a lookup or the main flow of any job.
  [[nodiscard]] SourceSpec source(std::string name) const;

 private:
  std::shared_ptr<const Store> store_;
};

}  // namespace tenon
