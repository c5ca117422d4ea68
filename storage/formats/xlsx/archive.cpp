#include "storage/formats/xlsx/archive.hpp"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <new>
#include <utility>

namespace tenon {
namespace {

// libzip holds the list of entries, in several times its size. This is room for over ten thousand, such as pictures.
constexpr size_t kMaxListBytes = kMiB;

std::string little_endian(uint64_t number) {
  std::string bytes;
  for (size_t byte = 0; byte < sizeof(uint32_t); ++byte) bytes += static_cast<char>(number >> 8 * byte);
  return bytes;
}

}  // namespace

DataError damaged_workbook(std::string_view place, std::string_view cause) {
  return DataError(fmt::format("{}: the workbook is damaged: {}. Open it in a spreadsheet program, and save it again.",
                               place, cause));
}

/// An entry's bytes, between two pieces of text.
class Archive::Entry final : public Stream {
 public:
  Entry(const Archive& archive, zip_file_t* file, std::string before, std::string after)
      : archive_(archive), file_(file, &zip_fclose), pending_(std::move(before)), after_(std::move(after)) {}

  size_t read(std::span<char> buffer) override {
    if (pending_.empty() && file_) {
      const zip_int64_t count = zip_fread(file_.get(), buffer.data(), buffer.size());
      if (count < 0) archive_.fail(zip_file_get_error(file_.get()));
      if (count > 0) return static_cast<size_t>(count);
      file_.reset();
      pending_ = after_;
    }
    const size_t count = pending_.copy(buffer.data(), buffer.size());
    pending_.erase(0, count);
    return count;
  }

 private:
  const Archive& archive_;
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file_;
  std::string pending_;
  std::string after_;
};

Archive::Archive(File file, const FileStamp& stamp, std::string name)
    : file_(std::move(file)), stamp_(stamp), name_(std::move(name)) {
  refuse_other_kinds();
  zip_error_init(&error_);
  zip_error_t error;
  zip_error_init(&error);
  const std::unique_ptr<zip_error_t, decltype(&zip_error_fini)> release(&error, &zip_error_fini);
  zip_source_t* const source = zip_source_function_create(&Archive::serve, this, &error);
  if (source == nullptr) fail(&error);
  zip_.reset(zip_open_from_source(source, ZIP_RDONLY, &error));
  if (zip_) return;
  zip_source_free(source);
  fail(&error);
}

void Archive::refuse_other_kinds() const {
  std::array<char, 4> bytes{};
  const std::string_view start(bytes.data(), file_.read_at(0, bytes));
  if (start.starts_with("PK")) return;
  if (start.empty()) throw DataError(fmt::format("{} is empty. Check what wrote it.", name_));
  if (start == "\xd0\xcf\x11\xe0") {
    throw DataError(fmt::format(
        "{} is a workbook that has a password, or is in the old format (.xls). Save it as .xlsx with no password.",
        name_));
  }
  throw DataError(fmt::format(R"({} is not a workbook. If it is delimited text, set `format = "csv"`.)", name_));
}

void Archive::fail(zip_error_t* error) const {
  if (fault_) std::rethrow_exception(fault_);
  if (zip_error_code_zip(error) == ZIP_ER_MEMORY) throw std::bad_alloc();
  if (!zip_) throw DataError(fmt::format("{} is cut off or damaged. Copy or save the workbook again.", name_));
  throw damaged_workbook(name_, zip_error_strerror(error));
}

zip_int64_t Archive::read(std::span<char> buffer) {
  if (!zip_ && bytes_read_ + buffer.size() > kMaxListBytes) {
    throw DataError(fmt::format("{} holds too many files: their list is over {} MiB. Copy the sheet to a new workbook.",
                                name_, kMaxListBytes / kMiB));
  }
  const size_t count = file_.read_at(offset_, buffer);
  file_.check_unchanged(stamp_);
  offset_ += count;
  bytes_read_ += count;
  return static_cast<zip_int64_t>(count);
}

zip_int64_t Archive::serve(void* archive, void* data, zip_uint64_t size, zip_source_cmd_t command) noexcept {
  Archive& self = *static_cast<Archive*>(archive);
  switch (command) {
    case ZIP_SOURCE_SUPPORTS:
      return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_STAT: {
      auto* const stat = static_cast<zip_stat_t*>(data);
      stat->size = self.stamp_.size;
      stat->valid |= ZIP_STAT_SIZE;
      return sizeof *stat;
    }
    case ZIP_SOURCE_SEEK: {
      const zip_int64_t to = zip_source_seek_compute_offset(self.offset_, self.stamp_.size, data, size, &self.error_);
      if (to < 0) return -1;
      self.offset_ = static_cast<uint64_t>(to);
      return 0;
    }
    case ZIP_SOURCE_TELL:
      return static_cast<zip_int64_t>(self.offset_);
    case ZIP_SOURCE_ERROR:
      return zip_error_to_data(&self.error_, data, size);
    case ZIP_SOURCE_READ:
      try {
        return self.read({static_cast<char*>(data), size});
      } catch (...) {
        self.fault_ = std::current_exception();
        zip_error_set(&self.error_, ZIP_ER_READ, EIO);
        return -1;
      }
    default:
      return 0;  // the file needs no opening or closing
  }
}

std::unique_ptr<Stream> Archive::open(const std::string& path) {
  zip_stat_t stat;
  const zip_int64_t found = zip_name_locate(zip_.get(), path.c_str(), ZIP_FL_NOCASE);
  if (found < 0) return nullptr;
  const auto index = static_cast<zip_uint64_t>(found);
  if (zip_stat_index(zip_.get(), index, 0, &stat) != 0) fail(zip_get_error(zip_.get()));
  const bool deflated = stat.comp_method == ZIP_CM_DEFLATE;
  if (!deflated && stat.comp_method != ZIP_CM_STORE) throw damaged_workbook(name_, "its compression is not deflate");
  zip_file_t* const file = zip_fopen_index(zip_.get(), index, deflated ? ZIP_FL_COMPRESSED : 0);
  if (file == nullptr) fail(zip_get_error(zip_.get()));
  if (!deflated) return std::make_unique<Entry>(*this, file, "", "");

  // With this around it, the entry is a gzip member, which ISA-L inflates several times faster than libzip would.
  const std::string header("\x1f\x8b\x08\0\0\0\0\0\0\xff", 10);
  auto member = std::make_unique<Entry>(*this, file, header, little_endian(stat.crc) + little_endian(stat.size));
  return decompress(std::move(member), Compression::gzip, name_, 0);
}

}  // namespace tenon
