#include "parallel/feed.hpp"

#include "core/base/error.hpp"

namespace tenon {

Feed::Feed(Context& context, std::unique_ptr<Reader> reader)
    : context_(context), reader_(std::move(reader)), lease_(context.budget) {}

void Feed::start(bool again) {
  place_ = {};
  next_spooled_ = 0;
  if (++passes_ == 1) {
    if (again && !reader_->can_rewind()) spool_.emplace(context_.scratch);
  } else if (!spool_) {
    reader_->rewind();
  } else if (passes_ == 2) {
    spool_->seal();
  }
}

bool Feed::next(Chunk& chunk) {
  if (!spool_) return reader_->next(chunk);
  if (passes_ > 1) {
    if (next_spooled_ == spooled_.size() && fault_) std::rethrow_exception(fault_);
    if (next_spooled_ == spooled_.size()) return false;
    const Spooled& spooled = spooled_[next_spooled_++];
    chunk.part = spooled.part;
    chunk.raw.clear();
    spool_->read(spooled.page, chunk.raw);
    return true;
  }
  try {
    if (!reader_->next(chunk)) return false;
  } catch (const DataError&) {
    fault_ = std::current_exception();
    throw;
  }
  lease_.add(Scratch::kBytesPerPage + 2 * sizeof(Spooled), "the index of a piped source");
  spooled_.push_back({spool_->put(chunk.raw.view()), chunk.part});
  return true;
}

void Feed::number(Chunk& chunk) {
  if (place_.part != chunk.part) {
    place_.part = chunk.part;
    place_.line = reader_->first_line(chunk.part);
  }
  chunk.number = place_.chunks++;
  chunk.first_row = place_.rows + 1;
  chunk.first_line = place_.line;
  chunk.first_ordinal = place_.ordinals;
  place_.rows += chunk.rows.size();
  place_.line += chunk.lines;
  place_.ordinals += chunk.lines;
}

std::optional<double> Feed::fraction_read() const {
  if (!spool_ || passes_ == 1) return reader_->fraction_read();
  return static_cast<double>(next_spooled_) / static_cast<double>(spooled_.size() + 1);
}

}  // namespace tenon
