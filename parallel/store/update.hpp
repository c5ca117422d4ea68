#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/join/lookup_state.hpp"
#include "core/join/wanted_keys.hpp"
#include "parallel/runtime/feed.hpp"
#include "storage/store/store.hpp"

namespace tenon {

/// One atomic change to a store, at a cost in proportion to the keys that it touches.
///
/// The engine's Publication gets the writer's lock, and the store stays as it was until that commits.
class StoreUpdate {
 public:
  /// Waits for any other writer. Throws JobError for a folder that is neither missing, empty nor a store.
  StoreUpdate(Engine& engine, const std::filesystem::path& folder);
  StoreUpdate(const StoreUpdate&) = delete;
  StoreUpdate& operator=(const StoreUpdate&) = delete;
  ~StoreUpdate();

  /// Whether there is a store. If not, nothing but `create` may be called.
  [[nodiscard]] bool exists() const { return puts_ != nullptr; }
  /// Starts from an empty store. Of `lookup` it reads the key's and the range's columns, `compare`, `nulls_match`, and
  /// the dialect's `zone` and `decimal_mark`.
  void create(const Schema& schema, const LookupSpec& lookup);

  /// The store as it was found: its `schema()`, `layout`, `notes` and `next_ordinal`.
  [[nodiscard]] const Manifest& manifest() const { return manifest_; }

  /// Both read the rows of a store that was found, with all their columns and in no useful order, and can be rewound.
  /// A row's ordinal is `chunk.first_ordinal + chunk.lines_before(row)`, as for any source.
  [[nodiscard]] std::unique_ptr<Feed> all_rows();
  /// Every row whose key is in `changes`, and maybe others. It makes one pass over `changes`, which may be read again,
  /// and finds the key's columns among `names`, one for each of its own. A fault in it is left for a later pass to
  /// meet.
  [[nodiscard]] std::unique_ptr<Feed> rows_for(Feed& changes, std::vector<std::string> names);

  /// Adds the columns that `schema` has after the store's own. Every row that is to stay must then be put again.
  void widen(const Schema& schema);

  /// For a column whose new values need not fit the type that it had in Parquet or Arrow.
  void forget_exact_type(size_t column);

  /// Gives a row in canonical text, with no line end. An ordinal below `next_ordinal` replaces that row, which must
  /// keep its key; any other adds one. Ordinals may come in any order, each once.
  void put(uint64_t ordinal, std::string_view row);

  /// Gives `count` more rows, which `finish` reads once. Their ordinals follow the greatest so far. At most one call.
  void add(std::unique_ptr<Reader> rows, uint64_t count);

  /// Writes a generation with those rows and these notes, which is marked as merged into.
  /// Throws DataError for a row that does not fit the store's types.
  void finish(std::map<std::string, std::string> notes);

 private:
  class PutRows;

  void start(Manifest manifest);
  [[nodiscard]] std::unique_ptr<Feed> rows(std::optional<WantedKeys> wanted);

  Engine& engine_;
  Lease lease_;
  WriterLock& lock_;
  std::shared_ptr<const Store> base_;
  Manifest manifest_;
  std::unique_ptr<PutRows> puts_;
  std::unique_ptr<Reader> added_;
  std::optional<Marks> replaced_;
  uint64_t next_ordinal_ = 0;
};

}  // namespace tenon
