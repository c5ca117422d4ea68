#include "storage/scratch/scratch.hpp"

#include <fmt/format.h>
#include <rocksdb/env.h>
#include <rocksdb/file_system.h>
#include <rocksdb/iterator.h>
#include <rocksdb/sst_file_reader.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/table.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <array>
#include <bit>
#include <new>
#include <optional>
#include <span>

#include "tenon/error.hpp"

namespace tenon {
namespace {

// The fastest level that codes single bytes by their frequency, which is most of what digits and hashes allow.
constexpr int kLevel = 1;
// The compressor's tables grow with its window, and rows resemble their near neighbours as much as far ones.
constexpr int kWindowLog = 15;
// A longer page is one long row, and a second copy of it would pass a thread's share of memory.
constexpr size_t kMostPageBytes = 256 * kKiB;
// RocksDB holds a table's whole index until the table is finished, at about 16 bytes a page.
constexpr uint32_t kMostTablePages = 32 * 1024;

size_t checked(size_t result) {
  if (ZSTD_isError(result) == 0) return result;
  if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) throw std::bad_alloc();
  throw SystemError(fmt::format("zstd failed on a page of scratch: {}", ZSTD_getErrorName(result)));
}

/// Compresses pages of scratch, quickly and in under half a mebibyte. Each thread needs its own.
class Packer {
 public:
  Packer() {
    if (!context_) throw std::bad_alloc();
    checked(ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, kLevel));
    checked(ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_windowLog, kWindowLog));
  }

  /// Returns nothing for a page that is better kept as it is. What it returns lasts until the next call.
  [[nodiscard]] std::optional<std::string_view> pack(std::string_view page) {
    if (page.size() > kMostPageBytes) return std::nullopt;
    packed_.resize(ZSTD_compressBound(page.size()));
    packed_.resize(checked(ZSTD_compress2(context_.get(), packed_.data(), packed_.size(), page.data(), page.size())));
    return packed_.size() < page.size() ? std::optional(packed_.view()) : std::nullopt;
  }

 private:
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), &ZSTD_freeCCtx};
  Bytes packed_;
};

/// Unpacks what `pack` made, once its checksum has been verified. Fills `out`, which is of the page's size, and returns
/// its end.
char* unpack(std::string_view packed, std::span<char> out) {
  thread_local std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(nullptr, ZSTD_freeDCtx);
  if (!context) context.reset(ZSTD_createDCtx());
  if (!context) throw std::bad_alloc();
  return out.data() + checked(ZSTD_decompressDCtx(context.get(), out.data(), out.size(), packed.data(), packed.size()));
}

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

/// RocksDB is not exception-safe, so a failure crosses it as a status.
template <typename Call>
IOStatus guarded(Call call) {
  try {
    call();
    return IOStatus::OK();
  } catch (const std::exception& error) {
    return IOStatus::IOError(error.what());
  }
}

/// Never syncs: scratch is of no use after a crash.
class TableOutput final : public rocksdb::FSWritableFile {
 public:
  explicit TableOutput(ScratchFile& file) : file_(file) {}

  using FSWritableFile::Append;
  IOStatus Append(const rocksdb::Slice& data, const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return guarded([&] { file_.append(data.ToStringView()); });
  }
  IOStatus Close(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return guarded([&] { file_.close(); });
  }
  IOStatus Flush(const IOOptions& /*options*/, IODebugContext* /*debug*/) override { return IOStatus::OK(); }
  IOStatus Sync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override { return IOStatus::OK(); }
  uint64_t GetFileSize(const IOOptions& /*options*/, IODebugContext* /*debug*/) override { return file_.size(); }

 private:
  ScratchFile& file_;
};

class TableInput final : public rocksdb::FSRandomAccessFile {
 public:
  explicit TableInput(const ScratchFile& file) : file_(file) {}

  IOStatus Read(uint64_t offset, size_t size, const IOOptions& /*options*/, rocksdb::Slice* result, char* buffer,
                IODebugContext* /*debug*/) const override {
    return guarded([&] { *result = {buffer, file_.read_at(offset, {buffer, size})}; });
  }

 private:
  const ScratchFile& file_;
};

/// Shows RocksDB one open file, whatever name it asks for.
class OneFile final : public rocksdb::FileSystemWrapper {
 public:
  explicit OneFile(ScratchFile& file) : FileSystemWrapper(FileSystem::Default()), file_(file) {}

  [[nodiscard]] const char* Name() const override { return "OneFile"; }

  IOStatus NewWritableFile(const std::string& /*name*/, const rocksdb::FileOptions& /*options*/,
                           std::unique_ptr<rocksdb::FSWritableFile>* result, IODebugContext* /*debug*/) override {
    return guarded([&] { *result = std::make_unique<TableOutput>(file_); });
  }
  IOStatus NewRandomAccessFile(const std::string& /*name*/, const rocksdb::FileOptions& /*options*/,
                               std::unique_ptr<rocksdb::FSRandomAccessFile>* result,
                               IODebugContext* /*debug*/) override {
    return guarded([&] { *result = std::make_unique<TableInput>(file_); });
  }
  IOStatus GetFileSize(const std::string& /*name*/, const IOOptions& /*options*/, uint64_t* size,
                       IODebugContext* /*debug*/) override {
    return guarded([&] { *size = file_.size(); });
  }

 private:
  ScratchFile& file_;
};

rocksdb::Options table_options(rocksdb::Env* env) {
  rocksdb::BlockBasedTableOptions table;
  table.block_size = 1;  // a block for each page
  table.no_block_cache = true;
  table.checksum = rocksdb::kXXH3;
  table.format_version = 5;
  table.index_block_restart_interval = 8;
  table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;  // only the top level stays in memory
  table.metadata_block_size = 2 * kKiB;
  table.max_auto_readahead_size = 0;
  rocksdb::Options options;
  options.env = env;
  options.compression = rocksdb::kNoCompression;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

/// Big-endian, since a table's keys must ascend.
std::string key_of(uint32_t number) {
  const auto bytes = std::bit_cast<std::array<char, sizeof number>>(__builtin_bswap32(number));
  return {bytes.begin(), bytes.end()};
}

/// Ends the key of a page that is packed.
constexpr char kPacked = 'z';

}  // namespace

class Scratch::Table {
 public:
  explicit Table(ScratchSpace& space)
      : space_(space),
        file_(space),
        env_(rocksdb::NewCompositeEnv(std::make_shared<OneFile>(file_))),
        options_(table_options(env_.get())) {
    rocksdb::EnvOptions unbuffered;
    unbuffered.writable_file_max_buffer_size = 4 * kKiB;  // the file has its own
    check(writer_.emplace(unbuffered, options_, nullptr, false).Open(file_.name()));
  }

  uint32_t put(std::string_view page) {
    if (!packer_ && space_.compresses()) packer_.emplace();
    const std::optional<std::string_view> packed = packer_ ? packer_->pack(page) : std::nullopt;
    check(writer_->Put(packed ? key_of(pages_) + kPacked : key_of(pages_), packed.value_or(page)));
    file_.end_page();
    return pages_++;
  }

  void seal() {
    if (reader_) return;
    check(writer_->Finish());
    writer_.reset();
    packer_.reset();
    check(reader_.emplace(options_).Open(file_.name()));
  }

  /// Copies a page to `room(its size)`, and returns the end.
  template <typename Room>
  char* read(uint32_t number, Room room) {
    const std::string wanted = key_of(number);
    const std::unique_ptr<rocksdb::Iterator> pages(reader_->NewIterator({}));
    pages->Seek(wanted);
    check(pages->status());
    if (!pages->Valid() || !pages->key().starts_with(wanted)) check(rocksdb::Status::Corruption("a page is missing"));
    const std::string_view stored = pages->value().ToStringView();
    if (pages->key() == wanted) return std::ranges::copy(stored, room(stored.size())).out;
    const size_t size = ZSTD_getFrameContentSize(stored.data(), stored.size());
    return unpack(stored, {room(size), size});
  }

 private:
  void check(const rocksdb::Status& status) const {
    if (status.ok()) return;
    const std::string cause = status.IsIOError() && status.getState() != nullptr
                                  ? status.getState()
                                  : fmt::format("{} is damaged: {}", file_.name(), status.ToString());
    throw SystemError(fmt::format("{}\nTo put scratch on another disk, pass --temp.", cause));
  }

  const ScratchSpace& space_;
  ScratchFile file_;
  std::unique_ptr<rocksdb::Env> env_;
  rocksdb::Options options_;
  std::optional<rocksdb::SstFileWriter> writer_;
  std::optional<rocksdb::SstFileReader> reader_;
  std::optional<Packer> packer_;
  uint32_t pages_ = 0;
};

Scratch::Scratch(ScratchSpace& space) : space_(space) {}
Scratch::~Scratch() = default;

PageId Scratch::put(std::string_view page) {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) {
    tables_.push_back(std::make_unique<Table>(space_));
    idle_.push_back(static_cast<uint32_t>(tables_.size() - 1));
  }
  const uint32_t index = idle_.back();
  idle_.pop_back();
  Table& table = *tables_[index];
  lock.unlock();

  const PageId id{index, table.put(page)};
  if (id.number + 1 == kMostTablePages) {
    table.seal();
  } else {
    lock.lock();
    idle_.push_back(index);
  }
  return id;
}

void Scratch::seal() {
  for (const auto& table : tables_) table->seal();
}

void Scratch::read(PageId page, Bytes& out) const {
  out.end_at(tables_[page.table]->read(page.number, [&](size_t size) { return out.room(size); }));
}

Transfer Scratch::read_ahead(size_t bytes, std::function<void()> reads) const {
  constexpr size_t kWorthAThreadBytes = 48 * kKiB;  // waking one costs about as much as copying this from the cache
  if (space_.bypasses_cache() || bytes >= kWorthAThreadBytes) return space_.io.start(std::move(reads));
  return Transfer(std::async(std::launch::deferred, std::move(reads)));
}

char* Scratch::read(PageId page, char* out) const {
  return tables_[page.table]->read(page.number, [out](size_t /*size*/) { return out; });
}

}  // namespace tenon
