#include "storage/sink/text_sink.hpp"

#include "storage/file/format.hpp"

namespace tenon {

TextSink::TextSink(const OutputSpec& output, const Job& job, const WriteLimits& limits)
    : TextSink(output, job, limits, OldText::find(output, job, limits), "\n") {}

TextSink::TextSink(const OutputSpec& output, const Job& job, const WriteLimits& limits, std::unique_ptr<OldText> old,
                   std::string_view line_end)
    : FileSink(output, job, limits), continues_(limits.continues || old != nullptr) {
  const Compression compression = format_of(output.path).compression;
  if (compression != Compression::none) compressor_.emplace(compression, *this, limits);
  if (old == nullptr || old->copy_to(*this)) return;
  Parcel end;
  end.text.append(line_end);
  Deferred deferred;
  TextSink::write(end, deferred);
  run_now(deferred);
}

void TextSink::write(const Parcel& parcel, Deferred& deferred) {
  const std::string_view encoded = parcel.text.view();
  if (compressor_) return compressor_->append(encoded, deferred);
  // A stream gets every row before a fault, so none of its rows is left to a task that a failure might skip.
  if (is_stream()) return append(encoded);
  append_later(encoded, deferred);
}

void TextSink::prepare() {
  if (compressor_) compressor_->finish();
  FileSink::prepare();
}

size_t TextSink::memory_bytes() const {
  return FileSink::memory_bytes() + (compressor_ ? compressor_->memory_bytes() : 0);
}

}  // namespace tenon
