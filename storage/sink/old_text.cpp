#include "storage/sink/old_text.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <utility>

#include "storage/file/format.hpp"
#include "storage/source/parts.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;

constexpr size_t kCopyBytes = 256 * kKiB;  // few calls, and still in cache when it is written

/// Zero bytes may pad the end of a gzip file, and then hide whatever follows. No member ends in as many as this.
bool ends_in_padding(const File& file, uint64_t size) {
  std::string tail(10, '\1');
  if (size >= tail.size()) file.read_at(size - tail.size(), tail);
  return tail.find_first_not_of('\0') == std::string::npos;
}

}  // namespace

std::optional<fs::path> file_to_append_to(const OutputSpec& output, const Job& job) {
  if (output.mode != WriteMode::append || output.path.empty() || is_stream(output.path, job.folder)) {
    return std::nullopt;
  }
  return resolve_links(job.folder / output.path);
}

class OldText::Watched final : public Stream {
 public:
  explicit Watched(OldText& owner) : owner_(owner) {}

  size_t read(std::span<char> buffer) override {
    const size_t count = owner_.whole_.value().text.read(buffer);
    if (count > 0) owner_.last_byte_ = buffer[count - 1];
    return count;
  }

 private:
  OldText& owner_;
};

std::unique_ptr<OldText> OldText::find(const OutputSpec& output, const Job& job, const WriteLimits& limits) {
  const std::optional<fs::path> file = file_to_append_to(output, job);
  if (!file) return nullptr;
  tidy_output(*file);  // a killed run may have moved it aside
  const fs::path bytes = limits.publication != nullptr ? limits.publication->locate(*file).value_or(*file) : *file;
  if (!stamp_of(bytes) && errno == ENOENT) return nullptr;
  Part part{.name = output.path, .pending = std::make_shared<const fs::path>(bytes)};
  auto old = std::make_unique<OldText>(std::move(part), output.dialect.encoding, limits.memory_cap);
  return old->text().text.peek(1).empty() ? nullptr : std::move(old);
}

OldText::OldText(Part part, const std::string& encoding, size_t memory_cap)
    : part_(std::move(part)),
      stamp_(stamp_of_part(part_)),
      whole_(open_text(open_bytes(part_, stamp_, bytes_read_, memory_cap), part_.name, encoding)),
      text_{Lookahead(std::make_unique<Watched>(*this)), whole_->encoding, whole_->marked} {}

bool OldText::copy_to(FileSink& sink) {
  std::string block(kCopyBytes, '\0');
  for (Watched rest(*this); rest.read(block) > 0;) continue;
  whole_.reset();

  File file = open_part(part_);
  if (format_of(part_.name).compression == Compression::gzip && ends_in_padding(file, stamp_.size)) {
    throw DataError(
        fmt::format("{} ends in zero bytes, which would hide the new rows. Compress it again.", part_.name));
  }
  while (const size_t count = file.read(block)) sink.append({block.data(), count});
  file.check_unchanged(stamp_);
  return last_byte_ == '\n' || last_byte_ == '\r';
}

}  // namespace tenon
