#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "core/base/bytes.hpp"
#include "storage/scratch/scratch_file.hpp"

namespace tenon {

struct PageId {
  uint32_t table = 0;
  uint32_t number = 0;
};

/// Pages that are written once and then read in any order, held in checksummed RocksDB tables, and compressed if
/// the ScratchSpace says so.
///
/// The tables' files have no name, so the system removes them however the process ends. Their indexes stay on disk.
class Scratch {
 public:
  explicit Scratch(ScratchSpace& space);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  /// Any number of threads may call it; each writes to a table that no other is using.
  [[nodiscard]] PageId put(std::string_view page);

  /// Ends the writing. Only then can pages be read.
  void seal();

  /// Appends a page to `out`. Any number of threads may call it. Throws SystemError for a damaged page.
  void read(PageId page, Bytes& out) const;
  /// Copies a page to `out`, which has room for it, and returns the end.
  char* read(PageId page, char* out) const;

  /// Calls `reads`, which reads about `bytes` of pages, on another thread if that is worth the handing over.
  [[nodiscard]] Transfer read_ahead(size_t bytes, std::function<void()> reads) const;

 private:
  class Table;

  ScratchSpace& space_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Table>> tables_;
  std::vector<uint32_t> idle_;
};

}  // namespace tenon
