#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "storage/sink/file_sink.hpp"
#include "storage/source/reader.hpp"
#include "storage/source/stream.hpp"

// An output appends by writing a new file that starts with a copy of the old, and so is published as any other is.

namespace tenon {

/// The file that `output` would append to, which need not exist. A run locks it before it opens the sink.
/// Nothing for an output of another mode, a table, a pipe or a device.
[[nodiscard]] std::optional<std::filesystem::path> file_to_append_to(const OutputSpec& output, const Job& job);

/// The text that an output appends to.
class OldText {
 public:
  /// Null if there is none. What an earlier step wrote counts in place of what is published.
  [[nodiscard]] static std::unique_ptr<OldText> find(const OutputSpec& output, const Job& job,
                                                     const WriteLimits& limits);

  OldText(Part part, const std::string& encoding, size_t memory_cap);
  OldText(const OldText&) = delete;
  OldText& operator=(const OldText&) = delete;

  /// For a format to check that its rows will fit there. It may read as much as it likes, or take the stream.
  [[nodiscard]] TextStream& text() { return text_; }

  /// Gives `sink` the bytes of the file, and returns whether its last line has an end.
  /// Throws DataError for a compressed file that is damaged, or after which no reader would look for more.
  [[nodiscard]] bool copy_to(FileSink& sink);

 private:
  class Watched;

  Part part_;
  FileStamp stamp_;
  uint64_t bytes_read_ = 0;
  std::optional<TextStream> whole_;  ///< What `text_` reads. It goes once the file is copied, with its window.
  char last_byte_ = '\n';
  TextStream text_;
};

}  // namespace tenon
