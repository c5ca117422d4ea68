#pragma once

#include <optional>

#include "storage/sink/compressor.hpp"
#include "storage/sink/file_sink.hpp"
#include "storage/sink/old_text.hpp"

namespace tenon {

/// The base of a sink whose encoder makes the very bytes of its file. It compresses them if the extension says so, and
/// puts them after the old text if the output appends.
class TextSink : public FileSink {
 public:
  /// `old` is the text that it appends to, if any, which the format has checked. `line_end` is as the file spells one.
  TextSink(const OutputSpec& output, const Job& job, const WriteLimits& limits, std::unique_ptr<OldText> old,
           std::string_view line_end);
  TextSink(const TextSink&) = delete;
  TextSink& operator=(const TextSink&) = delete;
  ~TextSink() override { salvage(); }

  void write(const Parcel& parcel, Deferred& deferred) override { put_later(parcel.text.view(), deferred); }
  void prepare() final;
  [[nodiscard]] size_t memory_bytes() const override;

 protected:
  /// As `append` and `append_later`, but through any compression.
  void put(std::string_view bytes, Deferred& deferred);
  void put_later(std::string_view bytes, Deferred& deferred);

  /// Whether its text follows other text, which has the header and any byte-order mark.
  [[nodiscard]] bool continues() const { return continues_; }

 private:
  bool continues_;
  std::optional<Compressor> compressor_;
};

}  // namespace tenon
