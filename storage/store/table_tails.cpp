#include "storage/store/table_tails.hpp"

#include <new>
#include <string_view>

namespace tenon {
namespace {

using rocksdb::FSRandomAccessFile;
using rocksdb::IODebugContext;
using rocksdb::IOStatus;

class TailedFile final : public rocksdb::FSRandomAccessFileOwnerWrapper {
 public:
  using FSRandomAccessFileOwnerWrapper::FSRandomAccessFileOwnerWrapper;

  IOStatus read_tail(uint64_t begin, uint64_t end) {
    begin_ = begin;
    buffer_.reset(new (std::nothrow) char[end - begin]);  // RocksDB is not exception-safe
    if (!buffer_) return IOStatus::IOError("there is no memory to read a new table");
    return target()->Read(begin, end - begin, {}, &tail_, buffer_.get(), nullptr);
  }

  IOStatus Read(uint64_t offset, size_t size, const rocksdb::IOOptions& options, rocksdb::Slice* result, char* buffer,
                IODebugContext* debug) const override {
    if (offset < begin_ || offset > begin_ + tail_.size())
      return target()->Read(offset, size, options, result, buffer, debug);
    *result = {buffer, tail_.ToStringView().copy(buffer, size, offset - begin_)};
    return IOStatus::OK();
  }

 private:
  uint64_t begin_ = 0;
  std::unique_ptr<char[]> buffer_;
  rocksdb::Slice tail_;
};

}  // namespace

IOStatus TableTails::NewRandomAccessFile(const std::string& path, const rocksdb::FileOptions& options,
                                         std::unique_ptr<FSRandomAccessFile>* result, IODebugContext* debug) {
  IOStatus status = target()->NewRandomAccessFile(path, options, result, debug);
  const auto tail = tails_.find(path);
  if (!status.ok() || tail == tails_.end()) return status;
  auto file = std::make_unique<TailedFile>(std::move(*result));
  status = file->read_tail(tail->second.first, tail->second.second);
  if (status.ok()) *result = std::move(file);
  return status;
}

}  // namespace tenon
