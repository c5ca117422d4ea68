#pragma once

#include <deque>
#include <filesystem>
#include <memory>
#include <string_view>

#include "storage/store/page.hpp"

namespace tenon {

/// The RocksDB database of one generation. Calls throw SystemError, and any number of threads may make cursors and
/// writers. Those must end before it does.
class PageDatabase {
 public:
  /// Walks the keys of one space in order.
  class Cursor {
   public:
    explicit Cursor(const PageDatabase& database);
    Cursor(const Cursor&) = delete;
    Cursor& operator=(const Cursor&) = delete;
    ~Cursor();

    /// Both return false at the end of the space. `seek` goes to the first key that is not below `key`.
    bool seek(PageKey key);
    bool next();

    [[nodiscard]] PageKey key() const { return key_; }
    /// Lasts until the cursor moves.
    [[nodiscard]] std::string_view value() const;

   private:
    struct State;
    bool arrive();

    std::unique_ptr<State> state_;
    PageKey key_;
  };

  /// Writes tables for `ingest`. No two writers' ranges of keys may overlap.
  class Writer {
   public:
    explicit Writer(PageDatabase& database);
    Writer(const Writer&) = delete;
    Writer& operator=(const Writer&) = delete;
    ~Writer();

    /// Keys must ascend.
    void put(PageKey key, std::string_view value);
    /// Deletes a key, unless a later `put` has it. These ascend too, and lie above every key that has been put.
    void erase(PageKey key) { erased_.push_back(key); }
    void finish();

   private:
    struct Table;
    Table& table();
    void write_erased(std::optional<PageKey> below);

    PageDatabase& database_;
    std::unique_ptr<Table> table_;
    std::deque<PageKey> erased_;
  };

  /// A writable one is created if it is missing. `tables` is about how many files it has.
  PageDatabase(const std::filesystem::path& generation, bool writable, size_t tables);
  PageDatabase(const PageDatabase&) = delete;
  PageDatabase& operator=(const PageDatabase&) = delete;
  ~PageDatabase();

  /// Takes in the tables of all finished writers, compacts as reads need, and closes the database.
  /// It leaves only the files that reading needs.
  void ingest();

  /// Whether a database's file never changes, so that generations can share it.
  [[nodiscard]] static bool is_table(const std::filesystem::path& file) { return file.extension() == ".sst"; }

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tenon
