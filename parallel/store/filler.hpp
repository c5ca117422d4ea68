#pragma once

#include <functional>
#include <optional>

#include "core/dimension/survey.hpp"
#include "core/join/lookup_state.hpp"
#include "core/join/wanted_keys.hpp"
#include "parallel/runtime/feed.hpp"
#include "parallel/spill/sorter.hpp"
#include "storage/store/store.hpp"

namespace tenon {

/// Writes rows into a store, in two steps: sort them as its pages are, and then cut each range of hashes into pages.
class StoreFiller {
 public:
  struct Input {
    Feed& feed;
    /// Ordinals of rows that `manifest` has counted, and that are now dropped. Its other rows are counted already.
    const Marks* replaced = nullptr;
    /// Gets the hash of each row, and is reset if they are too many.
    std::optional<WantedKeys>* hashes = nullptr;
    /// Gets the newest bound and the open end, where the range has two.
    Survey* survey = nullptr;
  };

  /// Rows are read as `lookup` reads them, and counted in `manifest`.
  StoreFiller(Engine& engine, const Mapping& mapping, const BoundLookup& lookup, Manifest& manifest,
              std::optional<uint64_t> expected_bytes);

  /// Makes a pass over some rows. Throws DataError as loading the lookup would.
  void add(const Input& input);

  /// Makes the lock's next generation of the rows. With a `base`, each hash's rows replace those that it has there.
  std::shared_ptr<const Store> write(WriterLock& lock, const Store* base);

 private:
  class Placer;

  void note_checks();
  void train();

  Engine& engine_;
  const Mapping& mapping_;
  const BoundLookup& lookup_;
  Manifest& manifest_;
  bool has_clocks_;  // whether an untyped bound is more than a date
  Sorter sorter_;
};

}  // namespace tenon
