#include "core/join/answer_pages.hpp"

#include <algorithm>
#include <bit>

namespace tenon {

void AnswerPageWriter::start_group(Position position) {
  if (page_.empty()) {
    first_ = position;
  } else {
    end_group();
  }
  chunk_ = position.chunk;
  page_.resize(page_.size() + AnswerGroup::kHeadBytes);
  group_ = page_.size();
}

void AnswerPageWriter::end_group() {
  char* const head = page_.data() + group_ - AnswerGroup::kHeadBytes;
  put_fixed(put_fixed(head, chunk_), static_cast<uint32_t>(page_.size() - group_));
}

void AnswerPageWriter::flush() {
  if (page_.empty()) return;
  end_group();
  emit_(first_, page_.view());
  page_.clear();
  limit_ = page_bytes_;
}

Bytes& AnswerStream::start() {
  start(nullptr);
  sorted_ = false;
  return entries_;
}

void AnswerStream::start(NextPage next_page) {
  // The streams of a chunk share one allowance, so none may keep room that only an earlier chunk needed.
  constexpr size_t kKeptBytes = 16 * kKiB;
  if (entries_.capacity() > kKeptBytes && (next_page || entries_.size() < entries_.capacity() / 4)) *this = {};
  next_page_ = std::move(next_page);
  entries_.clear();
  order_.clear();
  sorted_ = true;
  next_ = 0;
  has_head_ = false;
}

// The first read does the sorting, and not `start`, which runs in the ordered step.
bool AnswerStream::refill() {
  if (!sorted_) {
    sort();
    return !order_.empty();
  }
  if (!next_page_ || !next_page_(entries_)) return false;
  order_.clear();
  next_ = 0;
  const char* const end = entries_.data() + entries_.size();
  for (const char* in = entries_.data() + AnswerGroup::kHeadBytes; in != end; static_cast<void>(AnswerEntry::get(in))) {
    order_.push_back(static_cast<uint32_t>(in - entries_.data()));
  }
  return true;
}

// A counting sort on the top bits of the row, which is nearly always the whole of the work.
void AnswerStream::sort() {
  sorted_ = true;
  starts_.clear();
  rows_.clear();
  uint64_t last_row = 0;
  for (const char* in = entries_.data(); in != entries_.data() + entries_.size();) {
    starts_.push_back(static_cast<uint32_t>(in - entries_.data()));
    const uint64_t row = AnswerEntry::get(in).row;
    rows_.push_back(row);
    last_row = std::max(last_row, row);
  }
  const size_t count = starts_.size();
  const auto shift = static_cast<unsigned>(std::bit_width(last_row / (4 * count + 1)));
  bucket_ends_.assign((last_row >> shift) + 2, 0);
  for (const uint64_t row : rows_) ++bucket_ends_[(row >> shift) + 1];
  for (size_t bucket = 1; bucket < bucket_ends_.size(); ++bucket) bucket_ends_[bucket] += bucket_ends_[bucket - 1];
  order_.resize(count);
  for (size_t i = 0; i < count; ++i) order_[bucket_ends_[rows_[i] >> shift]++] = starts_[i];

  const auto before = [&](uint32_t a, uint32_t b) {
    const char* in_a = entries_.data() + a;
    const char* in_b = entries_.data() + b;
    return AnswerEntry::get(in_a).before(AnswerEntry::get(in_b));
  };
  auto begin = order_.begin();
  for (const uint32_t bucket_end : bucket_ends_) {
    const auto end = order_.begin() + bucket_end;
    if (end - begin > 1 && !std::is_sorted(begin, end, before)) std::stable_sort(begin, end, before);
    begin = end;
  }
}

}  // namespace tenon
