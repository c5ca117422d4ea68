#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

#include "core/base/bytes.hpp"
#include "storage/file/file.hpp"
#include "storage/formats/xlsx/elements.hpp"

namespace tenon {

/// Pieces of bytes that are appended and then read in any order. The first are in memory, and the rest on disk.
class Spool {
 public:
  /// What one reader has last read of the file. Pieces are mostly wanted in their order, so the next is often here.
  struct Window {
    uint64_t offset = 0;
    Bytes bytes;
  };

  /// `temp` is as `scratch_folder` takes it.
  Spool(size_t resident_bytes, std::string_view temp) : resident_bytes_(resident_bytes), temp_(temp) {}

  void append(std::string_view piece);
  /// Lets what has been appended be read.
  void flush();
  [[nodiscard]] uint64_t size() const { return head_.size() + written_ + tail_.size(); }
  /// One whole piece, which is padded and lasts until `window` is used again. Any number of threads may call it.
  [[nodiscard]] std::string_view read(uint64_t offset, size_t size, Window& window) const;

 private:
  size_t resident_bytes_;
  std::string_view temp_;
  Bytes head_;
  std::optional<File> file_;
  uint64_t written_ = 0;
  Bytes tail_;
};

/// The table of a workbook's texts, to which its cells refer by number. It may be of any size.
///
/// It is loaded only as far as it is needed. Once `load_all` has returned, any number of threads may use cursors.
class SharedStrings {
 public:
  /// One thread's way to read.
  class Cursor {
   public:
    explicit Cursor(SharedStrings& strings) : strings_(strings) {}

    /// Padded, and valid until the next call. Nothing for a number that no text has.
    [[nodiscard]] std::optional<std::string_view> text(uint64_t number);
    /// The size of that text, or 0.
    [[nodiscard]] size_t size(uint64_t number) { return locate(number).value_or(Place()).size; }

   private:
    friend SharedStrings;
    struct Place {
      uint64_t offset : 40;
      uint64_t size : 24;
    };

    [[nodiscard]] std::optional<Place> locate(uint64_t number);

    SharedStrings& strings_;
    Spool::Window places_;
    Spool::Window texts_;
  };

  /// No element of `items` may be longer than this.
  static constexpr size_t kMaxItemBytes = 8 * kMiB;

  /// It holds `memory_bytes` at most, apart from `items`, which it drops at their end.
  SharedStrings(std::optional<Elements> items, size_t memory_bytes, std::string_view temp);

  void load_all() { load_through(UINT64_MAX); }
  /// Of the texts loaded so far.
  [[nodiscard]] size_t longest() const { return longest_; }

 private:
  void load_through(uint64_t number);

  std::optional<Elements> items_;
  Spool places_;
  Spool texts_;
  uint64_t count_ = 0;
  size_t longest_ = 0;
};

}  // namespace tenon
