#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "core/rows/chunk.hpp"
#include "core/rows/rows.hpp"
#include "core/rows/statistics.hpp"
#include "tenon/error.hpp"
#include "tenon/job.hpp"

namespace tenon {

class Publication;
class Transactions;

/// One file of a source, or its query. A glob may have a great many, so it is kept small.
struct Part {
  static constexpr size_t kNamedInFull = SIZE_MAX;

  std::string name;                                       ///< As the job names it; for `_file` and messages.
  std::shared_ptr<const std::filesystem::path> folder{};  ///< What `name` is relative to; null where there is no file.
  uint64_t first_line = 1;  ///< Where its rows begin. Known once `Reader::next` has reached it.
  /// Where, in `name`, the folders that may be partitions begin: below a folder that is read, or a glob's fixed part.
  size_t partitions_at = kNamedInFull;
  /// Where its bytes are, if an earlier step wrote it and it is not yet published.
  std::shared_ptr<const std::filesystem::path> pending{};

  /// Where its name leads. Empty where there is no file.
  [[nodiscard]] std::filesystem::path named_path() const { return folder ? *folder / name : std::filesystem::path(); }
  /// What to open.
  [[nodiscard]] std::filesystem::path path() const { return pending ? *pending : named_path(); }
};

/// A point between two rows of plain delimited files, or two row groups of Parquet. By default it is the very start.
struct Cut {
  uint32_t part = 0;
  uint64_t offset = 0;  ///< Of the next row in its file, or the number of its group; 0 for where the rows begin.
  uint64_t line = 0;    ///< Of that row, unless `offset` is 0.
  uint64_t rows_before = 0;
};

inline constexpr Cut kEndOfSource{.part = UINT32_MAX};

/// The rows between two cuts.
struct Share {
  Cut begin;
  Cut end = kEndOfSource;
};

struct ReadLimits {
  size_t chunk_bytes = 0;  ///< A chunk holds about this much text, or one row if that is more.
  size_t row_bytes = 0;    ///< A longer row is an error, found without buffering more than this.
  size_t memory_cap = 0;   ///< The cap of the whole run, for a format that needs a share of it.
  size_t threads = 1;
  std::string_view temp{};  ///< As `scratch_folder` takes it. It lasts for the run.
  std::stop_token stop{};   ///< The run's. A reader that waits for a server gives up when it is requested.
  bool typed = false;       ///< Lets a reader give typed columns in place of text. If it will, its schema has codings.
  const Publication* publication = nullptr;  ///< What earlier steps wrote, to be read in place of what is published.
  Transactions* transactions = nullptr;      ///< The run's. A query sees what they have written.
};

/// What a pass needs of a source.
struct ReadScope {
  /// Which of the used columns it reads; empty for all. Whatever a reader leaves null, it cuts the same chunks.
  std::vector<bool> columns;
  /// Only for regular files, uncompressed and delimited or else Parquet. The pass throws JobError for text that is not
  /// UTF-8.
  std::optional<Share> share;
  /// Lets `next` leave a stretch of a file to `decode`, which then reads it and guesses where its rows begin.
  /// The caller must then use `confirm` and `resume`.
  bool may_guess = false;
  /// If it is set, a reader that has statistics may pass over the rows that this lets it.
  Sieve sieve{};
};

/// How the columns of a source's files may differ. By default they may not.
struct Leeway {
  bool null_missing = false;  ///< Whether a file may lack any column.
  /// Set where the job names every column that it reads, to which those are. Any other may come and go.
  std::optional<std::vector<bool>> named{};
};

/// The end of a source's next row cannot be found, so nothing after it can be read. The reader does not count lines,
/// so its caller adds the place.
struct EndlessRow : DataError {
  using DataError::DataError;
};

struct Layout;
struct ParquetFiles;

/// Turns a source into chunks of rows.
///
/// `next` does the little that must be done in order, and `decode` the rest, on any number of threads.
/// Neither checks values against their types: the engine does. A new reader is ready for one pass over everything.
class Reader {
 public:
  virtual ~Reader() = default;

  /// Every column, with the source's `types`, `decimal_mark` and `zone` applied.
  [[nodiscard]] const Schema& schema() const { return schema_; }
  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }
  [[nodiscard]] Format format() const { return format_; }
  /// The store that it reads, if it gives that store's rows in the order of its pages.
  [[nodiscard]] std::shared_ptr<const Store> store() const { return store_; }
  /// The layout of a source that is one delimited file; null for any other.
  [[nodiscard]] const Layout* layout() const { return layout_; }
  /// The files of a typed Parquet source, whose pages an output may copy; null for any other.
  [[nodiscard]] const ParquetFiles* parquet_files() const { return parquet_files_; }
  /// The rows above the first that it gives, where it reads only a share of the source.
  [[nodiscard]] uint64_t rows_before() const { return rows_before_; }
  /// Whether a second pass works, and costs no more than reading a copy would. The engine spools any other source.
  [[nodiscard]] bool can_rewind() const { return can_rewind_; }
  /// Roughly how many bytes of canonical text the source holds, where that can be known.
  [[nodiscard]] std::optional<uint64_t> size_hint() const { return sizes().text_bytes; }
  /// The most that it holds between calls, beyond one chunk: decompression windows, row groups.
  [[nodiscard]] size_t memory_bytes() const { return sizes().memory_bytes; }

  /// For Parquet, the start of each row group, and last the end of the source with its number of rows. Else empty.
  [[nodiscard]] virtual std::vector<Cut> group_starts() const { return {}; }

  /// Says, before the first pass, which columns the job reads. The reader may leave the others null.
  virtual void use_columns(const std::vector<bool>& /*used*/) {}
  /// Says, before the first pass, that the job names the columns that it reads, and so would not miss a new one.
  void ignore_other_columns(const std::vector<bool>& named) { leeway_.named = named; }
  /// What the ledger should say of the files that were opened since the last call. Called in order, as `next` is.
  [[nodiscard]] std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }
  /// Starts from the beginning. Any pass throws SystemError if the source has changed since it was opened.
  virtual void start_pass(const ReadScope& scope) = 0;

  /// Sets `chunk.part`, and `chunk.raw` or `chunk.work`, or returns false at the end. Every pass cuts the same chunks.
  /// Throws DataError for a fault that leaves no way to go on, once all rows before it have been returned.
  virtual bool next(Chunk& chunk) = 0;
  /// Fills in the rows of a chunk from what `next` set, and may take the buffer of `raw` for them.
  virtual void decode(Chunk& chunk) const = 0;
  /// Does work that later calls of `next` would have to do in order. Any thread may call it during a pass.
  virtual void read_ahead() {}
  /// How much of this pass `next` has returned, from 0 to 1, where that can be known.
  [[nodiscard]] virtual std::optional<double> fraction_read() const { return std::nullopt; }

  /// Called in order for each decoded chunk. One that fails was a wrong guess, to be dropped: its rows will come again.
  [[nodiscard]] virtual bool confirm(const Chunk& /*chunk*/) { return true; }
  /// Called once `next` has returned false and no chunk is left to confirm. Returns whether `next` has more after all.
  [[nodiscard]] virtual bool resume() { return false; }

 protected:
  struct Sizes {
    std::optional<uint64_t> text_bytes;
    size_t memory_bytes = 0;
  };

  /// A reader overrides it only if its sizes depend on the used columns.
  [[nodiscard]] virtual Sizes sizes() const { return sizes_; }

  // A reader sets these as it opens its source.
  Schema schema_;
  std::vector<Part> parts_;
  Format format_ = Format::csv;
  std::shared_ptr<const Store> store_;
  const Layout* layout_ = nullptr;
  const ParquetFiles* parquet_files_ = nullptr;
  uint64_t rows_before_ = 0;
  bool can_rewind_ = true;
  Sizes sizes_;
  Leeway leeway_;
  std::vector<std::string> warnings_;
};

/// Applies a source's `types`, `decimal_mark` and `zone` to the columns that it has. Throws JobError.
void apply_types(const SourceSpec& source, Schema& schema);

}  // namespace tenon
