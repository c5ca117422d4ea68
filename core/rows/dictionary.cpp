#include "core/rows/dictionary.hpp"

#include <algorithm>
#include <array>

#include "core/base/codec.hpp"
#include "core/base/hash.hpp"

namespace tenon {
namespace {

constexpr size_t kMostEntries = 32 * kKiB;                    // the table stays in a core's own cache
constexpr size_t kTableBytes = 3 * sizeof(Dictionary::Code);  // for each entry: two slots, and a source's code

// While there is room, the table is kept this sparse, since each collision costs a mispredicted branch.
constexpr size_t kLeastSlotsPerEntry = 8;

uint64_t fold(uint64_t a, uint64_t b) {
  constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;  // the golden ratio, whose bits are well mixed
  const UInt128 product = UInt128{a ^ kOdd} * (b ^ ~kOdd << 1);
  return static_cast<uint64_t>(product >> 64) ^ static_cast<uint64_t>(product);
}

/// The start of a padded value. Most values that repeat fit in it, and are then hashed and compared with no branch on
/// their size.
class ValueHead {
 public:
  static constexpr size_t kBytes = 32;

  explicit ValueHead(Raw value) {
    static constexpr auto kMasks = [] {
      std::array<char, 2 * kBytes> masks{};
      std::fill_n(masks.begin(), kBytes, '\xff');
      return masks;
    }();
    mask_ = load(&kMasks[kBytes - std::min(value.size(), kBytes)]);
    const Halves bytes = load(value.data());
    bytes_ = {bytes[0] & mask_[0], bytes[1] & mask_[1]};
  }

  [[nodiscard]] uint64_t hash() const {
    const Half mixed = bytes_[0] + (bytes_[1] << 1) + bytes_[1];
    return fold(mixed[0], mixed[1]);
  }

  /// Whether as many bytes of another padded value are the same.
  [[nodiscard]] bool starts(const char* other) const {
    const Halves bytes = load(other);
    const Half differ = ((bytes[0] & mask_[0]) ^ bytes_[0]) | ((bytes[1] & mask_[1]) ^ bytes_[1]);
    return (differ[0] | differ[1]) == 0;
  }

 private:
  using Half = uint64_t __attribute__((vector_size(kBytes / 2)));
  struct Halves {
    Half operator[](size_t index) const { return index == 0 ? first : second; }

    Half first;
    Half second;
  };

  static Halves load(const char* in) { return {get_fixed<Half>(in), get_fixed<Half>(in)}; }

  Halves mask_{};
  Halves bytes_{};
};

/// Appends `find(row) - 1` for each row that is present, up to the first for which `find` gives 0.
template <typename Find>
size_t encode_each(const uint8_t* present, size_t rows, std::vector<Dictionary::Code>& codes, Find find) {
  const size_t first = codes.size();
  codes.resize(first + rows);
  Dictionary::Code* out = codes.data() + first;
  size_t row = 0;
  for (; row < rows; ++row) {
    if (present != nullptr && present[row] == 0) continue;
    const Dictionary::Code found = find(row);
    if (found == 0) break;
    *out++ = static_cast<Dictionary::Code>(found - 1);
  }
  codes.resize(static_cast<size_t>(out - codes.data()));
  return row;
}

template <typename Word>
Word word_at(const char* words, size_t index) {
  words += index * sizeof(Word);
  return get_fixed<Word>(words);
}

}  // namespace

Dictionary::Dictionary(size_t width, size_t memory_bytes)
    : width_(width),
      most_entries_(std::min(kMostEntries, width != 0 ? memory_bytes / (width + kTableBytes)
                                                      : memory_bytes / 2 / (sizeof(uint32_t) + kTableBytes))),
      most_bytes_(width != 0 ? most_entries_ * width : memory_bytes / 2) {}

size_t Dictionary::memory_bytes() const {
  return most_bytes_ + most_entries_ * (kTableBytes + (width_ != 0 ? 0 : sizeof(uint32_t)));
}

std::string_view Dictionary::entry(Code code) const {
  if (width_ != 0) return {entries_.data() + code * width_, width_};
  return {entries_.data() + starts_[code], starts_[code + 1U] - starts_[code]};
}

Raw Dictionary::value(Code code) const {
  const std::string_view bytes = entry(code);
  return width_ != 0 ? bytes : Raw(bytes.data() + sizeof(uint32_t), bytes.size() - sizeof(uint32_t));
}

void Dictionary::clear() {
  size_ = 0;
  entries_.clear();
  starts_.resize(1);
  std::ranges::fill(slots_, 0);
  source_.reset();
}

template <typename Matches>
[[gnu::always_inline]] inline Dictionary::Code& Dictionary::slot_for(uint64_t hash, Matches matches) {
  size_t slot = slot_of(hash, slots_.size());
  while (slots_[slot] != 0 && !matches(static_cast<Code>(slots_[slot] - 1)))
    slot = slot + 1 == slots_.size() ? 0 : slot + 1;
  return slots_[slot];
}

[[gnu::noinline]] Dictionary::Code Dictionary::insert(Raw value, Code& slot) {
  const size_t size = value.size() + (width_ != 0 ? 0 : sizeof(uint32_t));
  if (size_ == most_entries_ || entries_.size() + size > most_bytes_) return 0;
  char* const out = entries_.room(size);
  entries_.end_at(
      std::ranges::copy(value, width_ != 0 ? out : put_fixed(out, static_cast<uint32_t>(value.size()))).out);
  if (width_ == 0) starts_.push_back(static_cast<uint32_t>(entries_.size()));
  slot = static_cast<Code>(++size_);
  if (size_ * kLeastSlotsPerEntry > slots_.size() && slots_.size() < 2 * most_entries_) make_slots();
  return static_cast<Code>(size_);
}

template <typename Word>
[[gnu::always_inline]] inline Dictionary::Code Dictionary::find_word(Word word) {
  Code& slot = slot_for(fold(word, 0), [&](Code code) { return word_at<Word>(entries_.data(), code) == word; });
  return slot != 0 ? slot : insert({reinterpret_cast<const char*>(&word), sizeof word}, slot);
}

[[gnu::always_inline]] inline Dictionary::Code Dictionary::find(Raw value) {
  if (width_ == sizeof(uint32_t)) return find_word(word_at<uint32_t>(value.data(), 0));
  if (width_ == sizeof(uint64_t)) return find_word(word_at<uint64_t>(value.data(), 0));
  const ValueHead head(value);
  const bool is_short = value.size() <= ValueHead::kBytes;
  Code& slot = slot_for(is_short ? head.hash() : Hasher()(value), [&](Code code) {
    const Raw other = this->value(code);
    return other.size() == value.size() && (is_short ? head.starts(other.data()) : other == value);
  });
  return slot != 0 ? slot : insert(value, slot);
}

void Dictionary::make_slots() {
  slots_.assign(std::min(2 * most_entries_ + 1, 2 * kLeastSlotsPerEntry * (size_ + kKiB / 8)), 0);
  for (size_t entry = 0; entry < size_; ++entry) {
    const auto code = static_cast<Code>(entry);
    const Raw bytes = value(code);
    const uint64_t hash = width_ == sizeof(uint32_t)          ? fold(word_at<uint32_t>(bytes.data(), 0), 0)
                          : width_ == sizeof(uint64_t)        ? fold(word_at<uint64_t>(bytes.data(), 0), 0)
                          : bytes.size() <= ValueHead::kBytes ? ValueHead(bytes).hash()
                                                              : Hasher()(bytes);
    slot_for(hash, [](Code /*other*/) { return false; }) = static_cast<Code>(code + 1);
  }
}

size_t Dictionary::encode(const ColumnView& view, size_t rows, std::vector<Code>& codes) {
  if (slots_.empty()) make_slots();
  const auto each = [&](auto find_row) { return encode_each(view.present, rows, codes, find_row); };
  const auto value_at = [width = width_](const char* values, const uint32_t* starts, size_t index) {
    return width != 0 ? Raw(values + index * width, width)
                      : Raw(values + starts[index], starts[index + 1] - starts[index]);
  };
  if (const ColumnBuffer* const source = view.dictionary.get()) {
    const auto find_entry = [&](uint32_t code) {
      return find(value_at(source->values.data(), source->starts.data(), code));
    };
    if (source->size() > most_entries_) return each([&](size_t row) { return find_entry(view.codes()[row]); });
    if (source_.lock() != view.dictionary) {
      source_ = view.dictionary;
      recoded_.assign(source->size(), 0);
    }
    return each([&find_entry, theirs = view.codes(), recoded = recoded_.data()](size_t row) {
      Code& known = recoded[theirs[row]];
      return known != 0 ? known : known = find_entry(theirs[row]);
    });
  }
  const char* const values = view.values;
  if (width_ == sizeof(uint32_t))
    return each([=, this](size_t row) { return find_word(word_at<uint32_t>(values, row)); });
  if (width_ == sizeof(uint64_t))
    return each([=, this](size_t row) { return find_word(word_at<uint64_t>(values, row)); });
  return each([=, this, starts = view.starts](size_t row) { return find(value_at(values, starts, row)); });
}

}  // namespace tenon
