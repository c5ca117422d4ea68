#pragma once

#include <filesystem>
#include <memory>

#include "core/join/wanted_keys.hpp"
#include "parallel/runtime/feed.hpp"
#include "storage/store/store.hpp"

namespace tenon {

/// Whether a source has both a `store` and rows of its own to build it from.
[[nodiscard]] inline bool is_kept_as_store(const SourceSpec& source) {
  return !source.store.empty() && (!source.paths.empty() || !source.database.empty() || source.rows);
}

/// A feed of the store's rows in the order of its pages: all of them, or else those that `wanted` keys can need.
[[nodiscard]] std::unique_ptr<Feed> read_store(Engine& engine, std::shared_ptr<const Store> store, const Schema& schema,
                                               std::shared_ptr<const WantedKeys> wanted = nullptr);

/// If `feed` reads a store, sorts its rows by ordinal and replaces it by a feed of those, with the files and lines that
/// they were built from. Any other feed is in file order already.
void put_in_file_order(Engine& engine, std::unique_ptr<Feed>& feed);

/// Null where the store is missing, or `digest` shows it to be stale. Throws JobError if it has then been merged into.
[[nodiscard]] std::shared_ptr<const Store> find_fresh(const Engine& engine, const std::filesystem::path& folder,
                                                      const std::string& digest);

/// The store that a lookup's `store` names, built from `feed` first unless it already holds just that. It is
/// published at once, so that it outlasts a run that fails, but in a step only with all else that the steps write.
/// Throws JobError where building it would lose what has been merged in.
[[nodiscard]] std::shared_ptr<const Store> keep_store(Engine& engine, const Job& job, const Mapping& mapping,
                                                      const BoundLookup& lookup, std::unique_ptr<Feed>& feed);

/// Keeps the source of the job's one lookup, by its key's and range's columns. The rest of the job is not read.
std::shared_ptr<const Store> build_store(const Job& job, const RunOptions& options, Ledger& ledger);

/// Checks every byte of a store against its checksums, and that its pages hold what its manifest counts.
/// Throws SystemError for damage.
std::shared_ptr<const Store> verify_store(const std::filesystem::path& folder, const RunOptions& options,
                                          Ledger& ledger);

}  // namespace tenon
