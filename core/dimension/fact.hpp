#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/join/probes.hpp"
#include "core/join/record.hpp"

namespace tenon {

/// A time at which a version starts or ends. The point of an end is exclusive, however the dimension spells it.
struct Bound {
  Point point = kLowestPoint;
  std::string_view cell;  ///< As the dimension spells it.
  bool is_end = false;    ///< Whether `cell` is spelt as an end, which under `--through` is a step before `point`.

  [[nodiscard]] bool is_open_end() const { return point == kHighestPoint; }
};

inline constexpr Bound kOpenEnd{kHighestPoint, {}, true};

/// What a merge knows of one row of the dimension or of the changes, apart from its key. It borrows padded text.
struct Fact {
  enum class Is : uint8_t {
    version,
    stub,      ///< An inferred member that is still to be filled in.
    reserved,  ///< A row whose surrogate is 0 or less, such as the unknown member.
    change,
    deletion,
    mention,  ///< A key that `--infer` has read.
  };

  Is is = Is::version;
  Position position;
  Bound from;  ///< A change's time.
  Bound until = kOpenEnd;
  Point changed_at = kLowestPoint;  ///< A version's `--changed-at`.
  std::string_view sequence;        ///< A change's `--sequence`, as bytes that sort as it does.
  /// Canonical cells, each with a comma after it: those of the type 2 columns, then those of the type 1 columns, and
  /// then any others that one row may take from another.
  std::string_view values;
  uint32_t tracked_bytes = 0;
  uint32_t overwritten_bytes = 0;

  [[nodiscard]] bool of_changes() const { return is >= Is::change; }
  [[nodiscard]] std::string_view tracked() const { return {values.data(), tracked_bytes}; }
  [[nodiscard]] std::string_view overwritten() const { return {values.data() + tracked_bytes, overwritten_bytes}; }

  /// A record is two strings: the key, and a body with only those fields that differ from their defaults.
  [[nodiscard]] size_t max_bytes(std::string_view key) const {
    constexpr size_t kVarints = 9;
    return 1 + kVarints * kMaxVarintBytes + 3 * kMaxPointBytes + key.size() + from.cell.size() + until.cell.size() +
           sequence.size() + values.size();
  }

  /// Writes a record and returns its end. `out` must be padded.
  char* put(char* out, std::string_view key) const {
    char* const size = put_string(out, key);
    char* const body = size + 1;
    auto flags = static_cast<unsigned>(is);
    const auto has = [&](bool present, unsigned flag) {
      flags |= present ? flag : 0;
      return present;
    };
    out = put_varint(put_varint(body + 1, position.chunk), position.row);
    if (is_bare()) {
      *body = static_cast<char>(kBare);
      out =
          put_fixed(put_fixed(out, static_cast<uint32_t>(from.point.major)), static_cast<uint32_t>(until.point.major));
      *size = static_cast<char>(out - body);
      return out;
    }
    if (has(from.point != kLowestPoint, kHasFrom)) out = put_string(put_point(out, from.point), from.cell);
    if (has(!until.is_open_end() || !until.cell.empty(), kHasUntil)) {
      out = put_string(put_point(out, until.point), until.cell);
    }
    if (has(changed_at != kLowestPoint, kHasChangedAt)) out = put_point(out, changed_at);
    if (has(!sequence.empty(), kHasSequence)) out = put_string(out, sequence);
    if (has(!values.empty(), kHasValues)) {
      out = copy_padded(put_varint(put_varint(out, tracked_bytes), overwritten_bytes), values);
    }
    *body = static_cast<char>(flags);

    const auto bytes = static_cast<size_t>(out - body);
    size_t more = 0;  // bytes that the size needs beyond the one that was left for it
    for (size_t rest = bytes >> 7; rest != 0; rest >>= 7) ++more;
    if (more != 0) std::memmove(body + more, body, bytes);
    return put_varint(size, bytes) + bytes;
  }

  /// Becomes the fact that has this body.
  void read(std::string_view body) {
    const char* in = body.data();
    const auto flags = get_fixed<uint8_t>(in);
    is = flags == kBare ? Is::version : static_cast<Is>(flags & (kHasFrom - 1));
    position.chunk = static_cast<uint32_t>(get_varint(in));
    position.row = get_varint(in);
    const auto read_bound = [&](Bound& bound, unsigned flag, int64_t otherwise) {
      bound.point = {flags == kBare ? get_fixed<uint32_t>(in) : otherwise, 0};
      bound.cell = {};
      if ((flags & flag) == 0) return;
      bound.point = get_point(in);
      bound.cell = get_string(in);
    };
    read_bound(from, kHasFrom, kLowestPoint.major);
    read_bound(until, kHasUntil, kHighestPoint.major);
    changed_at = (flags & kHasChangedAt) != 0 ? get_point(in) : kLowestPoint;
    sequence = (flags & kHasSequence) != 0 ? get_string(in) : std::string_view();
    tracked_bytes = (flags & kHasValues) != 0 ? static_cast<uint32_t>(get_varint(in)) : 0;
    overwritten_bytes = (flags & kHasValues) != 0 ? static_cast<uint32_t>(get_varint(in)) : 0;
    values = {in, body.data() + body.size()};
  }

 private:
  /// Most facts of a snapshot are versions that have ended, with nothing but two bounds that fit 32 bits each.
  [[nodiscard]] bool is_bare() const {
    const auto is_short = [](const Bound& bound) {
      return bound.cell.empty() && bound.point.minor() == 0 && static_cast<uint64_t>(bound.point.major) <= UINT32_MAX;
    };
    return is == Is::version && values.empty() && is_short(from) && is_short(until) && changed_at == kLowestPoint;
  }

  static constexpr unsigned kBare = 0x07;     // in place of `is`
  static constexpr unsigned kHasFrom = 0x08;  // the bits below it hold `is`
  static constexpr unsigned kHasUntil = 0x10;
  static constexpr unsigned kHasChangedAt = 0x20;
  static constexpr unsigned kHasSequence = 0x40;
  static constexpr unsigned kHasValues = 0x80;
};

/// Removes the first cell of a fact's values, and its comma.
[[nodiscard]] inline std::string_view take_cell(std::string_view& values) {
  size_t size = 0;
  for (bool quoted = false; quoted || values[size] != ','; ++size) quoted ^= values[size] == '"';
  const std::string_view cell = values.substr(0, size);
  values.remove_prefix(size + 1);
  return cell;
}

}  // namespace tenon
