#include "storage/formats/parquet/bounds.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>
#include <utility>

#include "core/base/ascii.hpp"
#include "core/base/codec.hpp"
#include "core/base/unicode.hpp"

namespace tenon {
namespace {

// Longer text is cut, as parquet-mr cuts it, so that a footer stays small.
constexpr size_t kMostBoundBytes = 64;

template <typename T>
T number_at(const char* in) {
  return get_fixed<T>(in);
}

/// Text that is compared by its first eight bytes, where those differ.
struct PrefixedText {
  explicit PrefixedText(std::string_view padded)
      : prefix(padded.empty() ? 0 : __builtin_bswap64(ascii::load_within(padded, 0))), text(padded) {}

  bool operator<(const PrefixedText& other) const {
    return prefix != other.prefix ? prefix < other.prefix : text < other.text;
  }

  uint64_t prefix;
  std::string_view text;
};

/// Cuts both bounds short, so that they are still bounds and still UTF-8. Returns false where the upper cannot be.
bool shorten(parquet::EncodedStatistics& statistics) {
  if (const std::string& least = statistics.min(); least.size() > kMostBoundBytes) {
    size_t size = kMostBoundBytes;
    while (size > 0 && is_continuation(least[size])) --size;
    statistics.set_min(least.substr(0, size)).is_min_value_exact = false;
  }
  if (statistics.max().size() <= kMostBoundBytes) return true;
  std::string most = statistics.max().substr(0, kMostBoundBytes + 1);
  // The last byte of a character can grow by one, unless it is the highest of its kind.
  const auto can_grow = [&](size_t at) {
    return static_cast<uint8_t>(most[at]) < 0xbf && most[at] != 0x7f && !is_continuation(most[at + 1]);
  };
  size_t size = kMostBoundBytes;
  while (size > 0 && !can_grow(size - 1)) --size;
  if (size == 0) return false;
  most.resize(size);
  ++most.back();
  statistics.set_max(std::move(most)).is_max_value_exact = false;
  return true;
}

}  // namespace

template <typename T>
void Bounds::add_numbers(std::string_view plain) {
  constexpr size_t kWays = 4;  // so that no comparison waits for the one before it
  std::array<T, kWays> least;
  std::array<T, kWays> most;
  least.fill(number_at<T>(least_ ? least_->data() : plain.data()));
  most.fill(number_at<T>(most_ ? most_->data() : plain.data()));
  bool has_nan = false;
  const auto meet = [&](size_t way, size_t at) {
    const T number = number_at<T>(plain.data() + at);
    least[way] = std::min(least[way], number);
    most[way] = std::max(most[way], number);
    if constexpr (std::is_floating_point_v<T>) has_nan |= std::isnan(number);
  };
  size_t at = 0;
  for (; at + kWays * sizeof(T) <= plain.size(); at += kWays * sizeof(T)) {
    for (size_t way = 0; way < kWays; ++way) meet(way, at + way * sizeof(T));
  }
  for (; at < plain.size(); at += sizeof(T)) meet(0, at);
  has_nan_ |= has_nan;
  put_fixed(least_.emplace(sizeof(T), '\0').data(), std::ranges::min(least));
  put_fixed(most_.emplace(sizeof(T), '\0').data(), std::ranges::max(most));
}

template <typename Key>
void Bounds::add_arrays(std::string_view plain, Key key_of) {
  const auto next = [width = coding_.width](const char*& in) {
    const size_t size = width != 0 ? width : get_fixed<uint32_t>(in);
    return std::string_view(std::exchange(in, in + size), size);
  };
  const char* in = plain.data();
  std::string_view least = next(in);
  std::string_view most = least;
  auto low = key_of(least);
  auto high = low;
  const auto meet = [&](std::string_view value) {
    const auto key = key_of(value);
    if (key < low) std::tie(low, least) = std::pair(key, value);
    if (high < key) std::tie(high, most) = std::pair(key, value);
  };
  while (in != plain.data() + plain.size()) meet(next(in));

  Bytes earlier;  // padded, as keys need
  if (least_) {
    earlier.append(*least_ + *most_);
    meet(earlier.view().substr(0, least_->size()));
    meet(earlier.view().substr(least_->size()));
  }
  // What lies beyond this much changes neither bound once it is cut.
  const size_t kept = coding_.width != 0 ? coding_.width : kMostBoundBytes + 1;
  least_ = least.substr(0, kept);
  most_ = most.substr(0, kept);
}

void Bounds::add(std::string_view plain) {
  using Form = Coding::Form;
  if (plain.empty() || order_ == parquet::SortOrder::UNKNOWN || coding_.form == Form::julian_timestamp) return;
  const bool wide = coding_.width == sizeof(uint64_t);
  switch (coding_.form) {
    case Form::text:
    case Form::binary:
    case Form::uuid:
      return add_arrays(plain, [](std::string_view value) { return PrefixedText(value); });
    case Form::big_endian_decimal:
      return add_arrays(plain, load_big_endian);
    case Form::boolean:
      return add_numbers<uint8_t>(plain);
    case Form::unsigned_integer:
      return wide ? add_numbers<uint64_t>(plain) : add_numbers<uint32_t>(plain);
    case Form::floating:
      if (coding_.width != sizeof(uint16_t)) return wide ? add_numbers<double>(plain) : add_numbers<float>(plain);
      return add_arrays(plain, [this](std::string_view value) {
        const float number = widen_half(number_at<uint16_t>(value.data()));
        has_nan_ |= std::isnan(number);
        return number;
      });
    default:
      return wide ? add_numbers<int64_t>(plain) : add_numbers<int32_t>(plain);
  }
}

parquet::EncodedStatistics Bounds::take() {
  parquet::EncodedStatistics statistics;
  statistics.set_is_signed(order_ == parquet::SortOrder::SIGNED);
  if (least_ && coding_.form == Coding::Form::floating) {
    // The format wants a zero as -0 in the least and as +0 in the greatest.
    const auto is_zero = [](const std::string& bytes) {
      return bytes.find_first_not_of('\0') >= bytes.size() - 1 && (bytes.back() & 0x7f) == 0;
    };
    if (is_zero(*least_)) least_->back() = '\x80';
    if (is_zero(*most_)) most_->back() = '\0';
  }
  if (least_ && !has_nan_) {
    statistics.set_min(*least_).set_max(*most_);
    statistics.is_min_value_exact = statistics.is_max_value_exact = true;
    if (coding_.width == 0 && !shorten(statistics)) statistics.ClearMinMax();
  }
  least_.reset();
  most_.reset();
  has_nan_ = false;
  return statistics;
}

}  // namespace tenon
