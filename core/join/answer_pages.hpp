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
  uint8_t reached = 0;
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
    *out++ = static_cast<char>(reached | static_cast<unsigned>(is) << kIsShift | (several ? kSeveral : 0) |
                               (rank.empty() ? 0 : kRanked));
    if (!rank.empty()) out = put_string(out, rank);
    return is == Is::nothing ? out : put_string(out, value);
  }

  void read(const char*& in) {
    row = get_varint(in);
    const auto flags = get_fixed<uint8_t>(in);
    is = static_cast<Is>((flags >> kIsShift) & 3);
    reached = flags & ((1 << kIsShift) - 1);
    several = (flags & kSeveral) != 0;
    rank = (flags & kRanked) != 0 ? get_string(in) : std::string_view();
    value = is != Is::nothing ? get_string(in) : std::string_view();
  }

  [[nodiscard]] static AnswerEntry get(const char*& in) {
    AnswerEntry entry;
    entry.read(in);
    return entry;
  }

 private:
  static constexpr unsigned kIsShift = 4;
  static constexpr unsigned kSeveral = 0x40;
  static constexpr unsigned kRanked = 0x80;
};

/// The entries that one page holds for one chunk. A page is a series of these, so a chunk's are taken in one copy.
struct AnswerGroup {
  uint32_t chunk = 0;
  std::string_view entries;

  static constexpr size_t kHeadBytes = 2 * sizeof(uint32_t);

  [[nodiscard]] static AnswerGroup get(const char*& in) {
    const auto chunk = get_fixed<uint32_t>(in);
    const auto size = get_fixed<uint32_t>(in);
    in += size;
    return {chunk, {in - size, size}};
  }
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
    if (page_.size() + entry.max_bytes() > limit_) flush();
    if (page_.empty() || chunk != chunk_) start_group({chunk, entry.row});
    page_.end_at(entry.put(page_.room(entry.max_bytes())));
  }

  void flush();

 private:
  void start_group(Position position);
  void end_group();

  size_t page_bytes_;
  size_t limit_;  // of the page being filled
  Emit emit_;
  Bytes page_;
  Position first_;
  uint32_t chunk_ = 0;
  size_t group_ = 0;  // where the open group's entries start
};

/// The answers to one chunk's probes of one lookup, read in order.
class AnswerStream {
 public:
  /// Fills its argument with the next page of a chunk's merged entries, or returns false at the end.
  using NextPage = std::function<bool(Bytes&)>;

  /// Empties the stream and returns its buffer, for the entries of every slice, each slice's in order.
  [[nodiscard]] Bytes& start();
  /// Starts on answers that were too many to hold.
  void start(NextPage next_page);

  /// The next entry of `row`, or null. Rows must ascend. It lasts until the call after `pop`.
  [[nodiscard]] const AnswerEntry* peek(uint64_t row) {
    while ((has_head_ || load()) && head_.row < row) pop();
    return has_head_ && head_.row == row ? &head_ : nullptr;
  }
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
  bool refill();
  void sort();

  Bytes entries_;
  NextPage next_page_;
  bool sorted_ = true;
  std::vector<uint32_t> order_;  // where each entry starts
  size_t next_ = 0;
  AnswerEntry head_;
  bool has_head_ = false;

  std::vector<uint32_t> starts_;
  std::vector<uint64_t> rows_;
  std::vector<uint32_t> bucket_ends_;
};

}  // namespace tenon
