#pragma once

#include <parquet/metadata.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "storage/formats/parquet/chunk_encoder.hpp"
#include "storage/formats/parquet/group_queue.hpp"
#include "storage/source/alignment.hpp"

// Where an output gets every row of a Parquet source once and in order, it can take a copied column's pages as they
// are. They are then neither unpacked nor packed again, which is most of the cost of Parquet. The output's row groups
// are then the source's.

namespace tenon {

/// The files of a source, as its reader holds them.
struct ParquetFiles {
  std::span<const SeekablePart> parts;
  std::span<const Alignment> alignments;
  std::span<const Coding> codings;
  PagePool& pool;
  size_t memory_cap;
};

/// Goes through the row groups of a source that have rows. Throws DataError for a damaged footer.
class SourceGroups {
 public:
  explicit SourceGroups(const ParquetFiles& files) : files_(files) {}

  /// Nothing after the last.
  [[nodiscard]] std::optional<OpenGroup> next();
  /// Where a column of the source is in a group's file. It must be there.
  [[nodiscard]] uint32_t field_of(const OpenGroup& group, size_t column) const {
    return files_.alignments[group.part].field_of(column).value();
  }

 private:
  ParquetFiles files_;
  OpenGroup next_;
};

/// Forgets each of the source's `columns` unless an output with this codec could have written its pages, and they are
/// in row groups of a good size. That depends on the files alone.
void keep_copyable(const ParquetFiles& files, parquet::Compression::type codec,
                   std::span<std::optional<uint32_t>> columns);

/// Copies the pages of one column of a row group, and fills in what an output's footer needs to know of them.
///
/// It verifies their checksums, and gives one to any that has none.
class PageCopier {
 public:
  PageCopier(OpenGroup group, uint32_t field, EncodedChunk& chunk);

  /// Hands the next page to `put`, and returns its size, or 0 after the last. Throws DataError for damage.
  size_t copy_page(const std::function<void(std::string_view)>& put);

 private:
  OpenGroup group_;
  uint32_t field_;
  EncodedChunk& chunk_;
  std::optional<PageStream> pages_;
};

}  // namespace tenon
