#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/job.hpp"

namespace tenon {

/// Why a probe found no candidate.
enum class Miss : uint8_t { none, null_key, no_key, before_first, gap, after_last, too_far, used_up, condition };

/// The word that `_reason` and the ledger use; empty for `none`.
[[nodiscard]] std::string_view to_string(Miss miss);

/// A count for each value of an enum whose last value is `kLast`.
template <auto kLast>
struct Counts {
  std::array<uint64_t, static_cast<size_t>(kLast) + 1> counts{};

  uint64_t& operator[](decltype(kLast) key) { return counts[static_cast<size_t>(key)]; }
  uint64_t operator[](decltype(kLast) key) const { return counts[static_cast<size_t>(key)]; }
  Counts& operator+=(const Counts& other) {
    for (size_t i = 0; i < counts.size(); ++i) counts[i] += other.counts[i];
    return *this;
  }
  [[nodiscard]] uint64_t total() const {
    uint64_t sum = 0;
    for (const uint64_t count : counts) sum += count;
    return sum;
  }
};

struct MainLedger {
  uint64_t read = 0;
  uint64_t blank_lines = 0;
  Counts<Fate::error> fates;
};

/// How many keys of each side a ledger keeps: enough to show that they are spelt differently.
inline constexpr size_t kSampleKeys = 3;

struct LookupLedger {
  std::string name;
  Plan plan = Plan::automatic;
  uint64_t rows = 0;  ///< Rows read, including those that the next three count.
  uint64_t excluded = 0;
  uint64_t malformed = 0;
  uint64_t empty_intervals = 0;
  uint64_t blank_lines = 0;
  uint64_t probes = 0;
  uint64_t matched = 0;
  uint64_t several = 0;
  Counts<Miss::condition> missed;
  uint64_t lookup_only = 0;              ///< Rows in the tail of a right or full join.
  std::vector<std::string> sample_keys;  ///< Its first few keys, ready to print.
  std::vector<std::string> missed_keys;  ///< The first few keys that it lacked, likewise.

  /// Adds the counts of the next chunk.
  void add(const LookupLedger& next);
};

struct OutputLedger {
  std::string name;
  uint64_t rows = 0;
  uint64_t main_rows = 0;
};

/// A rejected row, as an example of its kind.
struct SampleRow {
  std::string place;    ///< Its file and line, as messages give them.
  std::string message;  ///< Empty where its kind says it all.
  std::string text;     ///< The start of the main row as it was read, which need not be UTF-8.
};

/// The joined rows that were rejected in one place for one reason, whether or not an output caught them.
struct RejectLedger {
  Fate fate = Fate::unmatched;
  std::string lookup;  ///< The one that rejected them, if one did.
  Miss miss = Miss::none;
  uint64_t rows = 0;
  std::vector<SampleRow> samples;  ///< The first few, each from another main row.
};

/// What one row of a merge's changes did to its key.
enum class Effect : uint8_t {
  opened,
  changed,
  corrected,
  overwritten,
  deleted,
  inferred,
  filled,
  superseded,
  excluded,
  unchanged,
};

/// The word that the ledger uses.
[[nodiscard]] std::string_view to_string(Effect effect);

/// What a merge did. Every row of the changes has one effect.
struct MergeCounts {
  Counts<Effect::unchanged> effects;
  uint64_t open_keys = 0;    ///< Of a snapshot: the keys that had a version in force at its time.
  uint64_t closed_keys = 0;  ///< Those among them that it lacks.
  uint64_t edited_rows = 0;
  uint64_t added_rows = 0;

  MergeCounts& operator+=(const MergeCounts& other);
};

struct MergeLedger {
  MergeCounts counts;
  std::string dimension;
  std::string output;  ///< Where the result went instead, `-` for standard output. Empty if the dimension was updated.
  std::vector<std::string> added_columns;
};

/// What became of a step's SQL.
enum class SqlOutcome : uint8_t { failed, executed, skipped };

/// The word that the ledger uses.
[[nodiscard]] std::string_view to_string(SqlOutcome outcome);

struct PhaseLedger {
  std::string name;
  double seconds = 0;
  uint64_t peak_memory = 0;   ///< The process's peak resident bytes when the phase ended.
  double serial_seconds = 0;  ///< Spent in steps that run on one thread at a time, which more cores do not shorten.
};

/// The account of one run. After a failure it holds what was counted until then.
struct Ledger {
  std::string error;  ///< Empty after a run that succeeded.
  std::vector<std::string> warnings;
  MainLedger main;
  std::vector<LookupLedger> lookups;
  std::vector<OutputLedger> outputs;
  std::optional<MergeLedger> merge;  ///< Set by a merge, which leaves the three above empty.
  // These two are filled in only under `RunOptions::sample_rejects`.
  std::vector<RejectLedger> rejects;  ///< In the order in which they first occurred.
  uint64_t delivered_rows = 0;        ///< Joined rows that passed the `where` of a normal output.
  std::vector<PhaseLedger> phases;
  double seconds = 0;
  uint64_t memory_cap = 0;
  uint64_t peak_memory = 0;
  uint64_t bytes_spilled = 0;
  size_t threads = 0;
  std::string job{};      ///< The job's file, if it had one.
  std::string started{};  ///< As an ISO time in UTC.
  Pairs params{};         ///< With `***` for the value of a secret.
  /// Of a job with steps: one for each that was begun. They take the place of `main`, `lookups` and `outputs`.
  std::vector<Ledger> steps{};
  std::string step{};               ///< In one of those: the name of its step.
  std::optional<SqlOutcome> sql{};  ///< Set by a step of SQL.
};

/// The document that `--ledger` writes.
[[nodiscard]] std::string ledger_json(const Ledger& ledger);

}  // namespace tenon
