#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "storage/file/file.hpp"
#include "storage/file/format.hpp"
#include "storage/source/reader.hpp"

namespace tenon {

/// Bytes, in order.
class Stream {
 public:
  virtual ~Stream() = default;

  /// Reads into a buffer that is not empty, and returns how much: at least a byte, or 0 at the end.
  virtual size_t read(std::span<char> buffer) = 0;
};

/// Appends to `bytes` until it holds `size`. Returns false if the stream ended first.
[[nodiscard]] bool read_until(Stream& stream, Bytes& bytes, size_t size);

/// A stream whose next bytes can be looked at, and put back.
class Lookahead final : public Stream {
 public:
  explicit Lookahead(std::unique_ptr<Stream> source) : source_(std::move(source)) {}

  size_t read(std::span<char> buffer) override;

  /// The next `count` bytes, or all that are left. Any other call ends the life of the view.
  [[nodiscard]] std::string_view peek(size_t count);
  /// Passes over bytes that `peek` returned.
  void skip(size_t count) { taken_ += count; }
  void put_back(std::string_view bytes);

 private:
  size_t read_source(std::span<char> buffer);

  std::unique_ptr<Stream> source_;  ///< Null once it has ended.
  std::string ahead_;
  size_t taken_ = 0;
};

/// The stamp of a part's file. Standard input has the default one, as it is read only once. Throws SystemError.
[[nodiscard]] FileStamp stamp_of_part(const Part& part);

/// The bytes of a part, decompressed if its extension says so. A regular file must still be as `expected` after every
/// read. What is read of the file is added to `bytes_read`, which must outlive the stream.
[[nodiscard]] std::unique_ptr<Stream> open_bytes(const Part& part, const FileStamp& expected, uint64_t& bytes_read,
                                                 size_t memory_cap);

/// A file's bytes as UTF-8, without a byte-order mark.
struct TextStream {
  Lookahead text;        ///< What could not be converted arrives as bytes that are not valid UTF-8.
  std::string encoding;  ///< What it is converted from; empty for UTF-8.
  bool marked = false;   ///< Whether it had a byte-order mark.
};

/// A byte-order mark overrides `encoding`. Throws DataError, which names `name`, for a known kind of binary file.
[[nodiscard]] TextStream open_text(std::unique_ptr<Stream> source, const std::string& name, std::string encoding);

/// The bytes that `source` holds, through all its members. Reading throws DataError, which names `name`, where it is
/// damaged or cut off, and SystemError where it needs a larger window than `memory_cap` leaves room for.
[[nodiscard]] std::unique_ptr<Stream> decompress(std::unique_ptr<Stream> source, Compression compression,
                                                 const std::string& name, size_t memory_cap);

/// The most that such a stream holds.
[[nodiscard]] size_t decompression_bytes(Compression compression, size_t memory_cap);

}  // namespace tenon
