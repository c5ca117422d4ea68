#include <fmt/format.h>

#include <cerrno>
#include <cstring>

#include "core/base/arena.hpp"
#include "core/rows/cell.hpp"
#include "storage/formats/arrow/arrow.hpp"
#include "storage/formats/arrow/nodes.hpp"

namespace tenon {
namespace {

/// What an exported stream holds.
struct Export {
  /// Runs a step of the stream, whose caller may be written in C.
  template <typename Step>
  static int attempt(ArrowArrayStream* stream, Step step) noexcept {
    Export& self = *static_cast<Export*>(stream->private_data);
    try {
      step(self);
      return 0;
    } catch (const std::exception& error) {
      self.error = error.what();
      return EIO;
    }
  }

  SharedSchema schema;
  std::function<SharedArray()> next;
  std::string error{};
};

bool has_null_rows(const ArrowArray& batch) {
  if (batch.null_count == 0 || batch.buffers[0] == nullptr) return false;
  const auto* const bits = static_cast<const uint8_t*>(batch.buffers[0]);
  for (int64_t slot = batch.offset; slot < batch.offset + batch.length; ++slot) {
    if ((bits[slot / 8] >> slot % 8 & 1) == 0) return true;
  }
  return false;
}

}  // namespace

void export_stream(SharedSchema schema, std::function<SharedArray()> next, ArrowArrayStream* out) {
  out->private_data = std::make_unique<Export>(Export{std::move(schema), std::move(next)}).release();
  out->get_schema = [](ArrowArrayStream* stream, ArrowSchema* copy) {
    return Export::attempt(stream, [copy](Export& self) { lend(self.schema, copy); });
  };
  out->get_next = [](ArrowArrayStream* stream, ArrowArray* copy) {
    *copy = {};
    return Export::attempt(stream, [copy](Export& self) {
      if (const SharedArray batch = self.next()) lend(batch, copy);
    });
  };
  out->get_last_error = [](ArrowArrayStream* stream) {
    return static_cast<Export*>(stream->private_data)->error.c_str();
  };
  out->release = [](ArrowArrayStream* stream) {
    const std::unique_ptr<Export> ended(static_cast<Export*>(stream->private_data));
    stream->release = nullptr;
  };
}

ArrowTable::ArrowTable(ArrowArrayStream* stream, const std::function<void()>& on_batch) {
  if (stream->release == nullptr) throw JobError("the Arrow stream has been read already. Make it again.");
  const std::shared_ptr<ArrowArrayStream> source = take_over(stream);
  const auto check = [&](int status) {
    if (status == 0) return;
    const char* const message = source->get_last_error(source.get());
    throw DataError(fmt::format("the Arrow stream failed: {}", message != nullptr ? message : std::strerror(status)));
  };
  ArrowSchema schema{};
  check(source->get_schema(source.get(), &schema));
  schema_ = take_over(&schema);
  if (std::string_view(schema_->format) != "+s") {
    throw JobError("the Arrow stream holds a single column. Give a table, whose columns have names.");
  }
  while (true) {
    ArrowArray batch{};
    check(source->get_next(source.get(), &batch));
    if (batch.release == nullptr) return;
    add_batch(take_over(&batch));
    if (on_batch) on_batch();
  }
}

void ArrowTable::start_batches(SharedSchema schema) {
  schema_ = std::move(schema);
  batches_.clear();
  rows_ = 0;
}

void ArrowTable::add_batch(SharedArray batch) {
  if (!schema_ || batch->n_children != schema_->n_children) {
    throw DataError("an Arrow batch has other columns than its schema. Give every batch the same.");
  }
  if (has_null_rows(*batch)) throw DataError("an Arrow batch has a row that is null as a whole. Drop such rows.");
  rows_ += static_cast<uint64_t>(batch->length);
  if (batch->length > 0) batches_.push_back(std::move(batch));
}

void ArrowTable::export_stream(ArrowArrayStream* out) const {
  if (!schema_) throw JobError("the table has no columns, since no run has written to it");
  const auto next = [batches = batches_, given = size_t{0}]() mutable {
    return given < batches.size() ? std::move(batches[given++]) : nullptr;
  };
  tenon::export_stream(schema_, next, out);
}

std::vector<std::string> ArrowTable::columns() const {
  std::vector<std::string> names;
  for (int64_t column = 0; schema_ && column < schema_->n_children; ++column) {
    const char* const name = schema_->children[column]->name;
    names.emplace_back(name != nullptr ? name : "");
  }
  return names;
}

RowSource::Cursor ArrowTable::open() const {
  struct Place {
    std::unique_ptr<Reader> reader;
    Chunk chunk;
    size_t row = 0;
    Arena unquoted;
    std::vector<std::string_view> cells;
  };
  const auto place = std::make_shared<Place>();
  place->reader = open_arrow_reader(*this, {.name = "a table"}, {.chunk_bytes = 64 * kKiB, .row_bytes = 16 * kMiB});
  return [place]() -> std::optional<Row> {
    const Rows& rows = place->chunk.rows;
    if (place->row == rows.size()) {
      if (!place->reader->next(place->chunk)) return std::nullopt;
      place->reader->decode(place->chunk);
      place->row = 0;
    }
    place->unquoted.clear();
    place->cells.clear();
    for (size_t column = 0; column < rows.width; ++column) {
      place->cells.push_back(cell_text(rows.cell(place->row, column), place->unquoted));
    }
    ++place->row;
    return place->cells;
  };
}

}  // namespace tenon
