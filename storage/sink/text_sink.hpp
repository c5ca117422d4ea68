#pragma once

#include <optional>

#include "storage/sink/compressor.hpp"
#include "storage/sink/file_sink.hpp"

namespace tenon {

/// The base of a sink whose encoder makes the very bytes of its file. It compresses them if the extension says so.
class TextSink : public FileSink {
 public:
  TextSink(const OutputSpec& output, const Job& job, const WriteLimits& limits);
  TextSink(const TextSink&) = delete;
  TextSink& operator=(const TextSink&) = delete;
  ~TextSink() override { salvage(); }

  void write(const Parcel& parcel, Deferred& deferred) final;
  void prepare() final;
  [[nodiscard]] size_t memory_bytes() const final;

 private:
  std::optional<Compressor> compressor_;
};

}  // namespace tenon
