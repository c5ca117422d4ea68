#include "storage/file/format.hpp"
#include "storage/formats/database/database_sink.hpp"
#include "storage/open/open.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

constexpr std::string_view kNullDevice = "/dev/null";

/// The output's own kind of sink, on the null device.
class DrySink final : public Sink {
 public:
  DrySink(OutputSpec output, const Job& job, const Schema& schema, const WriteLimits& limits) : path_(output.path) {
    refuse_other_format(output);
    const FileFormat format = format_of(output.path, output.format);
    output.format = format.format;
    if (format.format == Format::csv && output.dialect.long_delimiter.empty())
      output.dialect.delimiter = output.dialect.delimiter.value_or(format.delimiter);
    // Parquet refuses to be compressed, by the name of the file and before it makes one.
    if (format.format != Format::parquet || format.compression == Compression::none) output.path = kNullDevice;
    under_own_name([&] { sink_ = open_sink(output, job, schema, limits); });
    keeps_rows_ = format.format == Format::parquet;
  }

  [[nodiscard]] Encoder make_encoder() const override {
    return [this, encode = sink_->make_encoder()](Parcel& rows) { under_own_name([&] { encode(rows); }); };
  }
  void write(const Parcel& encoded, Deferred& deferred) override {
    if (keeps_rows_) under_own_name([&] { sink_->write(encoded, deferred); });
  }
  void prepare() override { sink_->prepare(); }
  [[nodiscard]] size_t memory_bytes() const override { return sink_->memory_bytes(); }

 private:
  template <typename Step>
  void under_own_name(Step step) const {
    try {
      step();
    } catch (const DataError& error) {
      std::string message = error.what();
      if (message.starts_with(kNullDevice)) message.replace(0, kNullDevice.size(), path_);
      throw DataError(message);
    }
  }

  std::string path_;
  std::unique_ptr<Sink> sink_;
  bool keeps_rows_ = false;  // whether writing can still refuse a value that encoding has passed
};

}  // namespace

std::unique_ptr<Sink> open_dry_sink(const OutputSpec& output, const Job& job, const Schema& schema,
                                    const WriteLimits& limits) {
  if (output.sink) return open_sink({.name = output.name, .path = std::string(kNullDevice)}, job, schema, limits);
  if (!output.database.empty()) return open_dry_database_sink(output, job, schema, limits);
  return std::make_unique<DrySink>(output, job, schema, limits);
}

}  // namespace tenon
