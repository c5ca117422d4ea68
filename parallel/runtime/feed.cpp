#include "parallel/runtime/feed.hpp"

#include <fmt/format.h>

#include "storage/source/parts.hpp"
#include "storage/source/reader.hpp"

namespace tenon {

Feed::Feed(Engine& engine, std::unique_ptr<Reader> reader)
    : engine_(engine), reader_(std::move(reader)), lease_(engine.budget) {
  lease_.add(list_bytes(reader_->parts()), "this many files");
  note_warnings();
}

void Feed::note_warnings() {
  for (std::string& warning : reader_->take_warnings()) engine_.ledger.warnings.push_back(std::move(warning));
}

bool Feed::read_next(Chunk& chunk) {
  const bool more = reader_->next(chunk);
  note_warnings();
  return more;
}

void Feed::narrow_to(const Share& share) {
  scope_.share = share;
  reader_->start_pass(scope_);  // at once, since plans depend on the reader's size
}

void Feed::start(bool again) {
  read_ = {};
  next_spooled_ = 0;
  again_ = again;
  if (++passes_ == 1) spooling_ = again && !reader_->can_rewind();
  scope_.may_guess = !spooling_;
  if (passes_ == 1 || !spooling_) {
    reader_->start_pass(scope_);
  } else if (open_spool_ != nullptr) {
    std::exchange(open_spool_, nullptr)->scratch.seal();
  }
}

bool Feed::next(Chunk& chunk) {
  if (!spooling_) return read_next(chunk);
  if (next_spooled_ < spooled_) {
    size_t index = next_spooled_++;
    auto spool = spools_.begin();
    for (; index >= spool->chunks.size(); ++spool) index -= spool->chunks.size();
    const Spooled spooled = spool->cursor[index];
    chunk.part = spooled.part;
    chunk.raw.clear();
    spool->scratch.read(spooled.page, chunk.raw);
    return true;
  }
  if (fault_) {
    chunk.part = faulty_part_;
    std::rethrow_exception(fault_);
  }
  try {
    ended_ = ended_ || !read_next(chunk);
    if (!ended_ && again_) spool(chunk);
  } catch (...) {
    fault_ = std::current_exception();
    faulty_part_ = chunk.part;
    throw;
  }
  return !ended_;
}

void Feed::spool(const Chunk& chunk) {
  if (open_spool_ == nullptr) open_spool_ = &spools_.emplace_back(engine_.scratch);
  open_spool_->chunks.add({open_spool_->scratch.put(chunk.raw.view()), chunk.part});
  next_spooled_ = ++spooled_;
}

bool Feed::starts_part(const Chunk& chunk) const {
  return read_.starts.empty() || read_.starts.back().part != chunk.part;
}

void Feed::fail(const Chunk& chunk, const std::exception_ptr& fault) const {
  try {
    std::rethrow_exception(fault);
  } catch (const EndlessRow& row) {
    throw DataError(fmt::format("{} line {}: {}", describe(reader_->parts()[chunk.part]),
                                starts_part(chunk) ? reader_->parts()[chunk.part].first_line : read_.line, row.what()));
  }
}

void Feed::number(Chunk& chunk) {
  if (starts_part(chunk)) {
    read_.line = reader_->parts()[chunk.part].first_line;
    read_.starts.push_back({chunk.part, read_.ordinals, read_.line});
  }
  chunk.number = read_.chunks++;
  chunk.first_row = reader_->rows_before() + read_.rows + 1;
  chunk.first_line = read_.line;
  chunk.first_ordinal = read_.ordinals;
  read_.rows += chunk.size() + chunk.sieved;
  read_.line += chunk.lines;
  read_.ordinals += chunk.lines;
}

std::optional<double> Feed::fraction_read() const {
  if (!ended_) return reader_->fraction_read();
  return static_cast<double>(next_spooled_) / static_cast<double>(spooled_ + 1);
}

}  // namespace tenon
