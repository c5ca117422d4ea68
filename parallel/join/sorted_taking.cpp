#include "parallel/join/sorted_taking.hpp"

#include <optional>
#include <string>

#include "parallel/spill/sorter.hpp"

namespace tenon {
namespace {

/// Adds the records of a slice's whole partition, so that they sort by key and then by rank.
void add_rows(Engine& engine, const Slice& slice, size_t block_bytes, Sorter& sorter) {
  Block block;
  Bytes tie;
  const auto hand_on = [&] {
    Deferred deferred;
    sorter.add(block, deferred);
    run_now(deferred);
  };
  slice.sides.front()->for_each_page(slice.pages.front().partition, [&](std::string_view page) {
    for (Record row(page.data()); row.bytes() != page.data() + page.size(); row = Record(row.end(false))) {
      char* const start = tie.room(kMaxVarintBytes + row.key().size() + row.rank().size());
      const char* const end = copy_padded(put_string(start, row.key()), row.rank());
      Sorter::write(block, engine.hasher(row.key()), {start, end}, page.substr(0, 0), {row.bytes(), row.end(false)});
      if (block.memory_bytes() >= block_bytes) hand_on();
    }
  });
  hand_on();
  sorter.finish();
}

/// Hands out sorted rows. It holds as many keys as fit, and answers their probes from an index. The key that is cut
/// short, which may have any number of rows, gives them to its probes as they are read.
class SortedTaking {
 public:
  SortedTaking(Engine& engine, const Slice& slice, Sorter::Cursor& rows, Taker& taker, AnswerRuns& answers)
      : engine_(engine), slice_(slice), rows_(rows), taker_(taker), answers_(answers), row_(rows.next()) {}

  void run(size_t memory) {
    const size_t bytes_per_row = SliceIndex::bytes_per_row(Search::rows) + SliceIndex::kBuildBytesPerRow;
    while (row_) {
      held_.clear();
      size_t key_start = 0;
      uint64_t count = 0;
      uint64_t count_before_key = 0;
      do {  // the buffer may grow to twice its size
        if (count == 0 || !key_goes_on()) {
          key_ = Record(row_->payload.data()).key();
          key_start = held_.size();
          count_before_key = count;
        }
        hold_next();
        ++count;
      } while (row_ && 2 * held_.size() + count * bytes_per_row < memory);

      const bool cut_short = key_goes_on();
      answer_from_index(held_.view().substr(0, cut_short ? key_start : held_.size()),
                        cut_short ? count_before_key : count);
      if (cut_short) answer_as_read(key_start);
    }
  }

 private:
  [[nodiscard]] bool key_goes_on() const { return row_ && Record(row_->payload.data()).key() == key_; }

  void hold_next() {
    held_.append(row_->payload);
    row_ = rows_.next();
  }

  void answer_from_index(std::string_view records, uint64_t count) {
    if (count == 0) return;
    SliceIndex index(Search::rows, engine_.hasher);
    index.reset({&count, 1});
    index.build(0, {&records, 1});
    AnswerPageWriter out = answers_.writer();
    slice_.probes->for_each_page(slice_.bucket, [&](std::string_view page) { taker_.answer(index, page, out); });
    out.flush();
  }

  /// The key's first rows are held from `next` on.
  void answer_as_read(size_t next) {
    const auto take = [&](uint64_t probe) {
      if (next == held_.size()) {
        if (!key_goes_on()) return Taker::used_up(probe);
        held_.clear();
        hold_next();
        next = 0;
      }
      const Record row(held_.data() + next);
      next = static_cast<size_t>(row.end(false) - held_.data());
      return taker_.take(probe, row.rank(), row.payload(), true);
    };
    AnswerPageWriter out = answers_.writer();
    slice_.probes->for_each_page(slice_.bucket, [&](std::string_view page) {
      for (const char* in = page.data(); in != page.data() + page.size();) {
        Position position;
        if (get_probe_head(in, position) == key_) out.add(position.chunk, take(position.row));
      }
    });
    out.flush();
    while (key_goes_on()) row_ = rows_.next();
  }

  Engine& engine_;
  const Slice& slice_;
  Sorter::Cursor& rows_;
  Taker& taker_;
  AnswerRuns& answers_;
  std::optional<Sorter::Item> row_;  // the next that is not held
  std::string key_;                  // of the last that is
  Bytes held_;
};

}  // namespace

void take_by_sorting(Engine& engine, const Slice& slice, size_t memory, Taker& taker, AnswerRuns& answers) {
  Sorter sorter(engine, 0, memory / 8, memory / 4);
  add_rows(engine, slice, engine.buffer_bytes(memory / 32), sorter);
  Sorter::Cursor rows(sorter, memory * 5 / 8);
  rows.open(0);  // with no size to expect, it has one bucket
  SortedTaking(engine, slice, rows, taker, answers).run(engine.slice_bytes(memory / 4));
}

}  // namespace tenon
