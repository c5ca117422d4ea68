#pragma once

#include <exception>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "parallel/runtime/engine.hpp"
#include "storage/scratch/page_list.hpp"

namespace tenon {

/// A source that can be read any number of times, in the same numbered chunks. A pipe is copied to scratch as it is
/// read.
class Feed {
 public:
  /// Where a part's rows begin.
  struct Start {
    uint32_t part;
    uint64_t ordinal;
    uint64_t line;
  };

  Feed(Engine& engine, std::unique_ptr<Reader> reader);

  [[nodiscard]] Reader& reader() const { return *reader_; }
  [[nodiscard]] const std::string& file_of(const Chunk& chunk) const { return reader_->parts()[chunk.part].name; }

  /// From the next pass on, reads only these of the used columns, or only a share of the rows. See `ReadScope`.
  void narrow_to(const std::vector<bool>& columns) { scope_.columns = columns; }
  void narrow_to(const Share& share);
  void sieve_by(Sieve sieve) { scope_.sieve = std::move(sieve); }

  /// Starts a pass, even if the last one stopped early. `again` says whether another may follow it.
  void start(bool again);
  /// The steps for each chunk. Only `decode` may run on several threads, or out of order.
  [[nodiscard]] bool next(Chunk& chunk);
  void decode(Chunk& chunk) const { reader_->decode(chunk); }
  void number(Chunk& chunk);
  /// Throws a chunk's fault once its turn has come, with the line if it is one that ended the source.
  [[noreturn]] void fail(const Chunk& chunk, const std::exception_ptr& fault) const;

  [[nodiscard]] std::optional<double> fraction_read() const;
  /// Of the chunks numbered in this pass.
  [[nodiscard]] uint64_t chunks() const { return read_.chunks; }
  [[nodiscard]] uint64_t rows() const { return read_.rows; }
  [[nodiscard]] uint64_t ordinals() const { return read_.ordinals; }
  [[nodiscard]] const std::vector<Start>& starts() const { return read_.starts; }

 private:
  struct Spooled {
    PageId page;
    uint32_t part;
  };
  /// The chunks that one pass was the first to read.
  struct Spool {
    explicit Spool(ScratchSpace& space) : scratch(space) {}

    Scratch scratch;
    PageList<Spooled> chunks{scratch};
    PageCursor<Spooled> cursor{chunks};
  };
  struct SoFar {
    uint64_t chunks = 0;
    uint64_t rows = 0;
    uint64_t ordinals = 0;
    uint64_t line = 0;
    std::vector<Start> starts;
  };

  void note_warnings();
  [[nodiscard]] bool read_next(Chunk& chunk);
  void spool(const Chunk& chunk);
  [[nodiscard]] bool starts_part(const Chunk& chunk) const;

  Engine& engine_;
  std::unique_ptr<Reader> reader_;
  Lease lease_;
  ReadScope scope_;
  size_t passes_ = 0;
  SoFar read_;

  bool spooling_ = false;
  bool again_ = false;
  bool ended_ = false;
  std::list<Spool> spools_;
  Spool* open_spool_ = nullptr;
  size_t spooled_ = 0;
  size_t next_spooled_ = 0;
  std::exception_ptr fault_;  // what ended the source, to end later passes alike
  uint32_t faulty_part_ = 0;
};

}  // namespace tenon
