#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tenon/rows.hpp"

// The structs of Arrow's C data and stream interfaces. Every library declares them alike, under these two guards.
// NOLINTBEGIN(readability-identifier-naming,cppcoreguidelines-macro-usage,modernize-macro-to-enum)
extern "C" {

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  int64_t flags;
  int64_t n_children;
  struct ArrowSchema** children;
  struct ArrowSchema* dictionary;
  void (*release)(struct ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void** buffers;
  struct ArrowArray** children;
  struct ArrowArray* dictionary;
  void (*release)(struct ArrowArray*);
  void* private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
  int (*get_schema)(struct ArrowArrayStream*, struct ArrowSchema* out);
  int (*get_next)(struct ArrowArrayStream*, struct ArrowArray* out);
  const char* (*get_last_error)(struct ArrowArrayStream*);
  void (*release)(struct ArrowArrayStream*);
  void* private_data;
};

#endif
}
// NOLINTEND(readability-identifier-naming,cppcoreguidelines-macro-usage,modernize-macro-to-enum)

namespace tenon {

/// Each is released with its last copy, and never changes.
using SharedSchema = std::shared_ptr<const ArrowSchema>;
using SharedArray = std::shared_ptr<const ArrowArray>;

/// Takes the rows of an output as record batches, under the contract of a RowSink. A copied column keeps its type.
///
/// Where one batch ends and the next begins depends on the cap. No cap counts a batch that has been handed over.
class ArrowSink : public RowSink {
 public:
  /// Called once in each run, before any batch.
  virtual void start_batches(SharedSchema schema) = 0;
  virtual void add_batch(SharedArray batch) = 0;
  /// Called after the last batch, before the run publishes its files. It may throw to stop that.
  virtual void end_batches() {}

 private:
  void add(Row /*row*/) final {}  // a run gives batches instead
};

/// Record batches held in memory, to give to a job as `SourceSpec::rows` or to receive from one as `OutputSpec::sink`.
///
/// A job reads the batches where they lie, and no cap counts them. Any number of threads and runs may read it while
/// nothing changes it.
class ArrowTable final : public RowSource, public ArrowSink {
 public:
  ArrowTable() = default;
  /// Takes over a stream and reads it to its end, on this thread. `on_batch` may throw to stop that.
  /// Throws DataError with the stream's own message if it fails, and JobError if it is not a stream of tables.
  explicit ArrowTable(ArrowArrayStream* stream, const std::function<void()>& on_batch = {});

  /// Drops every batch.
  void start_batches(SharedSchema schema) override;
  void add_batch(SharedArray batch) override;

  [[nodiscard]] uint64_t size() const { return rows_; }
  /// Null until the table has been started.
  [[nodiscard]] const SharedSchema& schema() const { return schema_; }
  [[nodiscard]] const std::vector<SharedArray>& batches() const { return batches_; }
  /// Makes a stream that shares the batches, and may outlast the table.
  void export_stream(ArrowArrayStream* out) const;

  [[nodiscard]] std::vector<std::string> columns() const override;
  /// Gives each value as a text output would spell it. The table must outlast the cursor.
  [[nodiscard]] Cursor open() const override;

 private:
  SharedSchema schema_;
  std::vector<SharedArray> batches_;
  uint64_t rows_ = 0;
};

/// Makes a stream of what `next` gives, until that is null. What `next` throws becomes the stream's error.
void export_stream(SharedSchema schema, std::function<SharedArray()> next, ArrowArrayStream* out);

}  // namespace tenon
