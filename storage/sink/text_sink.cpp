#include "storage/sink/text_sink.hpp"

#include "storage/file/format.hpp"

namespace tenon {

TextSink::TextSink(const OutputSpec& output, const Job& job, const WriteLimits& limits, std::unique_ptr<OldText> old,
                   std::string_view line_end)
    : FileSink(output, job, limits), continues_(limits.continues || old != nullptr) {
  const Compression compression = format_of(output.path).compression;
  if (compression != Compression::none) compressor_.emplace(compression, *this, limits);
  if (old == nullptr || old->copy_to(*this)) return;
  Deferred deferred;
  put(line_end, deferred);
  run_now(deferred);
}

void TextSink::put(std::string_view bytes, Deferred& deferred) {
  if (compressor_) return compressor_->append(bytes, deferred);
  append(bytes);
}

void TextSink::put_later(std::string_view bytes, Deferred& deferred) {
  // A stream gets every row before a fault, so none of its rows is left to a task that a failure might skip.
  if (compressor_ || is_stream()) return put(bytes, deferred);
  append_later(bytes, deferred);
}

void TextSink::prepare() {
  if (compressor_) compressor_->finish();
  FileSink::prepare();
}

size_t TextSink::memory_bytes() const {
  return FileSink::memory_bytes() + (compressor_ ? compressor_->memory_bytes() : 0);
}

}  // namespace tenon
