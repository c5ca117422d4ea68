#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "parallel/spill/partitioner.hpp"

namespace tenon {

/// Sorts any number of records under the cap: a Partitioner divides them by the top of their order, and each bucket is
/// then sorted in memory. A bucket that is too large for that is sorted in runs, which are merged.
///
/// It is fastest where orders are spread evenly over all 64 bits. Equal records come out in no set order.
class Sorter {
  struct Entry {
    uint64_t order;
    const char* record;
  };
  static constexpr size_t kBytesPerEntry = 2 * sizeof(Entry) + sizeof(uint32_t);  // as found, sorted, and a bin

 public:
  /// Records ascend by `order`, and then by `tie`. Both views are padded.
  struct Item {
    uint64_t order = 0;
    std::string_view tie;
    std::string_view payload;
  };

  /// Reads one bucket after another. Each thread needs its own.
  class Cursor {
   public:
    /// Holds about `memory` at most.
    Cursor(const Sorter& sorter, size_t memory);
    Cursor(const Cursor&) = delete;
    Cursor& operator=(const Cursor&) = delete;
    ~Cursor();

    void open(size_t bucket);
    /// The bucket's next record, which lasts until the next call.
    [[nodiscard]] std::optional<Item> next();

   private:
    class Merger;

    void load(std::span<const Partitioner::Page> pages);
    void sort(std::span<const std::string_view> pages, size_t rows);

    const Sorter& sorter_;
    size_t memory_;
    Mapped records_;
    Mapped entries_;
    std::span<const Entry> unread_;
    std::unique_ptr<Merger> merger_;
  };

  /// Records stay in memory unless they and the room to sort them pass `held_bytes`. Adding takes `run_bytes`
  /// besides, which is by default the budget's share for runs.
  Sorter(Engine& engine, std::optional<uint64_t> expected_bytes, size_t held_bytes,
         std::optional<size_t> run_bytes = {});

  /// Appends a record whose payload is `head` and then `text`. All three views must be padded.
  static void write(Block& block, uint64_t order, std::string_view tie, std::string_view head, std::string_view text);
  /// As for a Partitioner.
  void add(Block& block, Deferred& deferred);
  void finish() { records_.finish(); }

  /// Every record of a bucket sorts before those of the next.
  [[nodiscard]] size_t buckets() const { return records_.buckets(); }
  [[nodiscard]] uint64_t bytes() const { return bytes_; }
  [[nodiscard]] size_t held_bytes() const { return records_.held_bytes(); }

  /// Calls `visit` with some records' payloads, unsorted, until it returns false.
  void sample(const std::function<bool(std::string_view)>& visit) const;

 private:
  Engine& engine_;
  size_t most_held_;
  Partitioner records_;
  uint64_t bytes_ = 0;
  uint64_t rows_ = 0;
};

}  // namespace tenon
