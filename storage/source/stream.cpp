#include "storage/source/stream.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/bytes.hpp"
#include "storage/file/transcoder.hpp"
#include "storage/source/parts.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

using namespace std::string_view_literals;

struct ByteOrderMark {
  std::string_view bytes;
  std::string_view encoding;
};

constexpr auto kMarks = std::to_array<ByteOrderMark>({
    {"\xef\xbb\xbf", kUtf8},
    {"\xff\xfe\0\0"sv, "UTF-32LE"},
    {"\0\0\xfe\xff"sv, "UTF-32BE"},
    {"\xff\xfe", "UTF-16LE"},
    {"\xfe\xff", "UTF-16BE"},
});

struct BinaryKind {
  std::string_view signature;
  std::string_view name;
  std::string_view remedy;
};

constexpr auto kBinaryKinds = std::to_array<BinaryKind>({
    {"PK\x03\x04", "a workbook (.xlsx, .ods) or a zip archive",
     R"(Set `format = "xlsx"` for an Excel workbook, save any other as CSV, or unpack the archive)"},
    {"\xd0\xcf\x11\xe0", "an Excel workbook (.xls)", "Save it as .xlsx or CSV"},
    {"PAR1\x15", "a Parquet file", R"(Set `format = "parquet"`)"},
    {"ARROW1\0"sv, "an Arrow file", "Export it as CSV or Parquet"},
    {"SQLite format 3\0"sv, "an SQLite database", "Export the table as CSV"},
    {"%PDF-", "a PDF document", "Export the table as CSV"},
    {"\x1f\x8b", "gzip data", "End its name with .gz, or decompress it"},
    {"\x28\xb5\x2f\xfd", "zstd data", "End its name with .zst, or decompress it"},
    {"BZh91AY&SY", "bzip2 data", "Decompress it"},
    {"\xfd\x37zXZ", "xz data", "Decompress it"},
    {"7z\xbc\xaf", "a 7-Zip archive", "Unpack it"},
});

constexpr size_t kSignatureBytes = 16;  // the longest in either table

constexpr int kPipeBytes = kMiB;  // lets the writer run on while a chunk is worked; the most allowed

class PartStream final : public Stream {
 public:
  PartStream(const Part& part, const FileStamp& expected, uint64_t& bytes_read)
      : file_(open_part(part)), expected_(expected), bytes_read_(bytes_read) {
    if (!expected.regular) ::fcntl(file_.descriptor(), F_SETPIPE_SZ, kPipeBytes);
  }

  size_t read(std::span<char> buffer) override {
    if (ended_) return 0;  // a terminal would wait for a second end of input
    const size_t count = file_.read(buffer);
    if (expected_.regular) file_.check_unchanged(expected_);
    ended_ = count < buffer.size();
    bytes_read_ += count;
    return count;
  }

 private:
  File file_;
  FileStamp expected_;
  uint64_t& bytes_read_;
  bool ended_ = false;
};

/// The size of the units that an encoding's characters are made of, which is that of a line feed.
size_t unit_bytes(std::string_view encoding) {
  Transcoder encoder(kUtf8, encoding);
  Bytes out;
  for (std::string_view feed : {"\n", "\n"}) {  // the first may bring a byte-order mark
    out.clear();
    encoder.convert(feed, out);
  }
  return std::max<size_t>(out.size(), 1);
}

class Transcoded final : public Stream {
 public:
  Transcoded(Lookahead source, std::string_view encoding)
      : source_(std::move(source)), decoder_(encoding, kUtf8), unit_bytes_(unit_bytes(encoding)) {}

  size_t read(std::span<char> buffer) override {
    while (taken_ == text_.size()) {
      if (!convert_block()) return 0;
    }
    const size_t count = text_.view().copy(buffer.data(), buffer.size(), taken_);
    taken_ += count;
    return count;
  }

 private:
  static constexpr size_t kBlockBytes = 32 * kKiB;  // input and output both stay in cache
  static constexpr char kNeverUtf8 = '\xff';

  bool convert_block() {
    text_.clear();
    taken_ = 0;
    const std::string_view block = source_.peek(kBlockBytes);
    const bool last = block.size() < kBlockBytes;
    std::string_view left = block;
    while (!decoder_.convert(left, text_) || (last && !left.empty())) {
      text_.push_back(kNeverUtf8);
      left.remove_prefix(std::min(unit_bytes_, left.size()));
    }
    source_.skip(block.size() - left.size());
    if (last) decoder_.finish(text_);
    return !block.empty() || !text_.empty();
  }

  Lookahead source_;
  Transcoder decoder_;
  size_t unit_bytes_;
  Bytes text_;
  size_t taken_ = 0;
};

}  // namespace

bool read_until(Stream& stream, Bytes& bytes, size_t size) {
  while (bytes.size() < size) {
    char* const end = bytes.room(size - bytes.size());
    const size_t count = stream.read({end, size - bytes.size()});
    if (count == 0) return false;
    bytes.end_at(end + count);
  }
  return true;
}

size_t Lookahead::read_source(std::span<char> buffer) {
  const size_t count = source_ ? source_->read(buffer) : 0;
  if (count == 0) source_.reset();
  return count;
}

size_t Lookahead::read(std::span<char> buffer) {
  if (taken_ == ahead_.size()) return read_source(buffer);
  const size_t count = ahead_.copy(buffer.data(), buffer.size(), taken_);
  taken_ += count;
  return count;
}

std::string_view Lookahead::peek(size_t count) {
  if (source_ && ahead_.size() - taken_ < count) {
    ahead_.erase(0, std::exchange(taken_, 0));
    size_t size = ahead_.size();
    ahead_.resize(count);
    while (source_ && size < count) size += read_source(std::span(ahead_).subspan(size));
    ahead_.resize(size);
  }
  return std::string_view{ahead_}.substr(taken_, count);
}

void Lookahead::put_back(std::string_view bytes) {
  if (bytes.size() <= taken_) {
    taken_ -= bytes.size();
    bytes.copy(&ahead_[taken_], bytes.size());
  } else {
    ahead_.replace(0, std::exchange(taken_, 0), bytes);
  }
}

FileStamp stamp_of_part(const Part& part) {
  const std::optional<FileStamp> stamp = part.path().empty() ? FileStamp() : stamp_of(part.path());
  if (!stamp) throw_system_error("open", part.path().native());
  return *stamp;
}

std::unique_ptr<Stream> open_bytes(const Part& part, const FileStamp& expected, uint64_t& bytes_read,
                                   size_t memory_cap) {
  return decompress(std::make_unique<PartStream>(part, expected, bytes_read), format_of(part.name).compression,
                    describe(part), memory_cap);
}

TextStream open_text(std::unique_ptr<Stream> source, const std::string& name, std::string encoding) {
  Lookahead bytes(std::move(source));
  const std::string_view start = bytes.peek(kSignatureBytes);
  for (const BinaryKind& kind : kBinaryKinds) {
    if (start.starts_with(kind.signature)) {
      throw DataError(fmt::format("{} is {}, not delimited text. {}.", name, kind.name, kind.remedy));
    }
  }
  bool marked = false;
  for (const ByteOrderMark& mark : kMarks) {
    if (!start.starts_with(mark.bytes)) continue;
    bytes.skip(mark.bytes.size());
    encoding = mark.encoding;
    marked = true;
    break;
  }
  if (is_utf8(encoding)) return {.text = std::move(bytes), .encoding = {}, .marked = marked};
  return {.text = Lookahead(std::make_unique<Transcoded>(std::move(bytes), encoding)),
          .encoding = encoding,
          .marked = marked};
}

}  // namespace tenon
