#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "core/base/codec.hpp"
#include "core/value/point.hpp"

namespace tenon {

inline constexpr size_t kMaxPointBytes = sizeof(int64_t) + 1 + sizeof(UInt128);

/// Writes a point with only the bytes that its `minor` needs. Equal points give equal bytes.
inline char* put_point(char* out, const Point& point) {
  out = put_fixed(out, point.major);
  const auto bits = point.minor_high != 0 ? 64 + std::bit_width(point.minor_high) : std::bit_width(point.minor_low);
  const auto size = static_cast<uint8_t>((bits + 7) / 8);
  put_fixed(put_fixed(out, size), point.minor());
  return out + 1 + size;
}

/// `in` must be padded.
[[nodiscard]] inline Point get_point(const char*& in) {
  Point point{get_fixed<int64_t>(in), 0};
  const auto size = get_fixed<uint8_t>(in);
  if (size == 1) {
    point.minor_low = static_cast<uint8_t>(*in);  // an inclusive end
  } else if (size > 1) {
    const char* bytes = in;
    point = {point.major, get_fixed<UInt128>(bytes) & (~UInt128{0} >> 8 * (sizeof(UInt128) - size))};
  }
  in += size;
  return point;
}

[[nodiscard]] inline const char* skip_point(const char* in) {
  return in + sizeof(int64_t) + 1 + static_cast<uint8_t>(in[sizeof(int64_t)]);
}

inline constexpr size_t kOrderedPointBytes = sizeof(int64_t) + sizeof(UInt128);

/// Writes a point as bytes that sort as it does, or the other way.
inline char* put_ordered_point(char* out, const Point& point, bool descending) {
  const uint64_t flip = descending ? ~uint64_t{0} : 0;
  for (const uint64_t word :
       {static_cast<uint64_t>(point.major) ^ (uint64_t{1} << 63), point.minor_high, point.minor_low}) {
    out = put_fixed(out, __builtin_bswap64(word ^ flip));
  }
  return out;
}

/// Enough for a source of a trillion lines.
inline constexpr size_t kOrdinalBytes = 5;

/// Writes a row's ordinal, its number in file order, as bytes that sort as it does. `out` must be padded.
inline char* put_ordinal(char* out, uint64_t ordinal) {
  put_fixed(out, __builtin_bswap64(ordinal << (64 - 8 * kOrdinalBytes)));
  return out + kOrdinalBytes;
}

/// The ordinal with which a rank ends. `rank` must be padded.
[[nodiscard]] inline uint64_t ordinal_of(std::string_view rank) {
  const char* in = rank.data() + rank.size() - kOrdinalBytes;
  return __builtin_bswap64(get_fixed<uint64_t>(in)) >> (64 - 8 * kOrdinalBytes);
}

/// A lookup row, as it lies in memory and in pages alike: a pointer to its bytes, which are padded.
///
/// They are the sizes of its key, its rank and its payload, those three, and then its interval if the lookup has a
/// range. A rank is the `order_by` values and then the ordinal, as bytes that sort candidates into their order.
class Record {
 public:
  /// `[from, until)`.
  struct Interval {
    Point from;
    Point until;
  };

  struct Sizes {
    uint32_t key;
    uint32_t rank;
    uint32_t payload;
  };

  static constexpr size_t kUsualHeadBytes = sizeof(uint32_t);
  static constexpr size_t kMaxHeadBytes = 1 + sizeof(Sizes);
  static constexpr size_t kLineBytes = 64;
  static constexpr size_t kMostPrefetchedBytes = 4 * kLineBytes;

  /// Writes the sizes with which a record starts. The usual ones take one word, which one load reads.
  static char* put_head(char* out, Sizes sizes) {
    if (sizes.key >= kLongSizes || sizes.rank > 0xff || sizes.payload > 0xffff) [[unlikely]] {
      return put_fixed(put_fixed(out, kLongSizes), sizes);
    }
    return put_fixed(out, sizes.key | sizes.rank << 8 | sizes.payload << 16);
  }

  Record() = default;
  explicit Record(const char* bytes) : bytes_(bytes) {}

  [[nodiscard]] const char* bytes() const { return bytes_; }
  [[nodiscard]] std::string_view key() const { return part(0); }
  [[nodiscard]] std::string_view rank() const { return part(1); }
  /// The columns that the lookup keeps, as canonical text or packed.
  [[nodiscard]] std::string_view payload() const { return part(2); }
  [[nodiscard]] uint64_t ordinal() const { return ordinal_of(rank()); }
  /// With no `order_by` a rank is only the ordinal, which is compared without a call.
  [[nodiscard]] bool ranks_before(Record other) const {
    const bool plain = rank().size() == kOrdinalBytes && other.rank().size() == kOrdinalBytes;
    return plain ? ordinal() < other.ordinal() : rank() < other.rank();
  }

  [[nodiscard]] Point from() const {
    const char* in = after_payload();
    return get_point(in);
  }
  [[nodiscard]] Point until() const {
    const char* in = skip_point(after_payload());
    return get_point(in);
  }

  [[nodiscard]] const char* end(bool ranged) const {
    return ranged ? skip_point(skip_point(after_payload())) : after_payload();
  }

  /// Starts to load the cache lines of a record of about `size` bytes, or the first few of a long one.
  void prefetch(size_t size) const {
    const size_t last = std::min(size, kMostPrefetchedBytes);
    for (size_t offset = 0; offset < last; offset += kLineBytes) __builtin_prefetch(bytes_ + offset);
    __builtin_prefetch(bytes_ + last);
  }

 private:
  static constexpr uint8_t kLongSizes = 0xff;

  [[nodiscard]] std::string_view part(int index) const {
    const char* in = bytes_;
    const auto word = get_fixed<uint32_t>(in);
    Sizes sizes{word & 0xff, (word >> 8) & 0xff, word >> 16};
    if (sizes.key == kLongSizes) [[unlikely]] {
      in = bytes_ + 1;
      sizes = {get_fixed<uint32_t>(in), get_fixed<uint32_t>(in), get_fixed<uint32_t>(in)};
    }
    if (index == 0) return {in, sizes.key};
    if (index == 1) return {in + sizes.key, sizes.rank};
    return {in + sizes.key + sizes.rank, sizes.payload};
  }
  [[nodiscard]] const char* after_payload() const {
    const std::string_view text = payload();
    return text.data() + text.size();
  }

  const char* bytes_ = nullptr;
};

}  // namespace tenon
