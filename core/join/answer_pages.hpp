#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "core/base/codec.hpp"
#include "core/join/probes.hpp"

namespace tenon {

/// One part of a spilled answer: a candidate, a failure of the condition, or only how far the probe got.
///
/// A slice writes its entries in the order asked. Merged with the other slices' by `before`, they are the whole answer.
struct AnswerEntry {
  enum class Is : uint8_t { failure, nothing, candidate };

  uint64_t row = 0;
  Is is = Is::nothing;
  uint8_t reached = 0;     ///< Kept only where it is `nothing`.
  bool several = false;    ///< Whether the slice had other candidates too.
  std::string_view rank;   ///< Left out where nothing would read it.
  std::string_view value;  ///< A candidate's payload, or a failure's message.

  [[nodiscard]] bool before(const AnswerEntry& other) const {
    return std::tie(row, is, rank) < std::tie(other.row, other.is, other.rank);
  }

  [[nodiscard]] size_t max_bytes() const { return 1 + 3 * kMaxVarintBytes + rank.size() + value.size(); }

  /// `out`, `rank` and `value` must be padded.
  char* put(char* out) const {
    out = put_varint(out, row);
    *out++ = static_cast<char>(static_cast<unsigned>(is) | (several ? kSeveral : 0) | (rank.empty() ? 0 : kRanked));
    if (!rank.empty()) out = put_string(out, rank);
    return is == Is::nothing ? put_fixed(out, reached) : put_string(out, value);
  }

  void read(const char*& in) {
    row = get_varint(in);
    const auto flags = get_fixed<uint8_t>(in);
    is = static_cast<Is>(flags & kIsMask);
    several = (flags & kSeveral) != 0;
    rank = (flags & kRanked) != 0 ? get_string(in) : std::string_view();
    reached = is == Is::nothing ? get_fixed<uint8_t>(in) : 0;
    value = is != Is::nothing ? get_string(in) : std::string_view();
  }

  [[nodiscard]] static AnswerEntry get(const char*& in) {
    AnswerEntry entry;
    entry.read(in);
    return entry;
  }

 private:
  static constexpr unsigned kIsMask = 3;
  static constexpr unsigned kSeveral = 0x40;
  static constexpr unsigned kRanked = 0x80;
};

/// The entries that one page holds for one chunk.
struct AnswerGroup {
  uint32_t chunk = 0;
  std::string_view entries;
};

/// A view of a page: its groups' entries, then a directory of where each group ends, then the number of groups.
class AnswerPage {
 public:
  struct Mark {
    uint32_t chunk;
    uint32_t end;
  };

  explicit AnswerPage(std::string_view page);

  [[nodiscard]] size_t groups() const { return groups_; }
  [[nodiscard]] AnswerGroup group(size_t index) const;
  /// Empty if the page has none. `chunk` is not before the page's first.
  [[nodiscard]] std::string_view entries_of(uint32_t chunk) const;

 private:
  [[nodiscard]] Mark mark(size_t index) const;

  const char* entries_;
  const char* marks_ = nullptr;
  size_t groups_ = 0;
};

/// Cuts entries, which come in order of position, into pages. One that is larger than a page gets a page to itself.
class AnswerPageWriter {
 public:
  /// Takes the position of a page's first entry, and the page.
  using Emit = std::function<void(Position, std::string_view)>;

  /// Runs that are read side by side should differ in `first_bytes`, or they would all need a new page at once.
  AnswerPageWriter(size_t page_bytes, size_t first_bytes, Emit emit)
      : page_bytes_(page_bytes), limit_(first_bytes), emit_(std::move(emit)) {}

  void add(uint32_t chunk, const AnswerEntry& entry) {
    if (page_.size() + directory_bytes_ + entry.max_bytes() > limit_) flush();
    if (page_.empty() || chunk != marks_.back().chunk) start_group({chunk, entry.row});
    page_.end_at(entry.put(page_.room(entry.max_bytes())));
  }

  void flush();

 private:
  void start_group(Position position);

  size_t page_bytes_;
  size_t limit_;  // of the page being filled
  Emit emit_;
  Bytes page_;
  Position first_;
  std::vector<AnswerPage::Mark> marks_;
  size_t directory_bytes_ = 0;  // with room for one more group
};

/// The answers to one chunk's probes of one lookup, read in order.
class AnswerStream {
 public:
  /// Fills its argument with the next page of a chunk's merged entries, or returns false at the end.
  using NextPage = std::function<bool(Bytes&)>;

  /// Appends the entries of every slice to its argument, each slice's in order.
  using Gather = std::function<void(Bytes&)>;

  /// Starts on answers that fit in memory. They are gathered by the first `peek`, which need not run in order.
  void start(Gather gather);
  /// Starts on answers that have been merged.
  void stream(NextPage next_page);

  /// The next entry of `row`, or null. Rows must ascend. It lasts until the call after `pop`.
  [[nodiscard]] const AnswerEntry* peek(uint64_t row) {
    while ((has_head_ || load()) && head_.row < row) pop();
    return has_head_ && head_.row == row ? &head_ : nullptr;
  }
  /// The next entry of `row` or a later one, or null.
  [[nodiscard]] const AnswerEntry* seek(uint64_t row) {
    static_cast<void>(peek(row));
    return front();
  }
  /// The next entry of any row, or null.
  [[nodiscard]] const AnswerEntry* front() { return has_head_ || load() ? &head_ : nullptr; }
  void pop() { has_head_ = false; }

  /// Whether reading on may overwrite the bytes of earlier entries.
  [[nodiscard]] bool streams() const { return static_cast<bool>(next_page_); }

 private:
  bool load() {
    if (next_ >= order_.size() && !refill()) return false;
    const char* in = entries_.data() + order_[next_++];
    head_.read(in);
    return has_head_ = true;
  }
  void reset(bool keep_room);
  bool refill();
  void sort();

  Bytes entries_;
  Gather gather_;
  NextPage next_page_;
  std::vector<uint32_t> order_;  // where each entry starts
  size_t next_ = 0;
  AnswerEntry head_;
  bool has_head_ = false;

  std::vector<uint32_t> starts_;
  std::vector<uint64_t> rows_;
  std::vector<uint32_t> bucket_ends_;
};

}  // namespace tenon
