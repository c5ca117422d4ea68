#pragma once

#include <memory>
#include <optional>

#include "core/join/wanted_keys.hpp"
#include "storage/source/reader.hpp"
#include "storage/store/store.hpp"

namespace tenon {

/// A source of canonical rows that each bring their own ordinal, as those of a store do.
class OrdinalReader : public Reader {
 public:
  /// Appends a row, with its line end, to a chunk's `raw`. `line` is how many ordinals lie before it in the chunk.
  static void pack(Bytes& raw, uint64_t line, std::string_view row);
  /// Reads what `pack` wrote. The chunk spans no lines, so each row's `line` is its ordinal.
  void decode(Chunk& chunk) const override;
};

/// Reads a store in the order of its pages: all of them, or only those that `wanted` keys can need.
///
/// It is one part, whose chunks span no lines. Where order matters, a caller sorts its rows by ordinal.
[[nodiscard]] std::unique_ptr<Reader> read_store(std::shared_ptr<const Store> store, Schema schema,
                                                 std::shared_ptr<const WantedKeys> wanted, const ReadLimits& limits);

/// The store that is itself a source: its `store` where it has no `path`, or a `path` that is a store's folder.
[[nodiscard]] std::optional<std::filesystem::path> store_as_source(const SourceSpec& source, const Job& job,
                                                                   const Publication* earlier = nullptr);

/// Reads all its rows. The source's `types`, `zone` and `decimal_mark` override the store's.
[[nodiscard]] std::unique_ptr<Reader> open_store_reader(const std::filesystem::path& folder, const SourceSpec& source,
                                                        const ReadLimits& limits);

}  // namespace tenon
