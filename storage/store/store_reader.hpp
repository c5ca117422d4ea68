#pragma once

#include <memory>
#include <optional>

#include "core/join/wanted_keys.hpp"
#include "storage/source/reader.hpp"
#include "storage/store/store.hpp"

namespace tenon {

/// What readers of rows with ordinals of their own have in common.
class OrdinalReader : public Reader {
 public:
  OrdinalReader(Schema schema, std::vector<Manifest::Origin> origins);

  [[nodiscard]] const Schema& schema() const override { return schema_; }
  [[nodiscard]] const std::vector<Part>& parts() const override { return parts_; }
  [[nodiscard]] uint64_t first_line(uint32_t part) const override { return origins_[part].first_line; }
  [[nodiscard]] bool can_rewind() const override { return true; }
  [[nodiscard]] size_t memory_bytes() const override { return 0; }

  /// Appends a row, with its line end, to a chunk's `raw`. `line` is how many ordinals lie before it in the chunk.
  static void pack(Bytes& raw, uint64_t line, std::string_view row);
  /// Reads what `pack` wrote. The chunk spans no lines, so each row's `line` is its ordinal.
  void decode(Chunk& chunk) const override;

 protected:
  [[nodiscard]] const std::vector<Manifest::Origin>& origins() const { return origins_; }
  void start_rows(Chunk& chunk) const;
  static void add_row(Chunk& chunk, uint64_t line, std::string_view row);
  static void end_rows(Chunk& chunk);

 private:
  Schema schema_;
  std::vector<Manifest::Origin> origins_;
  std::vector<Part> parts_;
};

/// Reads a store in the order of its pages: all of them, or only those that `wanted` keys can need.
///
/// It is one part, whose chunks span no lines. Where order matters, a caller sorts its rows by ordinal.
class StoreReader final : public OrdinalReader {
 public:
  StoreReader(std::shared_ptr<const Store> store, Schema schema, std::shared_ptr<const WantedKeys> wanted,
              const ReadLimits& limits);
  ~StoreReader() override;

  [[nodiscard]] const std::shared_ptr<const Store>& store() const { return store_; }

  bool next(Chunk& chunk) override;
  void decode(Chunk& chunk) const override;
  void rewind() override;
  [[nodiscard]] std::optional<uint64_t> size_hint() const override;
  [[nodiscard]] std::optional<double> fraction_read() const override;

 private:
  class Pass;
  class Decoders;

  std::shared_ptr<const Store> store_;
  std::shared_ptr<const WantedKeys> wanted_;
  size_t chunk_bytes_;
  std::unique_ptr<Pass> pass_;
  std::unique_ptr<Decoders> decoders_;
};

/// The store that is itself a source: its `store` where it has no `path`, or a `path` that is a store's folder.
[[nodiscard]] std::optional<std::filesystem::path> store_as_source(const SourceSpec& source, const Job& job);

/// A StoreReader of all its rows. The source's `types`, `zone` and `decimal_mark` override the store's.
[[nodiscard]] std::unique_ptr<Reader> open_store_reader(const std::filesystem::path& folder, const SourceSpec& source,
                                                        const ReadLimits& limits);

}  // namespace tenon
